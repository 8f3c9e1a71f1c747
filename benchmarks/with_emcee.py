"""The model by hand in NumPy, vectorised over emcee's walkers, with differential-evolution moves."""

import case
import emcee
import numpy as np

WALKERS = 128
WARM_UP = 1000
STEPS = 4000


def fit(heat, start):
    np.random.seed(case.SEED)
    first = np.array(list(start.values())) * (1 + 1e-4 * np.random.randn(WALKERS, len(start)))
    sampler = emcee.EnsembleSampler(
        WALKERS, len(start), case.log_posterior, args=[heat], vectorize=True, moves=emcee.moves.DEMove()
    )
    sampler.run_mcmc(first, WARM_UP + STEPS)
    return dict(zip(start, sampler.get_chain(discard=WARM_UP).T, strict=True))


case.report(fit, sampling_share=STEPS / (WARM_UP + STEPS))
