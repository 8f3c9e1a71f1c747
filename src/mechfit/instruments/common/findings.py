"""The checks that every kind of instrument needs. A family gives each its thresholds and its wording.

They ask for roles, never for names, and so apply to anyone's model.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mechfit.data import close_calls
from mechfit.data.checks import Check, ExperimentFit, Said
from mechfit.data.quantiles import quantiles
from mechfit.data.roles import OF_APPARATUS, Role
from mechfit.findings import Diagnosis, Finding
from mechfit.instruments.common import policy
from mechfit.instruments.common.wording import molar, with_names
from mechfit.remedies import Remedy

if TYPE_CHECKING:
    from mechfit.instruments.common.assay import Stocked

# The general checks that a diagnosis of each kind makes needless.
SIGNS_OF_MISFIT = "residuals", "scatter", "outlier", "growing_noise", "heterogeneity"
SIGNS_OF_WEAK_DATA = "prior_sensitivity", "modes"

type Test[R] = Callable[[ExperimentFit[R]], bool]


@dataclass(frozen=True)
class _Given[R]:
    condition: Test[R]
    check: Check[R]

    def __call__(self, fit: ExperimentFit[R]) -> Said | Sequence[Said] | None:
        return self.check(fit) if self.condition(fit) else None


def given[R](condition: Test[R], *checks: Check[R]) -> tuple[Check[R], ...]:
    """These checks, each made only where the condition holds."""
    return tuple(_Given(condition, check) for check in checks)


def is_clear(size: np.ndarray) -> bool:
    """Whether the draws of a signal's size stand apart from zero."""
    # Only the tail towards zero counts, for an artefact can draw the other one far out.
    median = quantiles(size, 0.5)
    # A normal that is only just clear has 2.5% of its draws nearer to zero than this.
    stands_apart = size * np.sign(median) > abs(median) * (1 - 1.96 / policy.CLEAR)
    return close_calls.is_below(1 - np.count_nonzero(stands_apart) / size.size, 0.025, size.size)


def not_measured(
    fit: ExperimentFit[object],
    check: str,
    message: str,
    advice: str = "",
    *,
    remedies: tuple[Remedy, ...] = (),
    withheld: Iterable[str] | None = None,
) -> Diagnosis:
    """Nothing but the apparatus gets a number, unless fewer quantities are `withheld`."""
    if withheld is None:
        apparatus = fit.roles.named(*OF_APPARATUS)
        withheld = (name for name in fit.posterior if name not in apparatus)
    return Diagnosis(
        "warn",
        check,
        message,
        advice=advice,
        remedies=remedies,
        withheld=tuple(withheld),
        explains=(
            *("bound", "saturation", "combinations", "bias", "regime", "assumed"),
            *SIGNS_OF_MISFIT,
            *SIGNS_OF_WEAK_DATA,
        ),
    )


@dataclass(frozen=True)
class NoSignal[R]:
    """The data show nothing of what the model describes. With `of`, only that step loses its numbers."""

    has_signal: Test[R]
    check: str
    message: str
    advice: str
    of: str | None = None

    def __call__(self, fit: ExperimentFit[R]) -> Finding | None:
        if not fit.sound or self.has_signal(fit):
            return None
        withheld = None if self.of is None else [name for name, e in fit.roles.items() if e.of == self.of]
        return not_measured(fit, self.check, self.message, self.advice, withheld=withheld)


class Reach(NamedTuple):
    """How far an experiment got towards saturation, and what to say if that is not far enough."""

    share: float
    cause: str
    matters: bool  # so that the finding is a warning, which goes on to the `consequence`
    consequence: str
    comfort: str = "The intervals allow for that."
    remedies: tuple[Remedy, ...] = ()


@dataclass(frozen=True)
class Saturation[R]:
    """The experiment stops before `enough` of the sites are filled."""

    reach: Callable[[ExperimentFit[R]], Reach | None]
    enough: float = policy.UNSATURATED
    explains: tuple[str, ...] = ()

    def __call__(self, fit: ExperimentFit[R]) -> Finding | None:
        reach = self.reach(fit)
        if reach is None or reach.share >= self.enough:
            return None
        if not reach.matters:
            return Finding("info", "saturation", f"{reach.cause} {reach.comfort}")
        return Diagnosis(
            "warn",
            "saturation",
            f"{reach.cause} {reach.consequence}",
            remedies=reach.remedies,
            explains=(*self.explains, *SIGNS_OF_WEAK_DATA),
        )


def reach_of_series(filled: np.ndarray, constant: str, half: np.ndarray, titrant: str) -> Reach:
    """`filled` is the share that is reached, and `half` the concentration that fills half, at each draw."""
    share = float(np.median(filled))
    return Reach(
        share,
        f"The series stops short of saturation: the most {titrant} reaches {share:.0%} of the way.",
        matters=share < policy.FAR_FROM_SATURATED,
        consequence=f"So {constant} rests on a slight curvature, which a small fault in the data would move. "
        f"Go on to at least {molar(5 * np.median(half))}.",
    )


def excess(fit: ExperimentFit[object], role: Role, limit: float, scale: float = 1.0) -> float | None:
    """A nuisance's median as a share of `scale`, if the model has it and its interval is over `limit`."""
    if not fit.roles.named(role):
        return None
    least, median = np.quantile(fit.draws(role), [0.025, 0.5]) / scale
    return float(median) if least > limit else None


_MISFIT_VERBS = {Role.WANDER: "stray from the fit", Role.DRIFT: "drift"}


@dataclass(frozen=True)
class Misfit[R]:
    """The curves need more wander or drift than an instrument has, as a share of their `height`.

    In the `message`, {faults} becomes the like of "the curves drift by about 5% of their height".
    """

    limits: Mapping[Role, float]
    height: Callable[[ExperimentFit[R]], float]
    message: str
    remedies: tuple[Remedy, ...] = ()

    def __call__(self, fit: ExperimentFit[R]) -> Finding | None:
        height = self.height(fit)
        sizes = {role: excess(fit, role, limit, height) for role, limit in self.limits.items()}
        faults = [f"{_MISFIT_VERBS[role]} by about {size:.0%}" for role, size in sizes.items() if size]
        if not faults:
            return None
        message = with_names(
            self.message, fit.roles, faults=f"the curves {' and '.join(faults)} of their height"
        )
        explains = ("bias", *SIGNS_OF_MISFIT)
        return Diagnosis("warn", "misfit", message, remedies=self.remedies, explains=explains)


def sizes_of_noise(fit: ExperimentFit[object]) -> tuple[str, ...]:
    """Steadier data than these nuisances' priors expect bias nothing, and unsteadier ones are a misfit."""
    return tuple(fit.roles.named(Role.WANDER, Role.DRIFT, Role.VARIATION, Role.PIPETTING))


def concentration_note(fit: ExperimentFit["Stocked"]) -> Finding:
    data = fit.experiment
    if data.concentration_errors == "none" or not fit.roles.named(Role.CONCENTRATION):
        allowed = "They are taken as exact."
    else:
        allowed = f"The intervals allow for {data.concentration_error:g}% (concentration_error)."
    message = f"An error in the stated concentrations passes straight into the constants. {allowed}"
    return Diagnosis("info", "common_error", message, explains=sizes_of_noise(fit))
