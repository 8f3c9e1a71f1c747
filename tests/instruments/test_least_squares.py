"""With the same model and window, the maximum likelihood is that of an independent least-squares fit."""

import assays
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize

import mechfit as mf
from mechfit.inference.engine.search import search
from mechfit.inference.engine.target import Target
from mechfit.language.naming import scalars

KJ, FREE, NONE = 1 / 4.184, "Fixed(1e3)", "Fixed(0)"
EXACT = {"concentration_errors": "none"}
PLAIN = EXACT | {"noise": "independent"}
EACH_TIP = {"Rmax_spread": "Fixed(30)", "slope": NONE, "jump": NONE, "Rmax": "Fixed(1)"}
TOP_FIVE = PLAIN | {"leave_out": "1,2,3"}
NMR = {"Kd": (1e6 / 293.1, 1e6 * 6.8 / 293.1**2)}
RATES = EXACT | {"noise": "constant"}
DIMER = {"dG1_unfolding": (1.67, 0.2), "m1": (1.07, 0.12), "dG2_unfolding": (13.91, 0.65), "m2": (1.72, 0.12)}
# The background is the mean of the wells with enzyme and no substrate.
WELLS = {"background": "Fixed(0.0342)", "pipetting": "Fixed(0.1)", "offsets": NONE}

TRACES = "ch31_biacore", "ch31_octet", "octet_frd", "cetuximab_gator"

# An unweighted quadratic through the origin and the standards up to 150 uM, less their blank.
UNWEIGHTED = {"gain": 0.020955, "bend": 2.8145e-4}

# The set, its settings and priors, and each value with its standard error.
REFITS = {
    "biacore, Rmax each": (
        "ch31_biacore",
        TOP_FIVE,
        EACH_TIP | {"jump": FREE, "Rmax": "Fixed(130)"},
        {"ka": (1853, 4), "kd": (1.203e-4, 2e-7)},
    ),
    "octet, 300 s": (
        "ch31_octet",
        PLAIN | {"dissociation": "300s", "settling": "0s"},
        EACH_TIP,
        {"ka": (5010, 37), "kd": (5.15e-4, 5e-6)},
    ),
    "octet, 600 s": (
        "ch31_octet",
        PLAIN | {"dissociation": "600s", "settling": "0s"},
        EACH_TIP,
        {"ka": (5699, 33), "kd": (2.93e-4, 2e-6)},
    ),
    "frd": ("octet_frd", PLAIN | {"settling": "0s"}, EACH_TIP, {"ka": (3.45e5, 2e3), "kd": (2.488e-3, 6e-6)}),
    "gator, 100 s": (
        "cetuximab_gator",
        PLAIN | {"dissociation": "100s"},
        EACH_TIP | {"jump": FREE},
        {"ka": (1.659e5, 100), "kd": (1.505e-3, 3e-6)},
    ),
    "dna": ("dna_anisotropy", EXACT | {"intensities": "ignored"}, {}, {"Kd": (0.0142, 0.0006)}),
    "dna with intensity": (
        "dna_anisotropy",
        EXACT | {"intensity_below": "500nM"},
        {"noise": "Fixed(0.0035)", "intensity_noise": "Fixed(1100)", "glow": NONE, "r_glow": NONE},
        {"Kd": (0.0107, 0.0005), "Q": (0.76, 0.01)},
    ),
    "spop": ("spop_direct", EXACT, {}, {"Kd": (2.56, 0.25)}),
    "competitor": ("spop_competition", EXACT, {"Kd_probe": "Fixed(2.55)"}, {"Ki": (2.03, 0.21)}),
    "competitor, Q 3": (
        "spop_competition",
        EXACT | {"brightness": 3},
        {"Kd_probe": "Fixed(2.55)"},
        {"Ki": (0.77, 0.12)},
    ),
    "nmr": ("host_guest_nmr", PLAIN, {}, NMR),
    "nmr, 1:2": (
        "host_guest_nmr",
        PLAIN | {"scheme": "1:2"},
        {},
        {"Kd1": (1e6 / 328, 260), "Kd2": (1e6 / 106, 2000)},
    ),
    "uv": ("host_guest_uvvis", PLAIN, {}, {"Kd": (1e6 / 3804, 1.7)}),
    "uv, clear guest": ("host_guest_uvvis", PLAIN | {"guest_absorbs": False}, {}, {"Kd": (1e6 / 1122, 29)}),
    "puromycin": (
        "puromycin",
        RATES,
        {},
        {"Km[treated]": (0.0641, 0.0083), "Vmax[treated]": (212.7, 6.9), "Km[untreated]": (0.0477, 0.0078)},
    ),
    "uncompetitive": (
        "inhibitor_rates",
        RATES | {"inhibition": "uncompetitive"},
        {},
        {"Vmax": (21.75, 0.46), "Km": (28.1, 1.7), "Ki": (72, 4.8)},
    ),
    "noncompetitive": ("inhibitor_rates", RATES | {"inhibition": "noncompetitive"}, {}, {"Ki": (101, 7)}),
    "laccase": (
        "laccase_softmax",
        PLAIN
        | UNWEIGHTED
        | {"leave_out": ",".join(str(n) for n in range(1, 61) if not (6 < n <= 54 and (n - 1) % 6 < 3))},
        WELLS,
        {"kcat": (0.453, 0.007), "Km": (34.8, 0.9), "decay": (1.22e-3, 3e-5)},
    ),
    "chymotrypsin": (
        "chymotrypsin_inhibition",
        PLAIN | {"inhibition": "competitive", "since": "5min", "until": "20min"},
        {"pipetting": NONE, "decay": "Fixed(1e-12)"},
        {"Ki": (60, 6), "kcat": (56 / 60, 4 / 60), "Km": (2470, 260)},
    ),
    "acbp": (
        "acbp_nanodsf",
        PLAIN
        | {"baselines": "shared", "normalise_at": "70degC", "capillaries": ",".join(map(str, range(8, 23)))},
        {},
        {
            "Tm_celsius": (53.24, 0.02),
            "dH_unfolding": (375.8 * KJ, 0.7 * KJ),
            "dCp_unfolding": (5.634 * KJ, 0.021 * KJ),
            "m_value": (15.44 * KJ, 0.03 * KJ),
        },
    ),
    "cd": (
        "cd_melt",
        PLAIN | {"baselines": "sloping"},
        {"dCp_unfolding": NONE},
        {"Tm_celsius": (45.43, 0.08), "dH_unfolding": (236 * KJ, 4 * KJ)},
    ),
    "fkbp12": ("fkbp12_urea", {}, {}, {"m_value": (1.430, 0.049), "midpoint": (3.868, 0.018)}),
    "lcrh": ("lcrh_urea", {"baselines": "flat"}, {"noise": "Fixed(3)"}, DIMER),
}


def maximum_likelihood(density):
    """From the best of some draws from the priors, and never from the answer."""

    @jax.jit
    def misfit(z):
        def terms(each):
            return jnp.sum(jnp.where(each.use, each.noise.log_maximum(each.value), 0))

        traces = density.program.traces(density.inputs, "free", z)
        mapped = jax.vmap(terms) if density.program.experiments > 1 else terms
        return -sum(mapped(each).sum() for trace in traces for each in trace.observations)

    with np.errstate(all="ignore"):
        z = search([Target(density, np.random.default_rng(0), 1e5)])[0].ends.z[0]
    for method in ("BFGS", "Nelder-Mead"):
        z = optimize.minimize(lambda z: float(misfit(z)), z, method=method).x
    return {name: each[0] for name, each in scalars(density, density.values(z[None])).items()}


@pytest.mark.slow
@pytest.mark.parametrize("name", REFITS)
def test_the_maximum_likelihood_is_the_refit(name, tmp_path):
    which, settings, priors, expected = REFITS[name]
    found = maximum_likelihood(mf.density(**assays.arguments(which, tmp_path, **settings), priors=priors))
    print(
        "RESULT",
        name,
        {
            key: f"{found[key]:.5g} ({(found[key] - v) / e:+.1f} SE, {found[key] / v - 1:+.1%})"
            for key, (v, e) in expected.items()
        },
    )
    for key, (value, error) in expected.items():
        # A dense trace's standard error is smaller than the effect of how its ends are cut and zeroed.
        assert abs(found[key] - value) < max(error, 0.015 * value * (which in TRACES)), key
