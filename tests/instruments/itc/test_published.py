"""Published analyses of the real files. docs/reference/validation.md sets the figures side by side."""

import numpy as np
import pytest
from cases import itc_case, shared
from scipy.optimize import least_squares

import mechfit as mf
from mechfit.inputs import registry
from mechfit.instruments.itc.perfusion import dilution, shot_heats
from mechfit.itc import Titration
from mechfit.physics.binding import one_site

pytestmark = pytest.mark.slow
KJ = 1 / 4.184
AS_PUBLISHED = {"artefacts": "none", "noise": "gaussian"}
EXACT = AS_PUBLISHED | {"cell_error": "0.01%", "syringe_error": "0.01%", "sites": "free"}


def fit(model, names, settings, priors=None):
    files = [shared(f"itc/files/{name}") for name in names]
    result = mf.fit(model, files, settings=settings, priors=priors, sweep=False)
    assert result.verdict != "fail", result.findings
    found = {name.partition("[")[0]: each for name, each in reversed(result.summary["parameters"].items())}
    rows = {name: row for table in result.summary["tables"] for name, row in table["rows"].items()}
    print(f"RESULT {names[0]}", [f.check for f in result.findings], rows)
    print(
        "RESULT",
        {n: [float(f"{e[q]:.4g}") for q in ("q2.5", "q50", "q97.5", "sd")] for n, e in found.items()},
    )
    return found, rows


def inside(found, **published):
    return [
        name for name, value in published.items() if not found[name]["q2.5"] < value < found[name]["q97.5"]
    ]


@pytest.mark.parametrize(
    ("run", "dG", "dH"),
    [
        ("b", (-9.00, 0.06), (-2.12, 0.15)),
        ("c", (-8.97, 0.06), (-2.07, 0.15)),
        ("d", (-9.16, 0.13), (-2.37, 0.17)),
    ],
)
def test_la_and_minh(run, dG, dH):
    found, _ = fit("itc", [f"mg_edta/Mg1EDTAp1{run}.DAT"], AS_PUBLISHED | {"temperature": "25degC"})
    for name, (mean, sd) in {"dG": dG, "dH": dH}.items():
        assert found[name]["mean"] == pytest.approx(mean, abs=0.25 * sd)
        assert found[name]["sd"] == pytest.approx(sd, rel=0.2)


def test_estelle_on_ebola():
    settings = {"columns": "heat_ucal,volume_uL", "cell": "15uM", "syringe": "300uM", "cell_volume": "1.42mL"}
    settings |= {"temperature": "25degC", "noise": "gaussian", "heat_rule": "midpoint"}
    priors = {"cell": "Uniform(13.5, 16.5)", "syringe": "Uniform(270, 330)", "dG": "Uniform(-10, -3)"}
    found, _ = fit("itc_two_site", ["lc8/ebola_isotherm.csv"], settings, priors)
    assert inside(found, dG=-7.08, ddG=-1.31, dH=-12.4) == []


def test_pytc_on_one_run():
    found, rows = fit("itc", ["ca_edta/tris-01.DH"], EXACT | {"skip_first": 2})
    assert inside(found, Kd=1e6 / 4.05e7) == []
    assert rows["tris-01"]["N"]["value"] == pytest.approx(0.974, abs=0.002)


def as_pytc(name, Kd, dH, fraction, offset, slope):
    """Residuals with its background, which changes in step with the titrant's concentration."""
    volume, heat = mf.heats(shared(f"itc/files/ca_edta/{name}.DH")).values()
    kept = np.cumprod(1 - volume / 1410.3)
    stated = registry.read(Titration, shared(f"itc/files/ca_edta/{name}.DH"), {})[0].fields
    bound = one_site(stated["cell"] * kept * fraction, stated["syringe"] * (1 - kept), Kd)
    return (shot_heats(dH * bound, volume, 1410.3, "instant") + offset + slope * (1 - kept) - heat)[2:]


def test_pytc_s_sloping_background_explains_its_enthalpy():
    best = least_squares(lambda p: as_pytc("tris-01", np.exp(p[0]), *p[1:]), [-3, -11, 1, 0, 0]).x
    assert [1e6 / np.exp(best[0]), best[1]] == pytest.approx([4.05e7, -11.567], rel=2e-3)


BUFFERS = {"hepes-01": 20.4, "tris-01": 47.45, "imid-01": 36.64}


def test_pytc_s_sloping_background_explains_its_constant_in_three_buffers():
    def residuals(p):
        each = zip(BUFFERS.items(), p[3:].reshape(3, 3), strict=True)
        return np.concatenate(
            [as_pytc(name, np.exp(p[0]), p[1] + p[2] * heat * KJ, *own) for (name, heat), own in each]
        )

    best = least_squares(residuals, [-3.7, 0.7, -1.1, 1.14, 0, 0, 0.97, 0, 0, 1, 0, 0], x_scale="jac").x
    assert 1e6 / np.exp(best[0]) == pytest.approx(4.33e7, rel=2e-3)


def test_pytc_on_three_buffers():
    """With a constant background the fit differs a little from pytc's, and says that it lacks something."""
    settings = {f"ionization[{name}]": f"{value} kJ/mol" for name, value in BUFFERS.items()}
    settings |= AS_PUBLISHED | {"skip_first": 2, "syringe_error": "0.01%"}
    result = mf.fit(
        "itc", [shared(f"itc/files/ca_edta/{name}.DH") for name in BUFFERS], settings=settings, sweep=False
    )
    assert "residuals" in [finding.check for finding in result.findings]
    assert result.summary["parameters"]["protons"]["q50"] == pytest.approx(-1.10, abs=0.02)


PREQ1 = {"can": (60, 60, 55), "hin": (42, 49.4)}  # each run's syringe, in uM
TWO_STEPS = mf.Scheme("P + L = PL; PL + L = PL2")


def preq1(rna):
    names = [f"{rna}_wt_preq1_{at + 1}_peaq_data" for at in range(len(PREQ1[rna]))]
    settings = {f"syringe[{name}]": f"{value}uM" for name, value in zip(names, PREQ1[rna], strict=True)}
    settings |= {"columns": "volume_uL,heat_cal/mol", "cell": "3uM", "cell_volume": "1.4206mL"}
    settings |= AS_PUBLISHED | {"skip_first": 1, "temperature": "37degC", "dilution": "continuous"}
    settings |= {"syringe_error": "0.01%", "heat_rule": "midpoint"}
    found, rows = fit("itc_sequential", [f"preq1/{name}" for name in names], settings, {"offset": "Fixed(0)"})
    # The first run of hin stops so far short of saturation that least squares has no answer for it.
    assert list(rows) == (names[1:] if rna == "hin" else names)
    assert all(abs(row["ΔH"]["value"]) < 200 for row in rows.values())
    return found


def test_cavender_on_preq1():
    assert inside(preq1("can"), Kd1=0.893, Kd2=0.461) == []


def as_cavender():
    """The macroscopic constants of hin by least squares, with and without the penalty of fit_itc_model.py.

    That pulls both sites towards the fit of two equal and independent ones, the offsets towards zero, and the
    active share of the RNA, which the runs have in common, towards one.
    """
    runs = [np.loadtxt(shared(f"itc/files/preq1/hin_wt_preq1_{n}_peaq_data")).T for n in (1, 2)]

    def macroscopic(p):
        dH_A1, dH_B1, dH_B2 = p[3:6]
        A1, A2, B2 = np.exp(p[6:])
        share_of_A = B2 / (A2 + B2)
        dH1 = share_of_A * dH_A1 + (1 - share_of_A) * dH_B1
        return [A1 * share_of_A, A2 + B2], [dH1, dH_A1 + dH_B2 - dH1]

    def residuals(p):
        constants, enthalpies = macroscopic(p)
        found = []
        for (volume, heat), syringe, offset in zip(runs, PREQ1["hin"], p[:2], strict=True):
            kept, added = dilution(volume, 1420.6, "continuous")
            species = TWO_STEPS.solve({"P": 3 * p[2] * kept, "L": syringe * added}, constants)
            heats = shot_heats(np.asarray(TWO_STEPS.total(species, enthalpies)), volume, 1420.6, "midpoint")
            found.append((heats / (1e-3 * syringe * volume) + offset - heat / 1000)[1:])
        return np.concatenate(found)

    def alike(p):
        return np.repeat(p, [1, 1, 1, 3, 3])

    equal = alike(least_squares(lambda p: residuals(alike(p)), [0, 0, 1, -35, -1]).x)
    aims = np.concatenate([[0, 0, 1], equal[3:]])
    widths = np.repeat([1, 0.05, 16 * 0.6163, np.log(10)], [2, 1, 3, 3])
    penalised = least_squares(lambda p: np.append(residuals(p), 10**0.75 * (p - aims) / widths), equal).x
    return macroscopic(penalised)[0], macroscopic(least_squares(residuals, penalised).x)[0]


def test_cavender_s_penalty_explains_the_tighter_first_constant():
    """mechfit's physics gives the published constants with that penalty, and its own without it."""
    published, unpenalised = as_cavender()
    print("RESULT", published, unpenalised)
    assert published == pytest.approx([2.66, 0.397], rel=0.01)
    found = preq1("hin")
    assert inside(found, Kd1=unpenalised[0], Kd2=unpenalised[1]) == []
    assert inside(found, Kd2=0.397) == []


@pytest.mark.parametrize(
    ("name", "N", "Kd", "dH"),
    [("230908_PRLRlong_W392A_run1", 0.819, 3.94, -34.9), ("data_2", 0.999, 28.3, -12.8)],
)
def test_ft_itc_on_raw_files(name, N, Kd, dH):
    _, rows = fit("itc", [f"other_instruments/{name}.itc"], {"dilution": "microcal", "heat_rule": "midpoint"})
    row = {column: cell["value"] for column, cell in rows[name].items()}
    assert row["N"] == pytest.approx(N, rel=0.03)
    assert row["Kd"] == pytest.approx(Kd, rel=0.15)
    assert row["ΔH"] == pytest.approx(dH * KJ, rel=0.05)


def test_ft_itc_on_a_displacement():
    weak, strong = [f"weak_ligand_{n}" for n in (1, 2, 3)], ["displacement_1", "displacement_3"]
    settings = {"cell": "0.1mM", "syringe": "1mM", "cell_volume": "0.2064mL", "temperature": "25degC"}
    settings |= {f"titrant[{name}]": "competitor" for name in weak} | {
        f"competitor[{name}]": "0.8mM" for name in strong
    }
    found, _ = fit("itc_competition", [f"competition/{name}.csv" for name in strong + weak], settings)
    assert inside(found, Kd2=10 ** (6 - 5.81), dH2=-32.8 * KJ, Kd=10 ** (6 - 8.39), dH=-51.8 * KJ) == []


@pytest.mark.parametrize(
    ("case", "published"),
    [
        ("mg_edta_a", {"dG": (-9.14, -8.84), "dH": (-2.40, -1.83)}),
        (
            "fokkens_enantiomeric",
            {"dG": (-11.62, -11.12), "dH": (-8.15, -6.21), "dH2": (-2.55, -1.87), "rho": (0.44, 0.46)},
        ),
        ("baum_enantiomeric", {"dG": (-10.89, -10.46), "dH": (-30.6, -19.4), "rho": (0.13, 0.17)}),
    ],
)
def test_nguyen(case, published):
    found = mf.fit(**itc_case(case)[0], sweep=False).summary["parameters"]
    for name, ends in published.items():
        ours = found[name]["q2.5"], found[name]["q97.5"]
        print("RESULT", case, name, np.round(ours, 3))
        assert ours == pytest.approx(ends, abs=0.25 * np.ptp(ends))
