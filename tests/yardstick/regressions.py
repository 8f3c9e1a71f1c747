"""NIST's regressions and hidden frequencies. Each curve is a sum of terms with linear coefficients.

Their answers use what the engine is not told: where the best fit is, and that the coefficients and the noise
can be drawn exactly once the few other unknowns are given.
"""

import itertools
import re

import jax.numpy as jnp
import numpy as np
from cases import shared
from jax import Array
from scipy import special, stats

import mechfit as mf
from yardstick.judging import Answer, Case, summarised


class Points(mf.Record):
    x: Array = mf.column()
    y: Array = mf.column()


def bump(xp, x, centre, width):
    return xp.exp(-(((x - centre) / width) ** 2))


def ratio(x, b):
    return [x**k / (1 + x * (b[4] + x * (b[5] + x * b[6]))) for k in range(4)]


# Which unknowns are coefficients, and the terms that they multiply.
CURVES = {
    "Misra1a": ([0], lambda xp, x, b: [1 - xp.exp(-b[1] * x)]),
    "BoxBOD": ([0], lambda xp, x, b: [1 - xp.exp(-b[1] * x)]),
    "Eckerle4": ([0], lambda xp, x, b: [bump(xp, x, b[2], 2**0.5 * b[1]) / b[1]]),
    "Gauss3": ([0, 2, 5], lambda xp, x, b: [xp.exp(-b[1] * x), bump(xp, x, *b[3:5]), bump(xp, x, *b[6:8])]),
    "Lanczos3": ([0, 2, 4], lambda xp, x, b: [xp.exp(-b[k] * x) for k in (1, 3, 5)]),
    "MGH09": ([0], lambda xp, x, b: [(x**2 + x * b[1]) / (x**2 + x * b[2] + b[3])]),
    "MGH10": ([0], lambda xp, x, b: [xp.exp(b[1] / (x + b[2]))]),
    "Rat43": ([0], lambda xp, x, b: [(1 + xp.exp(b[1] - b[2] * x)) ** (-1 / b[3])]),
    "Thurber": ([0, 1, 2, 3], lambda xp, x, b: ratio(x, b)),
}
# Terms that can swap places: where they begin, and the unknowns in each. Their second puts them in order.
TERMS = {"Gauss3": (2, 3), "Lanczos3": (0, 2)}


def nist(name):
    """The model, its data, the certified values, and the priors' ends with the noise's last."""
    text = shared(f"reference/nist/{name}.dat").read_text()
    first, second, certified, _ = np.array(
        [r.split() for r in re.findall(r"(?m)^ +b\d += (.*)", text)], float
    ).T
    y, x = np.loadtxt(text.rpartition("Data:")[2].splitlines()[1:]).T
    # Each prior spans NIST's two starting values, and ten times beyond.
    ends = [*zip(np.minimum(first, second) / 10, np.maximum(first, second) * 10, strict=True), (1e-7, 1e3)]
    if name == "MGH10":
        ends = [*(second[:, None] * 10 ** np.array([-1.5, 1.5])), (1e-5, 1e3)]
    linear, terms = CURVES[name]

    def curve(m, points: Points):
        b = [m.param(f"b{k}", mf.LogUniform(lo, hi)) for k, (lo, hi) in enumerate(ends[:-1])]
        fitted = sum(b[k] * term for k, term in zip(linear, terms(jnp, points.x, b), strict=True))
        m.observe("y", mf.Normal(fitted, m.nuisance("sigma", mf.LogUniform(*ends[-1]))), points.y)
        start, size = TERMS.get(name, (len(b), 2))
        rows = jnp.array(b[start:]).reshape(-1, size)
        for k, value in enumerate([*b[:start], *rows[jnp.argsort(rows[:, 1])].ravel()]):
            m.derive(f"ordered{k}", value)

    return mf.model(curve), Points(x=x, y=y), certified, np.array(ends)


def drawn(x, y, linear, terms, best, log_prior, spread):
    """Importance sampling of the other unknowns' logarithms about `best`, with the rest drawn exactly."""
    rng = np.random.default_rng(0)
    other = np.setdiff1d(range(len(best)), linear)
    mean = np.log(best[other])
    scale = spread**2 * np.eye(len(other))
    df = len(x) - len(linear)
    kept = []
    for at in range(200):
        count = 4000 if at < 12 else int(np.clip(2e7 / len(x), 20_000, 400_000))
        proposal = stats.multivariate_t(mean, scale, df=2)
        b = np.ones((count, len(best) + 1))
        logs = proposal.rvs(count, rng).reshape(count, -1)
        b[:, other] = np.exp(logs)
        design = np.nan_to_num(np.stack(terms(np, x, b.T[..., None]), axis=-1), posinf=0, neginf=0)
        q, r = np.linalg.qr(np.where(np.abs(design) < 1e100, design, 0))
        r += 1e-150 * np.eye(len(linear))
        along = y @ q
        squares = np.sum((y - (q @ along[..., None])[..., 0]) ** 2, axis=1)
        b[:, -1] = np.sqrt(squares / rng.chisquare(df, count))
        b[:, linear] = np.linalg.solve(r, (along + b[:, -1:] * rng.normal(size=along.shape))[..., None])[
            ..., 0
        ]
        # The likelihood, integrated over the coefficients and the logarithm of the noise.
        marginal = (
            special.gammaln(df / 2) - np.log(2) - df / 2 * np.log(np.pi * squares) - np.linalg.slogdet(r)[1]
        )
        log_weights = marginal + log_prior(b) + np.log(b[:, -1]) + logs.sum(axis=1) - proposal.logpdf(logs)
        log_weights = np.where(np.isfinite(log_weights), log_weights, -np.inf)
        if at < 12:
            clipped = special.softmax(np.minimum(log_weights, np.sort(log_weights)[-40]))
            mean = clipped @ logs
            scale = np.atleast_2d(np.cov(logs.T, aweights=clipped))
            continue
        kept.append((b, log_weights))
        b, log_weights = map(np.concatenate, zip(*kept, strict=True))
        weights = special.softmax(log_weights)
        if 1 / np.sum(weights**2) > 25_000:
            return b.T, weights, special.logsumexp(log_weights, b=1 / len(b))
    raise AssertionError("The answer itself did not settle.")


@np.errstate(all="ignore")
def nist_answer(name):
    _, points, certified, ends = nist(name)
    start, size = TERMS.get(name, (len(certified), 2))
    rows = np.arange(start, len(certified)).reshape(-1, size)
    orders = [[*range(start), *np.ravel(each).astype(int), -1] for each in itertools.permutations(rows)]

    def log_prior(b):
        each = [stats.loguniform.logpdf(b[:, order], *ends.T).sum(axis=1) for order in orders]
        return np.where(
            np.all(np.diff(b[:, rows[:, 1]]) > 0, axis=1), special.logsumexp(each, axis=0), -np.inf
        )

    b, weights, log_evidence = drawn(points.x, points.y, *CURVES[name], certified, log_prior, 0.003)
    names = [*(f"ordered{k}" for k in range(len(certified))), "sigma"]
    return Answer(
        {n: summarised(each, weights) for n, each in zip(names, b, strict=True)}, log_evidence, error=0.02
    )


def frequency(table, best):
    """The basin of the right frequency is about a thousandth of its prior."""

    def log_prior(b):
        return (
            stats.norm.logpdf(b[:, 1:3], 0, 2).sum(axis=1)
            + stats.loguniform.logpdf(b[:, 3], 0.1, 10)
            - np.log(10)
        )

    def terms(xp, x, b):
        return [wave(2 * np.pi * b[0] * x) for wave in (xp.sin, xp.cos)]

    @np.errstate(all="ignore")
    def answer():
        b, weights, log_evidence = drawn(*table(), [1, 2], terms, np.array([best, 1, 1]), log_prior, 1e-4)
        return Answer(
            {n: summarised(each, weights) for n, each in zip(("f", "a", "b", "sigma"), b, strict=True)},
            log_evidence,
            error=0.02,
        )

    def problem():
        return mf.density(shared("faults/sine.py"), Points(**dict(zip("xy", table(), strict=True))))

    return Case(problem, answer, 240)


def beside_a_slow_wave():
    """A weaker wave of long period makes a false mode that is easy to find."""
    rng = np.random.default_rng(5)
    x = np.sort(np.concatenate([rng.uniform(0, 3, 100), rng.uniform(0, 100, 200)]))
    return x, 1.3 * np.sin(2 * np.pi * 3.7 * x) + 0.6 * np.cos(2 * np.pi * 0.11 * x) + rng.normal(0, 0.7, 300)


CASES = {
    name: Case(lambda n=name: mf.density(*nist(n)[:2]), lambda n=name: nist_answer(n)) for name in CURVES
}
CASES["sine"] = frequency(lambda: np.loadtxt(shared("faults/sine.csv"), delimiter=",", skiprows=1).T, 7.3)
CASES["two_waves"] = frequency(beside_a_slow_wave, 3.7)
