"""The hidden Markov model, against every path and on simulated traces."""

import itertools

import numpy as np
import pytest
from cases import shared
from scipy import linalg, stats

import mechfit as mf
from mechfit.inputs import registry
from mechfit.kinetics import Hidden, Traces

slow = pytest.mark.slow


@pytest.mark.parametrize("width", [0.1, 1e-5])
def test_the_forward_and_viterbi_algorithms_against_every_path(width):
    rates, levels, widths = np.array([[0, 3.0], [5, 0]]), np.array([0.375, 0.6]), np.array([width, 0.15])
    lengths = [3, 10, 1, 8]
    traces = Traces(
        trace=np.repeat([7, 2, 9, 4], lengths),
        efficiency=[0.376, *np.random.default_rng(0).uniform(0.2, 0.7, 21)],
        frame=0.1,
    )
    transition, totals, best = linalg.expm(0.1 * (rates - np.diag([3, 5]))), [], []
    for values in np.split(traces.efficiency, np.cumsum(lengths)[:-1]):
        paths = np.array(list(itertools.product([0, 1], repeat=len(values))))
        chances = np.array([5, 3])[paths[:, 0]] / 8 * transition[paths[:, :-1], paths[:, 1:]].prod(axis=1)
        chances *= stats.norm.pdf(values, levels[paths], widths[paths]).prod(axis=1)
        totals.append(np.log(chances.sum()))
        best.extend(paths[chances.argmax()])
    hidden = Hidden(levels, widths, rates)
    np.testing.assert_allclose(hidden.log_likelihood(traces), totals, atol=1e-4 if width > 0.01 else 1e-3)
    assert list(hidden.decode(traces)) == best


def test_the_backward_algorithm_gives_the_slopes_of_the_forward_one():
    density = mf.density("fret_hmm", settings={"states": 2})
    z, steps = 0.5 * density.draw_prior(np.random.default_rng(0), 5), 1e-5 * np.eye(density.dim)
    differences = [(density.log_density(z + each) - density.log_density(z - each)) / 2e-5 for each in steps]
    np.testing.assert_allclose(
        density.gradient(z), np.transpose(differences), rtol=2e-3, atol=0.01, equal_nan=False
    )


def test_draws_and_experiments_keep_their_own_terms():
    rng = np.random.default_rng(0)
    runs = [Traces(trace=np.arange(90) // n, efficiency=rng.random(90), frame=0.1) for n in (45, 50)]
    both = mf.density("fret_hmm", runs)
    z = both.draw_prior(rng, 40)
    alone = [mf.density("fret_hmm", run).log_terms(z[::-1])[0][::-1] for run in runs]
    np.testing.assert_allclose(both.log_terms(z)[0], sum(alone), equal_nan=False)


def hopping(states, rng):
    """Simulated in continuous time, and by nothing of the package's."""
    rates = rng.uniform(0.15, 0.6, (states, states)) * (1 - np.eye(states))
    levels, trace, efficiency = np.linspace(0.15, 0.85, states), [], []
    for number in range(20):
        state, times, visited = 0, [-20.0], []
        while times[-1] < 30:
            visited.append(state)
            times.append(times[-1] + rng.exponential(1 / rates[state].sum()))
            state = rng.choice(states, p=rates[state] / rates[state].sum())
        path = np.array(visited)[np.searchsorted(times, 0.1 * np.arange(rng.integers(50, 300))) - 1]
        trace += [number] * len(path)
        efficiency += list(rng.normal(levels[path], 0.06))
    return Traces(trace=trace, efficiency=efficiency, frame=0.1), levels, rates


@pytest.mark.parametrize("states", [2, 3, 4])
@slow
def test_states_and_rates_are_recovered(states, tmp_path):
    traces, levels, rates = hopping(states, np.random.default_rng(states))
    result = mf.fit("fret_hmm", traces, settings={"states": states}, sweep=False, ess=2000)
    true = {f"level[{n + 1}]": level for n, level in enumerate(levels)}
    true |= {f"rate[{a + 1}to{b + 1}]": rates[a, b] for a, b in itertools.permutations(range(states), 2)}
    misses = [
        (result.summary["parameters"][n]["mean"] - v) / result.summary["parameters"][n]["sd"]
        for n, v in true.items()
    ]
    print("RESULT", states, "states", result.verdict, np.abs(misses).max(), result.summary["log_evidence"])
    assert result.verdict == "pass", result.findings
    assert np.abs(misses).max() < 3.5


def test_bleached_frames_are_left_out(tmp_path):
    donor, acceptor = np.repeat([[200, 500, 0], [300, 10, 0]], [40, 30, 50], axis=1) + np.random.default_rng(
        0
    ).normal(0, 20, (2, 120))
    np.savetxt(
        tmp_path / "t.csv",
        np.column_stack([np.ones(120), 50 * np.arange(120), donor, acceptor]),
        delimiter=",",
        header="trace,time_ms,donor,acceptor",
        comments="",
    )
    trimmed, kept = (
        registry.read(Traces, tmp_path / "t.csv", {"bleaching": each})[0].fields for each in ("trim", "keep")
    )
    assert (len(trimmed["trace"]), len(kept["trace"]), kept["frame"]) == (40, 70, pytest.approx(0.05))
    assert trimmed["efficiency"].mean() == pytest.approx(0.6, abs=0.02)


@slow
@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("free_fluctuating_20", {"columns": "trace,time_s,donor,acceptor", "states": 3}),
        ("k04", {"columns": "trace,donor,acceptor", "frame": "1s", "states": 4}),
    ],
)
def test_the_shared_traces_run(file, settings, tmp_path):
    result = mf.fit("fret_hmm", shared(f"kinetics/fret/{file}.npz"), settings=settings)
    result.save(tmp_path)
    print("RESULT", result)
    assert result.verdict != "fail"
