"""Runs that differ in their enzyme share kcat, and any other difference between them is refused."""

import families
import numpy as np
import pytest
from cases import shared
from scipy import integrate, stats

import mechfit as mf
from mechfit.assays import ProgressCurves, Rates

S = np.geomspace(3, 400, 8)
EXACT = {"concentration_errors": "none", "noise": "constant"}


def rates(enzyme, unit="uM/s", per_second=1, **conditions):
    rate = per_second * 50 * enzyme * S / (30 + S)
    return Rates(substrate=S, rate=rate, enzyme=enzyme, rate_unit=unit, **conditions)


@pytest.mark.parametrize(
    ("unit", "per_second", "shared_constant"),
    [("uM/s", 1, {"kcat": 50}), ("nM/min", 6e4, {"kcat": 50}), ("", 7, {"Vmax_per_enzyme": 350})],
)
def test_one_turnover_explains_rates_at_two_amounts_exactly(unit, per_second, shared_constant):
    runs = {"low": rates(0.01, unit, per_second), "high": rates(0.04, unit, per_second)}
    values = {"Km": 30, "noise": 0.01} | shared_constant
    found = families.log_likelihood("michaelis_menten", runs, values, settings=EXACT)
    assert found == pytest.approx(2 * len(S) * stats.norm.logpdf(0, scale=0.01), abs=1e-3)


def plate(enzyme):
    time, levels = np.linspace(0, 600, 9), np.array([10.0, 40, 160])
    left = integrate.odeint(lambda S, _: -5 * enzyme * S / (30 + S), levels, time, rtol=1e-11)
    return ProgressCurves(
        time=np.tile(time, 3),
        substrate=np.repeat(levels, 9),
        enzyme=np.full(27, enzyme),
        signal=0.01 * (levels - left).T.ravel(),
        gain=0.01,
    )


def test_plates_at_two_amounts_have_the_likelihood_that_each_has_with_its_own_limiting_rate():
    rest = {"Km": 30, "decay": 1e-9, "noise": 0.002, "wander": 0.001, "pipetting": 0.01}
    settings = {"concentration_errors": "none"}
    both = {"low": plate(0.01), "high": plate(0.03)}
    together = families.log_likelihood("progress_curve", both, rest | {"kcat": 5}, settings=settings)
    apart = [
        families.log_likelihood("progress_curve", plate(each), rest | {"Vmax": 5 * each}, settings=settings)
        for each in (0.01, 0.03)
    ]
    assert together == pytest.approx(sum(apart), abs=1e-3)


def test_runs_at_one_amount_share_their_limiting_rate():
    density = mf.density("michaelis_menten", [rates(0.01), rates(0.01, "uM/s", 1.01)])
    assert density.variables["Vmax"].kind == "param"


@mf.model
def with_a_shared_limiting_rate(m: mf.Recorder, plate: Rates) -> None:
    Km = m.param("Km", mf.LogUniform(1, 1e3), unit="uM")
    Vmax = m.param("Vmax", mf.LogUniform(1e-3, 1e3))
    plate.observe(m, Vmax * plate.substrate / (Km + plate.substrate))


def test_a_model_that_shares_its_limiting_rate_is_refused_two_amounts():
    with pytest.raises(mf.InputError, match=r"differ in enzyme, from 0\.01 to 0\.02 uM"):
        mf.density(with_a_shared_limiting_rate, [rates(0.01), rates(0.02)])


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({"temperature": 298}, {"temperature": 310}, "differ in temperature"),
        ({"pH": 7}, {"pH": 8}, "differ in pH"),
    ],
)
def test_runs_under_other_conditions_are_refused_unless_they_are_groups(first, second, cause):
    runs = {"a": rates(0.01, **first), "b": rates(0.02, **second)}
    with pytest.raises(mf.InputError, match=cause):
        mf.density("michaelis_menten", runs)
    assert mf.density("michaelis_menten", runs, by="file").structure.axis("kcat").labels == ["a", "b"]


def test_the_enzyme_is_stated_for_every_run_or_for_none():
    unknown = Rates(substrate=S, rate=S / (30 + S), rate_unit="uM/s")
    with pytest.raises(mf.InputError, match="which is stated and unknown"):
        mf.density("michaelis_menten", [rates(0.01), unknown])


def test_a_table_with_a_column_of_ph_is_not_pooled(tmp_path):
    rows = [f"{pH},{each},{pH * each / (30 + each)}" for pH in (6, 8) for each in S]
    (tmp_path / "rates.csv").write_text("\n".join(["pH,substrate (uM),rate", *rows]))
    with pytest.raises(mf.InputError, match="differ in pH, from 6 to 8"):
        mf.density("michaelis_menten", tmp_path / "rates.csv")


@pytest.mark.slow
def test_a_fit_at_two_amounts_finds_the_turnover():
    files = [shared(f"faults/assays/{name}.csv") for name in ("low", "high")]
    result = mf.fit("michaelis_menten", files, settings={"enzyme[low]": "10nM", "enzyme[high]": "20nM"})
    print("RESULT", result)
    assert families.covers(result, {"kcat": 50, "Vmax[low]": 0.5, "Vmax[high]": 1})
    assert result.verdict == "pass"
