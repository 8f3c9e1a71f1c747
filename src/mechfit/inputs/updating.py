"""Carry what one fit learnt about its shared parameters into another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import xarray as xr
from scipy import special

from mechfit.errors import InputError, listed
from mechfit.findings import Finding
from mechfit.inputs.experiments import Experiment
from mechfit.language.distribution import Distribution
from mechfit.language.learned import Learned
from mechfit.language.problem import Problem
from mechfit.results.fit import Agreed, Shared, StoredFit

_COMPONENTS = 8
_DRAWS = 8000
_OUTSKIRTS = 0.003  # the share of the draws beyond which the mixture is only a guess


@dataclass(frozen=True)
class Smoothed:
    """A normal mixture fitted to a posterior, in the free coordinates of the `stated` priors."""

    stated: dict[str, Distribution]
    log_shares: np.ndarray
    means: np.ndarray
    whitening: np.ndarray
    outskirts: float = -np.inf  # the log-density at which they begin

    @classmethod
    def of(cls, tree: xr.DataTree, stated: dict[str, Distribution]) -> "Smoothed":
        """By expectation-maximisation, with one wide component added so that no value is ruled out."""
        rng = np.random.default_rng(0)
        z = rng.permutation(
            free(stated, {name: np.asarray(tree["posterior"][name]).ravel() for name in stated})
        )[:_DRAWS]
        if not np.isfinite(z).all():
            raise InputError(
                "The earlier posterior lies outside this fit's priors. Use the same priors in both."
            )
        whole = np.atleast_2d(np.cov(z.T))
        white = z @ np.linalg.inv(np.linalg.cholesky(whole)).T
        owned = special.softmax(-np.sum((white - white[:_COMPONENTS, None]) ** 2, axis=2), axis=0)
        for _ in range(60):
            counts = owned.sum(axis=1) + 1e-9
            means = owned @ z / counts[:, None]
            centred = z - means[:, None]
            covariances = ((centred.mT * owned[:, None]) @ centred + 0.3 * whole) / (
                counts[:, None, None] + 0.3
            )
            mixture = cls(
                stated,
                np.log(np.append(0.998 * counts / counts.sum(), 0.002)),
                np.vstack([means, z.mean(axis=0)]),
                np.linalg.inv(np.linalg.cholesky(np.concatenate([covariances, 6 * whole[None]]))),
            )
            owned = special.softmax(mixture._terms(z)[:-1], axis=0)
        edge = float(np.quantile(mixture.log_density(z), _OUTSKIRTS))
        return cls(stated, mixture.log_shares, mixture.means, mixture.whitening, edge)

    def _terms(self, z: np.ndarray) -> np.ndarray:
        white = (z - self.means[:, None]) @ self.whitening.mT
        log_scales = np.log(np.einsum("kii->ki", self.whitening) / (2 * np.pi) ** 0.5)
        log_peaks = self.log_shares + log_scales.sum(axis=1)
        return log_peaks[:, None] - np.sum(white**2, axis=2) / 2

    def log_density(self, z: np.ndarray) -> np.ndarray:
        return special.logsumexp(self._terms(z), axis=0)

    def priors(self) -> dict[str, Distribution]:
        stated = list(self.stated.items())
        return {
            name: Learned(
                prior,
                tuple({n: p} for n, p in stated[: n - 1]),
                self.log_shares,
                self.means[:, :n],
                self.whitening[:, :n, :n],
            )
            for n, (name, prior) in enumerate(stated, start=1)
        }

    def findings(self, values: Mapping[str, np.ndarray]) -> list[Finding]:
        """`values` are the draws of the fit that had this as its prior."""
        if np.mean(self.log_density(free(self.stated, values)) < self.outskirts) < 0.25:
            message = (
                f"The prior of {listed(self.stated)} is the earlier fit's posterior, with its correlations."
            )
            return [Finding("info", "updated", message)]
        message = (
            f"The overlap with the earlier fit is too poor: these data pull {listed(self.stated)} to where "
            "it has almost no draws. The experiments disagree. "
            "Fit them together, and pool what they differ in."
        )
        return [Finding("fail", "overlap", message)]


def free(stated: Mapping[str, Distribution], values: Mapping[str, np.ndarray]) -> np.ndarray:
    def one(prior: Distribution, x: np.ndarray) -> np.ndarray:
        z = np.nan_to_num(prior.transform().inv(x), nan=np.nan, posinf=36, neginf=-36)
        return np.where(prior.contains(jnp.asarray(x)), z, np.nan)

    return np.column_stack([one(prior, np.ravel(values[name])) for name, prior in stated.items()])


def shared(problem: Problem, experiments: Mapping[str, Experiment]) -> Shared:
    """What a later fit needs to know: the parameters that outlive these data, and their conditions."""
    names = [
        variable.name
        for variable in problem.program.free
        if variable.kind == "param"
        and not variable.artefact
        and not problem.program.repeats(variable)
        and not any(experiments[owner].control for owner in problem.structure.owners(variable.name))
    ]
    conditions = {
        each.name: Agreed(float(np.mean(each.value)), each.unit, each.within, each.text)
        for trace in problem.prototype.traces
        for each in trace.conditions
    }
    return Shared(names, conditions)


def carried(
    earlier: StoredFit, problem: Problem, experiments: Mapping[str, Experiment], kept: Sequence[str]
) -> Smoothed:
    """For the parameters that both fits have, but for those whose priors are to be `kept`."""
    now = shared(problem, experiments)
    units = {name: v.unit for name, v in problem.variables.items()}
    now.parameters = [name for name in now.parameters if name not in kept]
    names = in_common(earlier, now, units, [each.sha256 for each in experiments.values()])
    if len({tuple(problem.structure.owners(name)) for name in names}) > 1:
        raise InputError(
            f"Only some of these experiments have all of {listed(names)}. Fit them one after another."
        )
    return Smoothed.of(earlier.tree, {name: problem.prior.at_typical[name] for name in names})


def in_common(earlier: StoredFit, now: Shared, units: Mapping[str, str], digests: Sequence[str]) -> list[str]:
    summary = earlier.summary
    if summary.verdict == "fail":
        raise InputError("A fit that failed cannot be built on. Read its findings, and fit it again.")
    repeated = [
        e.file for e in summary.experiments.values() if e.sha256 and e.sha256 in digests and not e.control
    ]
    if repeated:
        raise InputError(
            f"Both fits use {repeated[0]}, which would be counted twice. Give each experiment once."
        )
    for name, theirs in summary.shared.conditions.items():
        ours = now.conditions.get(name, theirs)
        if ours.text != theirs.text:
            raise InputError(
                f"The fits differ in {name}, {theirs.text} and {ours.text}, so their parameters are not the "
                "same quantities."
            )
        if abs(ours.value - theirs.value) > theirs.within:
            raise InputError(
                f"The fits differ in {name}, {theirs.value:.5g} and {ours.value:.5g} {ours.unit}, "
                "so their parameters are not the same quantities. Fit the experiments together."
            )
    names = [name for name in now.parameters if name in summary.shared.parameters]
    if not names:
        raise InputError("The fits have no shared parameter in common. Use models that name them alike.")
    for name in names:
        if name not in summary.parameters:
            raise InputError(
                f"{name} is a vector, which cannot be carried over. Fit the experiments together."
            )
        if summary.parameters[name].unit != units[name]:
            raise InputError(f"The fits give {name} different units. Declare it alike in both models.")
    return names
