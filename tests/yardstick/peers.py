"""dynesty and nautilus at their default settings, on one of our densities."""

import numpy as np
from scipy import special, stats


class Cube:
    """Both want a prior as a map from the unit cube. Where ours is not a product of logistic and normal
    distributions in free coordinates, the likelihood makes up the difference."""

    def __init__(self, problem, batch, check):
        z = problem.draw_prior(np.random.default_rng(0), 20_000)
        self.problem = problem
        self.batch = batch
        self.check = check
        self.evaluations = 0
        self.normal = np.abs(stats.kurtosis(z)) < 0.3
        self.mean = z.mean(axis=0)
        self.scale = z.std(axis=0) * np.where(self.normal, 1, 3**0.5 / np.pi)

    def free(self, u):
        return self.mean + self.scale * np.where(self.normal, special.ndtri(u), special.logit(u))

    def log_likelihood(self, z):
        self.check()
        rows = np.atleast_2d(z)
        self.evaluations += len(rows)
        y = (rows - self.mean) / self.scale
        own = np.where(self.normal, -(y**2 + np.log(2 * np.pi)) / 2, -2 * np.logaddexp(y / 2, -y / 2))
        found = self.problem.log_density(rows, batch=self.batch) - np.sum(own - np.log(self.scale), axis=1)
        return np.maximum(np.nan_to_num(found, nan=-np.inf), -1e250).reshape(np.shape(z)[:-1])[()]


def by_dynesty(problem, seed, check):
    """Each returns free coordinates, their log-weights, the log-evidence, its error and the evaluations."""
    import dynesty

    cube = Cube(problem, 1, check)
    sampler = dynesty.NestedSampler(
        cube.log_likelihood, cube.free, problem.dim, rstate=np.random.default_rng(seed)
    )
    sampler.run_nested(print_progress=False)
    found = sampler.results
    return found.samples, found.logwt, found.logz[-1], found.logzerr[-1], cube.evaluations


def by_nautilus(problem, seed, check):
    import nautilus

    cube = Cube(problem, 100, check)
    sampler = nautilus.Sampler(cube.free, cube.log_likelihood, n_dim=problem.dim, vectorized=True, seed=seed)
    sampler.run(discard_exploration=True)
    z, log_weights, _ = sampler.posterior()
    return z, log_weights, sampler.log_z, sampler.n_eff**-0.5, cube.evaluations


PEERS = {"dynesty": by_dynesty, "nautilus": by_nautilus}
