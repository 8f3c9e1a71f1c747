import jax.numpy as jnp
import numpy as np

import mechfit as mf
from mechfit.kinetics import Trajectories, walk


def implied_timescales(fit: mf.ExperimentFit) -> mf.Panel:
    run = fit.experiment
    lo, median, hi = np.quantile(fit.posterior["timescale"][:, 0], [0.025, 0.5, 0.975])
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
    run = fit.experiment
    slowest = fit.posterior["timescale"][:, 0]
    message = f"The lag, in frames, is {run.frames}."
    lumps = [f"{each[0]} holds {len(each)}, up to {each[-1]}" for each in run.lumps if len(each) > 1]
    if lumps:
        message += f" Each lump is named after its first state: {'; '.join(lumps)}."
    found = [mf.Finding("info", "lag", message)]
    lags, timescales, _ = run.implied.T
    later = timescales[(lags >= run.frames) & (lags < np.median(slowest) / 2)]
    if fit.sound and later.max(initial=0) > np.quantile(slowest, 0.99):
        message = (
            f"At longer lags the slowest timescale rises to {later.max():.3g} frames, so these states keep a "
            "memory. Raise lag or states."
        )
        found.append(mf.Finding("warn", "memory", message))
    return found


def rarely_left(fit: mf.ExperimentFit) -> mf.Finding | None:
    run = fit.experiment
    moves = run.counts - np.diag(np.diag(run.counts))
    few = np.flatnonzero(np.minimum(moves.sum(axis=0), moves.sum(axis=1)) < 5)
    message = (
        f"State {', '.join(str(run.lumps[at][0]) for at in few)} is entered or left fewer than five times, "
        "so its population and the timescales rest partly on the prior. Collect longer trajectories."
    )
    return mf.Finding("warn", "rare_state", message) if len(few) else None


EXAMPLE = mf.Example(
    Trajectories(state=np.arange(5000) % 3, lag=1), {"flow": [0.28, 0.02, 0.004, 0.11, 0.006, 0.58]}
)


@mf.model(example=EXAMPLE, checks=[lag_and_lumps, rarely_left], panels=[implied_timescales])
def markov_state(m: mf.Recorder, run: Trajectories) -> None:
    """A reversible Markov state model: as much flows from one state to another as flows back.

    States that are never seen to exchange have no flow: any prior weight there would short-cut a barrier.
    """
    names = [str(each[0]) for each in run.lumps]
    flow = m.nuisance(
        "flow",
        mf.Dirichlet(jnp.full(len(run.pairs), 0.5)),
        dims={"pair": [f"{names[a]}-{names[b]}" for a, b in run.pairs]},
        about="share of all steps, either way",
    )
    halves = jnp.zeros((len(names), len(names))).at[tuple(np.transpose(run.pairs))].set(flow / 2)
    flows = halves + halves.T
    populations = flows.sum(axis=1)
    transition = flows / populations[:, None]
    eigenvalues = jnp.linalg.eigvalsh(flows / jnp.sqrt(jnp.outer(populations, populations)))
    slowest = jnp.sort(jnp.abs(eigenvalues))[-2:-5:-1]
    modes = {"mode": ["1", "2", "3"][: len(slowest)]}
    m.derive("timescale", -run.frames / jnp.log(slowest), unit="frames", dims=modes)
    m.derive("population", populations, dims={"state": names}, about="at equilibrium")
    m.log_likelihood("transitions", jnp.sum(run.counts * jnp.log(jnp.where(run.counts, transition, 1))))

    def simulate(key: jnp.ndarray) -> jnp.ndarray:
        path = walk(key, transition, populations, np.zeros(len(run.state), bool))
        path = path[np.arange(len(run.state)) // run.frames]
        return jnp.array([each[0] for each in run.lumps])[path]

    m.simulator("state", simulate, run.state)
