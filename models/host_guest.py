from typing import Annotated, Literal

import numpy as np

import mechfit as mf
from mechfit.assays import Spectra, affinity

Steps = Annotated[
    Literal["1:1", "1:2", "2:1"] | str, "hosts to guests, or steps such as 'H + G = HG; 2 H = H2'"
]

SCHEMES = {"1:1": "H + G = HG", "1:2": "H + G = HG; HG + G = HG2", "2:1": "H + G = HG; HG + H = H2G"}
GUEST = np.append(0, np.geomspace(100, 20_000, 15))
SAMPLES = Spectra(host=np.full(16, 500), guest=GUEST, signal=7 + GUEST / (GUEST + 1000))


@mf.model(example=mf.Example(SAMPLES, {"dG": -4.1, "dG1": -4.8, "dG2": -3.2, "noise": 0.005}))
def host_guest(m: mf.Recorder, samples: Spectra, *, scheme: Steps = "1:1") -> None:
    """NMR shifts in fast exchange, or whole spectra: a host H binds a guest G by any scheme of equilibria.

    With several steps, Kd1, Kd2 and so on are their stepwise constants, in the scheme's order.
    """
    steps = mf.Scheme(SCHEMES.get(scheme, scheme))
    orders = [steps.order(each) for each in steps.steps]
    if orders == [2]:
        constants = [affinity(m, samples.temperature)]
    else:
        m.same("the scheme", scheme, remedy="Their steps of one number are different reactions.")
        constants = []
        for number, order in enumerate(orders, start=1):
            prior = mf.Uniform(-15 * max(order - 1, 1), 3)
            constants.append(affinity(m, samples.temperature, suffix=str(number), order=order, prior=prior))
    samples.observe(m, steps, constants)
