"""ΔTm, replicates and a ligand's series, from wells whose draws are made up here."""

import numpy as np
import pytest
from scipy import optimize, stats

from mechfit import Role
from mechfit.data.screening import Amount, Fitted
from mechfit.instruments.shift import findings, labels, pooling, shifts

R = 1.987204e-3
NORMAL = stats.norm.ppf((np.arange(256) + 0.5) / 256)


def well(Tm, *, sd=0.05, displaced=0.0, second=None, control=False, ligand=None, **held):
    """With a `second` transition, Tm is still that of the larger."""
    displacement = np.random.default_rng(0).permutation(NORMAL)

    def amount(value, of=""):
        return Amount(value + sd * NORMAL + displaced * displacement, "degC", role=Role.MIDPOINT, of=of)

    amounts = {
        "Tm": amount(Tm),
        "dH": Amount(100 + NORMAL, "kcal/mol", role=Role.UNFOLDING_ENTHALPY),
        "displacement": Amount(displacement, role=Role.VARIATION, of="midpoint"),
    }
    if second:
        amounts |= {
            f"Tm{n}": amount(each, f"transition {n}") for n, each in enumerate(sorted([Tm, second]), 1)
        }
    if ligand is not None:
        held[labels.LIGAND] = str(ligand)
    outcome = findings.TWO if second else findings.ONE
    return Fitted(
        name=f"{Tm:.3f}",
        plate="plate",
        wells=[],
        labels=held,
        is_reference=control,
        verdict="pass",
        outcome=outcome,
        amounts=amounts,
    )


def controls(*values, **fields):
    return [well(each, control=True, **fields) for each in values]


def interval(amount):
    return np.quantile(amount.draws, [0.025, 0.5, 0.975])


def shift(own, others):
    return interval(shifts.against_controls(own, others, np.random.default_rng(0)))


def test_with_many_controls_the_interval_is_students_for_one_more_well():
    values = np.random.default_rng(1).normal(50, 0.6, 40)
    reach = stats.t.ppf(0.975, 39) * values.std(ddof=1) * np.sqrt(1 + 1 / 40)
    expected = 53 - values.mean() + np.array([-reach, 0, reach])
    np.testing.assert_allclose(shift(well(53), controls(*values)), expected, atol=0.1)


def test_one_control_gives_the_usual_scatter_and_not_none():
    low, _, high = shift(well(53), controls(50))
    assert high - low == pytest.approx(2 * stats.t.ppf(0.975, 2) * 0.25 * 2**0.5, rel=0.15)


def test_doubt_that_all_wells_share_cancels_and_a_poor_wells_own_does_not():
    values = 50 + 0.2 * NORMAL[8::16]
    sharp = np.ptp(shift(well(53), controls(*values)))
    shared = shift(well(53, displaced=0.5), controls(*values, displaced=0.5))
    assert np.ptp(shared) == pytest.approx(sharp, rel=0.15)
    assert np.ptp(shift(well(53, sd=1), controls(*values))) == pytest.approx(2 * 1.96, rel=0.1)


def test_a_stray_control_is_left_out():
    assert shift(well(53), controls(49.9, 50, 50, 50.1, 58))[1] == pytest.approx(3, abs=0.05)


def test_a_well_is_set_against_the_controls_of_its_own_protein():
    others = controls(50, 50.2, protein="WT") + controls(40, 40.2, protein="L99A")
    assert shift(well(43.1, protein="L99A", compound="benzene"), others)[1] == pytest.approx(3, abs=0.05)


def test_two_transitions_are_matched_in_their_order_whichever_is_larger():
    others = [*controls(50, 50, second=62), *controls(62, second=50)]
    assert shift(well(62, second=53), others)[1] == pytest.approx(3, abs=0.05)


def test_a_bound_on_Tm_gives_a_bound_on_the_shift():
    own = well(97)
    own.amounts["Tm"] = Amount(own.amounts["Tm"].draws, "degC", role=Role.MIDPOINT, limit=(">", 94))
    found = shifts.against_controls(own, controls(90, 90.1, 89.9), np.random.default_rng(0))
    assert found.limit[0] == ">" and 3 < found.limit[1] < 4


def tables(wells):
    found = pooling.tables(wells, np.random.default_rng(0))
    return [{each.name: each for each in found[title]} for title in ("Replicates", "Ligand series")]


def test_replicates_are_pooled_and_called():
    wells = controls(49.8, 50, 50.2, role="control")
    for name, values in {"up": [52, 52.2], "down": [47, 47.2], "same": [50, 50.1], "odd": [50, 54]}.items():
        wells += [well(each, sample=name) for each in values]
    rows, _ = tables([*wells, well(50.2, sample="alone")])
    calls = {name: each.call and each.call.outcome.name for name, each in rows.items()}
    unclear = {"same": "no clear shift", "odd": "no clear shift", "alone": "no clear shift"}
    assert calls == {"control": None, "up": "stabilised", "down": "destabilised"} | unclear
    assert interval(rows["up"].amounts["ΔTm"])[1] == pytest.approx(2.1, abs=0.03)
    assert [each.level for each in rows["odd"].findings] == ["warn"]


def true_Tm(ligand, Kd, protein):
    """Where half is unfolded, by the mass balance itself."""

    def unfolded(T):
        K = np.exp(100 / R * (1 / 323.15 - 1 / T))
        free = optimize.brentq(lambda L: L + protein * L / Kd / (1 + K + L / Kd) - ligand, 0, ligand)
        return K / (1 + K + free / Kd)

    return optimize.brentq(lambda T: unfolded(T) - 0.5, 300, 380) - 273.15


def series(Tm_at, **held):
    rng = np.random.default_rng(2)
    dosed = [well(rng.normal(Tm_at(L), 0.15), ligand=L, sample="X", **held) for L in 3.0 ** np.arange(7)]
    return tables(dosed + controls(*rng.normal(50, 0.15, 6), role="control"))[1]["X"]


@pytest.mark.parametrize(("Kd", "protein"), [(20, 0), (0.5, 0), (1, 10)])
def test_a_series_gives_the_Kd_of_the_mass_balance(Kd, protein):
    found = series(lambda L: true_Tm(L, Kd, protein), **{labels.PROTEIN: str(protein)})
    low, _, high = interval(found.amounts["Kd_apparent"])
    assert found.call.outcome.name == "binds"
    assert low < Kd < high < 3 * low
    assert {each.level for each in found.findings} == {"info"}


def test_a_series_that_does_not_rise_enough_gives_no_Kd():
    weak = series(lambda L: true_Tm(L, 5000, 0))
    side, least = weak.amounts["Kd_apparent"].limit
    assert (weak.call.outcome.name, side) == ("weak or none", ">") and 729 < least < 5000
    falling = series(lambda L: 50 - L / 200)
    assert falling.call.outcome.name == "destabilises" and falling.amounts["Kd_apparent"].withheld


def test_a_series_that_turns_over_is_warned_of():
    found = series(lambda L: true_Tm(L, 1, 0) - L / 100)
    assert "misfit" in [each.check for each in found.findings if each.level == "warn"]
