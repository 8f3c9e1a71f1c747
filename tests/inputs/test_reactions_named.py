"""Which experiments of a study measure which binding reaction."""

from dataclasses import replace

import families
import numpy as np
import pytest
from families import R
from scipy import optimize

import mechfit as mf
from mechfit.assays import Displacement


def example(name):
    return mf.models()[name].example.experiment


def study(settings=None, **models):
    data = {name: example(model) for name, model in models.items()}
    if "plate" in data and "probe_Kd" not in (settings or {}):
        data["plate"] = replace(data["plate"], probe_Kd=None)
    if "again" in data:
        data["again"] = replace(data["again"], heat=2 * data["again"].heat)
    return mf.density(models, data, settings=settings).structure


@pytest.mark.parametrize("other", ["itc", "sensorgram", "binding_curve", "host_guest", "itc_competition"])
@pytest.mark.parametrize("settings", [{}, {"probe_Kd": "150nM"}])
def test_beside_a_displacement_an_experiment_is_asked_what_it_measures(other, settings):
    with pytest.raises(mf.InputError, match="does not say which") as refusal:
        study(settings, plate="anisotropy_competition", run=other)
    (remedy,) = refusal.value.remedies
    assert remedy.steps == (mf.Question("reaction", choices=("probe", "competitor"), target="run"),)


@pytest.mark.parametrize("other", ["itc", "sensorgram", "binding_curve"])
def test_an_experiment_on_the_competitor_shares_its_constant_and_leaves_the_probe_s(other):
    found = study(
        {"reaction[run]": "competitor"}, plate="anisotropy_competition", direct="anisotropy", run=other
    )
    assert found.owners("dG_competitor") == ["plate", "run"]
    assert found.owners("dG") == ["plate", "direct"]
    roles = found.roles("run")
    assert roles.beside(roles.first(mf.Role.AFFINITY), mf.Role.FREE_ENERGY) == ["dG_competitor"]


def test_an_experiment_on_the_probe_shares_the_probe_s_constant():
    found = study({"reaction[run]": "probe"}, plate="anisotropy_competition", run="itc")
    assert found.owners("dG") == ["plate", "run"]
    with pytest.raises(mf.InputError, match="probe_Kd would take its place"):
        study({"reaction[run]": "probe", "probe_Kd": "150nM"}, plate="anisotropy_competition", run="itc")


def test_a_reaction_that_is_misspelt_is_refused():
    with pytest.raises(mf.InputError, match="'competiter', which no other experiment has"):
        study({"reaction[run]": "competiter"}, plate="anisotropy_competition", run="itc")


def test_a_titration_beside_a_calorimetric_displacement_is_asked_too():
    with pytest.raises(mf.InputError, match="the ligand and the competitor"):
        study(run="itc_competition", again="itc")
    found = study({"reaction[again]": "ligand"}, run="itc_competition", again="itc")
    assert found.owners("dH") == ["run", "again"]


def test_two_named_reactions_share_nothing_of_their_chemistry():
    found = study({"reaction[run]": "a", "reaction[again]": "b", "sites": "free"}, run="itc", again="itc")
    shared = [name for name, each in found.variables.items() if each.kind == "param"]
    assert shared == ["dG_a", "dH_a", "sites_a", "dG_b", "dH_b", "sites_b"]
    assert found.headline[:2] == ["Kd_a", "Kd_b"]


def test_the_steps_of_two_schemes_are_not_joined():
    shifts = example("host_guest")
    data = {"a": shifts, "b": replace(shifts, signal=2 * shifts.signal)}
    with pytest.raises(mf.InputError, match="differ in the scheme"):
        mf.density("host_guest", data, settings={"scheme[a]": "1:2", "scheme[b]": "2:1"})


def test_groups_do_not_share_the_probe_s_constant_with_an_unnamed_reaction():
    models = {"plate": "anisotropy_competition", "run": "itc"}
    data = {"plate": replace(example("anisotropy_competition"), probe_Kd=None), "run": example("itc")}
    with pytest.raises(mf.InputError, match="the reaction, which is probe and unnamed"):
        mf.density(models, data, by="file", shared=["dG"])


@pytest.mark.slow
def test_calorimetry_of_the_competitor_and_a_displacement_find_both_constants():
    Kd, Ki, competitor = 0.15, 1.0, np.tile(np.geomspace(0.01, 300, 14), 2)

    def bound(C):
        free = optimize.brentq(lambda F: F * (1 + 0.02 / (Kd + F) + C / (Ki + F)) - 0.3, 0, 0.3)
        return free / (Kd + free)

    r = 0.05 + 0.16 * np.array([*map(bound, competitor)]) + np.random.default_rng(0).normal(0, 0.002, 28)
    data = {
        "plate": Displacement(competitor=competitor, anisotropy=r, receptor=0.3, probe=0.02),
        "run": mf.simulate("itc", truth={"dG": R * 298.15 * np.log(1e-6 * Ki)}),
    }
    models = {"plate": "anisotropy_competition", "run": "itc"}
    result = families.fit(models, data, settings={"reaction[run]": "competitor"})
    print("RESULT", result)
    assert families.covers(result, {"Ki[plate]": Ki, "Kd_competitor[run]": Ki, "Kd[plate]": Kd})
    assert result.verdict == "pass"


@pytest.mark.slow
def test_a_later_fit_does_not_take_a_displacement_s_probe_for_its_own_reaction():
    plate = replace(mf.simulate("anisotropy_competition"), probe_Kd=None)
    earlier = families.fit("anisotropy_competition", plate)
    run = mf.simulate("itc", truth={"dG": -8.5})
    with pytest.raises(mf.InputError, match="differ in the reaction, probe and unnamed"):
        families.fit("itc", run, after=earlier)
    later = families.fit("itc", run, after=earlier, settings={"reaction": "competitor"})
    assert families.covers(later, {"dG_competitor": -8.5})
