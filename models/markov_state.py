import jax.numpy as jnp
import numpy as np

import mechfit as mf
from mechfit.kinetics import Trajectories, walk


def implied_timescales(fit: mf.ExperimentFit) -> mf.Panel:
    run, (lo, median, hi) = fit.experiment, np.quantile(fit.posterior["timescale"][:, 0], [0.025, 0.5, 0.975])
    lags, given, lumped = run.implied.T
    layers = [
        mf.Layer("line", np.log2(lags), given, label="the states as given", tone="faint"),
        mf.Layer("line", np.log2(lags), lumped, label="the fitted states"),
        mf.Layer("points", [np.log2(run.frames)], [median], lo=[lo], hi=[hi], label="this fit", tone="fit"),
    ]
    caption = (
        "The slowest timescale by simple counting. If the model holds, it is level from the fitted lag "
        "onwards."
    )
    return mf.Panel(
        "Implied timescales",
        caption,
        [mf.Plot(layers, x_label="log2 of the lag", y_label="timescale", y_unit="frames")],
    )


def lag_and_lumps(fit: mf.ExperimentFit) -> list[mf.Finding]:
    run, slowest = fit.experiment, fit.posterior["timescale"][:, 0]
    lumps = "; ".join(f"{each[0]} holds {len(each)}, up to {each[-1]}" for each in run.lumps if len(each) > 1)
    message = (
        f"The lag is {run.frames} frames."
        + f" Each lump is named after its first state: {lumps}." * bool(lumps)
    )
    later = run.implied[(run.implied[:, 0] >= run.frames) & (run.implied[:, 0] < np.median(slowest) / 2), 1]
    found = [mf.Finding("info", "lag", message)]
    if fit.sound and later.max(initial=0) > np.quantile(slowest, 0.99):
        message = (
            f"At longer lags the slowest timescale rises to {later.max():.3g} frames, so these states keep a "
            "memory. Raise lag or states."
        )
        found.append(mf.Finding("warn", "memory", message))
    return found


EXAMPLE = mf.Example(
    Trajectories(state=np.arange(5000) % 3, lag=1), {"stay": [1, 0.4, 2], "move": [0.03, 0.001, 0.01]}
)


@mf.model(example=EXAMPLE, checks=[lag_and_lumps], panels=[implied_timescales])
def markov_state(m: mf.Recorder, run: Trajectories) -> None:
    """A reversible Markov state model: as much flows from one state to another as flows back."""
    names, (rows, columns) = [str(each[0]) for each in run.lumps], np.triu_indices(len(run.lumps), 1)
    each, pairs = (
        {"state": names},
        {"pair": [f"{names[a]}-{names[b]}" for a, b in zip(rows, columns, strict=True)]},
    )
    stay = m.nuisance(
        "stay", mf.LogNormal(1, 2), dims=each, about="flow that stays, on any scale", group="flows"
    )
    move = m.nuisance(
        "move", mf.LogNormal(1e-3, 4), dims=pairs, about="flow each way, on that scale", group="flows"
    )
    flows = jnp.diag(stay).at[rows, columns].set(move).at[columns, rows].set(move)
    weights = flows.sum(axis=1)
    transition = flows / weights[:, None]
    slowest = jnp.sort(jnp.abs(jnp.linalg.eigvalsh(flows / jnp.sqrt(jnp.outer(weights, weights)))))[-2::-1][
        :3
    ]
    m.derive(
        "timescale",
        -run.frames / jnp.log(slowest),
        unit="frames",
        dims={"mode": ["1", "2", "3"][: len(slowest)]},
    )
    populations = m.derive("population", weights / weights.sum(), dims=each, about="at equilibrium")
    m.log_likelihood("transitions", jnp.sum(run.counts * jnp.log(transition)))

    def simulate(key: jnp.ndarray) -> jnp.ndarray:
        path = walk(key, transition, populations, np.zeros(len(run.state), bool))[
            np.arange(len(run.state)) // run.frames
        ]
        return jnp.array([each[0] for each in run.lumps])[path]

    m.simulator("state", simulate, run.state)
