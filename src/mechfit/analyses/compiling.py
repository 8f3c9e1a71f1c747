"""Compile what a fit will need later, while nothing else could be done."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mechfit.inference.backends import DEFAULT
from mechfit.inference.engine import curvature
from mechfit.inference.engine.target import Target
from mechfit.inference.sampling import sample
from mechfit.language.predict import predict
from mechfit.language.problem import Problem
from mechfit.runtime.jax_setup import caching

_FEW_EVALUATIONS = 20_000


@caching()
@np.errstate(all="ignore")
def before_a_fit(problem: Problem) -> None:
    """What every fit by the default engine needs, in the order in which it does."""
    if problem.black_box or not problem.has_likelihood:
        return
    rng = np.random.default_rng(0)
    z = problem.draw_prior(rng, 1)
    problem.log_terms(z)
    if not problem.costly:  # only sampling shows which stages it needs
        sample(problem, DEFAULT, seed=(0,), budget=_FEW_EVALUATIONS)
    elif curvature.has_noise_model(problem):
        curvature.readings(Target(problem, rng), z)
    values = problem.values(z)
    predict(problem, z, rng)
    problem.at_values(values)


@contextlib.contextmanager
def ahead(problem: Problem) -> Iterator[None]:
    """On a core that would otherwise wait for the first compilation.

    An error there is dropped, for the fit meets it again where it can say more.
    """
    with ThreadPoolExecutor(1) as pool, caching():
        if problem.costly and not problem.black_box and curvature.has_noise_model(problem):
            z = np.zeros((1, problem.dim))
            rng = np.random.default_rng(0)
            pool.submit(curvature.readings, Target(problem, rng), z)
            pool.submit(np.errstate(all="ignore")(predict), problem, z, rng)
        try:
            yield
        finally:
            pool.shutdown(cancel_futures=True)
