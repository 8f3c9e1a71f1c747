import itertools
from collections.abc import Mapping
from typing import Annotated, Any

import jax.numpy as jnp
import numpy as np

import mechfit as mf
from mechfit.kinetics import Hidden, Traces


def decoded(fit: mf.ExperimentFit) -> tuple[Hidden, np.ndarray]:
    hidden = Hidden(*(np.median(fit.exposed[name], axis=0) for name in ("levels", "widths", "rates")))
    return hidden, hidden.decode(fit.experiment)


def paths(fit: mf.ExperimentFit) -> mf.Panel:
    traces = fit.experiment
    hidden, path = decoded(fit)
    counts, edges = np.histogram(traces.efficiency, 80, density=True)
    x = (edges[1:] + edges[:-1]) / 2
    densities = np.exp(mf.Normal(hidden.levels, hidden.widths).log_density(x[:, None]))
    bells = densities * np.asarray(hidden.populations)
    layers = [
        *(mf.Layer("line", x, each, tone="faint") for each in bells.T),
        mf.Layer("line", x, bells.sum(axis=1), tone="fit"),
    ]
    plots = [
        mf.Plot([mf.Layer("points", x, counts), *layers], x_label="efficiency", y_label="density of frames")
    ]
    for name in np.unique(traces.trace)[:3]:
        own = np.flatnonzero(traces.trace == name)[:1000]
        time = traces.frame * np.arange(len(own))
        layers = [
            mf.Layer("line", time, traces.efficiency[own], tone="faint"),
            mf.Layer("line", time, hidden.levels[path[own]], tone="fit"),
        ]
        plots.append(mf.Plot(layers, x_label="time (s)", y_label=f"trace {name:g}"))
    caption = (
        "All frames against the fitted states, and then the first traces with their likeliest paths in blue."
    )
    return mf.Panel("States and paths", caption, plots)


def memory(fit: mf.ExperimentFit) -> mf.Finding | None:
    """Within a state the noise should be fresh in every frame. Ten frames on, decoding leaves no trace."""
    traces = fit.experiment
    hidden, path = decoded(fit)
    scores = (traces.efficiency - hidden.levels[path]) / hidden.widths[path]
    products = (scores[10:] * scores[:-10])[traces.trace[10:] == traces.trace[:-10]]
    if not fit.sound or len(products) < 100 or products.mean() < max(0.05, 4 / len(products) ** 0.5):
        return None
    return mf.Finding(
        "warn",
        "residuals",
        "Frames miss their state's level on the same side for long stretches (correlation "
        f"{products.mean():.2f} over ten frames). A state is missing, or the levels differ between "
        "molecules, and the intervals are too narrow. Compare fits with more states; if every added state "
        "wins, the molecules differ.",
    )


TRACE = np.repeat(np.arange(1, 13), np.arange(60, 300, 20))


def truth(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "level": np.linspace(0.2, 0.8, options["states"]),
        "width": 0.07,
        "rate": 0.6 / (options["states"] - 1),
    }


@mf.model(
    example=mf.Example(Traces(trace=TRACE, efficiency=0 * TRACE, frame=0.1), truth),
    checks=[memory],
    panels=[paths],
)
def fret_hmm(
    m: mf.Recorder, traces: Traces, *, states: Annotated[int, "2 to 6; choose by the evidence"] = 2
) -> None:
    """Single-molecule FRET: molecules hop between hidden states, numbered from low efficiency to high."""
    if not 2 <= states <= 6:
        raise mf.InputError(f"states={states} is not allowed. Use 2 to 6.")
    m.same("frame", traces.frame, unit="s", within=1e-6)  # on which the noise in one frame depends
    each = {"state": [str(n + 1) for n in range(states)]}
    steps = list(itertools.permutations(range(states), 2))
    levels = m.param("level", mf.Ordered(mf.Normal(0.5, 0.3)), dims=each, about="mean efficiency")
    widths = m.param("width", mf.LogNormal(0.07, 0.8), dims=each, about="noise in one frame")
    named = {"step": [f"{a + 1}to{b + 1}" for a, b in steps]}
    rate = m.param("rate", mf.Exponential(5 * traces.frame), unit="1/s", dims=named)
    hidden = Hidden(levels, widths, jnp.zeros((states, states)).at[tuple(np.transpose(steps))].set(rate))
    m.derive("dwell", 1 / hidden.rates.sum(axis=1), unit="s", dims=each, about="mean time in the state")
    m.derive("population", hidden.populations, dims=each, about="at equilibrium")
    for name, value in vars(hidden).items():
        m.expose(name, value)
    m.log_likelihood("traces", hidden.log_likelihood(traces))
    m.simulator("efficiency", lambda key: hidden.simulate(key, traces), traces.efficiency)
