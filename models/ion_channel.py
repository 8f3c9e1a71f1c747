from typing import Annotated, Literal

import jax.numpy as jnp
import numpy as np

import mechfit as mf
from mechfit.kinetics import VoltageClamp

GATE = mf.Reactions("shut = open")
Noise = Annotated[Literal["independent", "autocorrelated"], "whether each point's noise follows the last's"]

TIME = np.arange(0, 6000, 4.0)
STEPS = np.array([-80, 40, 40, -120, -80, 0, 0, -50, 20, -70, -30, -100])[(TIME // 500).astype(int)]
KINETICS = {"p1": 3e-4, "p2": 0.06, "p3": 5e-5, "p4": 0.05, "p5": 0.08, "p6": 0.01, "p7": 6e-3, "p8": 0.03}
TRUTH = KINETICS | {"p9": 0.12}


@mf.model(
    example=mf.Example(
        VoltageClamp(time=TIME, voltage=STEPS, current=0 * TIME, reversal=-88),
        TRUTH | {"sigma": 0.02, "memory": 10},
    )
)
def ion_channel(m: mf.Recorder, run: VoltageClamp, *, noise: Noise = "independent") -> None:
    """The hERG potassium current: I = p9 a r (V - reversal), with gates for activation and for recovery."""

    def rate(n: int, sign: int, about: str) -> jnp.ndarray:
        at_zero = m.param(
            f"p{n}", mf.LogUniform(1e-7, 10), unit="1/ms", about=f"{about}, at 0 mV", group="kinetics"
        )
        slope = m.param(
            f"p{n + 1}", mf.Uniform(0, 0.15), unit="1/mV", about="its dependence on voltage", group="kinetics"
        )
        return at_zero * jnp.exp(sign * slope * run.voltage)

    activation = {"k1f": rate(1, 1, "activation"), "k1r": rate(3, -1, "deactivation")}
    recovery = {"k1r": rate(5, 1, "inactivation"), "k1f": rate(7, -1, "recovery")}
    a, r = (GATE.follow(rates, run.intervals)["open"] for rates in (activation, recovery))
    share = a * r
    if run.samples is not None:  # a mean of samples stands for the middle of its interval
        share += (0.5 - 0.5 / run.samples) * jnp.diff(share, append=share[-1])
    conductance = m.param("p9", mf.LogUniform(1e-4, 100), unit="uS", about="conductance")
    current = conductance * share * (run.voltage - run.reversal)
    sigma = m.nuisance("sigma", mf.LogUniform(1e-4, 10), unit="nA", label="σ", about="noise in each point")
    scatter: mf.Normal | mf.Autocorrelated = mf.Normal(current, sigma)
    if noise == "autocorrelated":
        memory = m.nuisance(
            "memory", mf.LogUniform(0.01, 1000), unit="ms", about="over which the noise forgets"
        )
        scatter = mf.Autocorrelated(current, sigma, jnp.roll(run.used * jnp.exp(-run.intervals / memory), 1))
    m.observe("current", scatter, run.current, x=run.time, x_label="time (ms)", unit="nA", use=run.used)
