"""The record of one sample's responses to a series of doses."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.record import column, condition, internal
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common.assay import Assay
from mechfit.instruments.common.series import DilutionSeries, stock_error
from mechfit.instruments.dose_response import artefacts, policy, scale
from mechfit.instruments.dose_response.curves import Sigmoid, TwoPhases
from mechfit.instruments.dose_response.family import DosesFamily
from mechfit.instruments.dose_response.findings import ABSOLUTE, BOTTOM, TOP
from mechfit.instruments.dose_response.scale import Scale, Span
from mechfit.language.continuous import Fixed, LogNormal, LogUniform, Normal, StudentT, Uniform
from mechfit.language.distribution import Distribution, Number
from mechfit.language.recorder import Recorder
from mechfit.remedies import Drop, Remedy, Setting

type Curve = Sigmoid | TwoPhases
type Plateaus = Literal["free", "controls", "shared"]

_FEWEST_DOSES = 2
_NO_DOSE = 1e-60  # uM, which has no effect on any curve and still has a logarithm
_AREA_POINTS = 24
_CURVE_POINTS = 41
_NEVER = 1e-9  # the share of its effect that is left, where a curve is taken to cross a level beyond its end
_FURTHEST = np.log(1e4)  # beyond the doses, for such a crossing


class Doses(DilutionSeries, Assay, family=DosesFamily()):
    """Responses to the doses of one compound. A dose may be zero."""

    dose: Number = column("uM")
    response: Number = column()
    run: Number = column(default=None)
    least_effect: Number = condition(
        "%", default=policy.LEAST_EFFECT, about="of a full effect; a sample that has less is inactive"
    )
    scale: Annotated[
        Literal["auto", "fraction", "percent", "raw"], "what the responses are, if no controls say"
    ] = "auto"
    direction: Annotated[Literal["auto", "falling", "rising"], "as the dose grows"] = "auto"
    runs: Annotated[
        Literal["auto", "replicates", "none"],
        "replicates takes numbered ones as separate runs; none, as wells",
    ] = "auto"

    _run_level: object = internal("attachment")  # what each run is, such as a day
    _has_full_effect: object = internal("attachment")  # whether its plate has such a control
    _from_zero: bool | None = internal("link")  # as for a Scale
    _control_errors: Number = internal("numbers")  # the standard errors of 0% and of 100%, from a plate
    _gradient: Number = internal("numbers")  # by row, the shape of one that the controls leave open
    _edge: Number = internal("numbers")  # likewise
    _of_all: Number = internal(
        "numbers"
    )  # beside other records: the range of all their doses, then their span
    _span: Number = internal("derived")
    _tested: Number = internal("derived")  # the lowest dose but for zero, and the highest
    _run_count: Number = internal("derived")
    _rounding: Number = internal("derived")  # the least noise, if many readings are equal

    def __post_init__(self) -> None:
        super().__post_init__()
        given = np.unique(self.dose[self.dose > 0])
        if len(given) < _FEWEST_DOSES:
            raise InputError(
                f"A curve needs {_FEWEST_DOSES} or more doses above zero, and it has {len(given)}. If "
                "this is a control, give it the role vehicle, blank or positive control."
            )
        if not 0 < self.least_effect < 100:
            raise InputError("least_effect must lie between 0 and 100%.", Remedy.of("", Drop("least_effect")))
        if self.scale == "auto" or self._from_zero is None:
            stated = None if self.scale == "auto" else self.scale
            is_an_effect = False if self.direction == "falling" else None
            found = scale.inferred(self.dose, self.response, kind=stated, is_an_effect=is_an_effect)
            self._set(scale=found.kind, _from_zero=found.from_zero)
        own = self._scale
        if own.kind != "raw" and np.abs(self.response).min() > policy.OFF_THE_SCALE * scale.WHOLE[own.kind]:
            raise InputError(
                f"Its responses are all over {policy.OFF_THE_SCALE:g} times a full effect, if their scale is "
                f"{own.kind}.",
                Remedy.of("If they are a raw signal", Setting("scale", "raw")),
            )
        if self.direction == "auto":
            self._set(direction="rising" if scale.rises(own, self.dose, self.response) else "falling")
        span = scale.span(own, self.dose, self.response, rising=self.rises)
        is_rounded = scale.is_rounded(self.response, span.window)
        self._set(
            _span=np.array(span),
            _tested=given[[0, -1]],
            _rounding=np.array(policy.ROUNDING * span.window) if is_rounded else None,
        )
        if self.runs == "none" or (self.run is not None and not np.ptp(self.run)):
            self._set(run=None)
        self._set(_run_count=None if self.run is None else np.array(float(len(np.unique(self.run)))))
        if self.run is not None:
            self._read_by(self.run)
        if self._gradient is None:  # without a layout, a series is taken to run across the plate
            place = np.unique(self.dose, return_inverse=True)[1]
            self._set(_gradient=place / place.max() - 0.5)

    def _repeating_last_row(self, rows: int) -> Self:
        longer = super()._repeating_last_row(rows)
        for name in "_gradient", "_edge":
            if getattr(self, name) is not None:
                longer._set(**{name: np.take(getattr(self, name), np.arange(rows), mode="clip")})
        return longer

    def _beside(self, others: Sequence["Doses"]) -> Self:
        """Experiments that may share an unknown must give it the same prior."""
        every: list[Doses] = [self, *others]
        rising = bool(np.mean([each.rises for each in every]) > 0.5)
        tested = np.array([each._tested for each in every])
        span = scale.widest(
            [scale.span(each._scale, each.dose, each.response, rising=rising) for each in every]
        )
        return replace(
            self,
            direction="rising" if rising else "falling",
            _of_all=np.array([tested.min(), tested.max(), *span]),
        )

    @property
    def rises(self) -> bool:
        """Whether the response grows with the dose."""
        return self.direction == "rising"

    @property
    def _scale(self) -> Scale:
        assert self.scale != "auto"
        return Scale(self.scale, bool(self._from_zero))

    @property
    def span(self) -> Span:
        return Span(*self._span) if self._of_all is None else Span(self._span[0], *self._of_all[3:])

    @property
    def response_unit(self) -> str:
        return "%" if self.scale == "percent" else ""

    def midpoints(self) -> Distribution:
        """The prior for a curve's midpoint, which reaches beyond the doses on both sides."""
        lowest, highest = self._tested if self._of_all is None else self._of_all[:2]
        return LogUniform(lowest / policy.BELOW_THE_DOSES, highest * policy.ABOVE_THE_DOSES)

    def slopes(self) -> Distribution:
        """The prior for a Hill coefficient."""
        return LogNormal(policy.USUAL_HILL, policy.HILL_DOUBT)

    def plateaus(self, m: Recorder, plateaus: Plateaus = "free") -> tuple[Array, Array]:
        """Declare `top` and `bottom`. With "controls" they are those of no effect and of a full one."""
        span = self.span
        start: Distribution = StudentT(policy.TAILS, span.start, span.doubt)
        end: Distribution = Uniform(span.least, span.most)
        if plateaus == "controls":
            m.require(
                self.scale != "raw" and self.rises == self._from_zero,
                "Nothing says where a full effect lies on this curve's scale. Give the plate's controls in a "
                "layout, or fix top and bottom with priors.",
                Remedy.of("To fit them", Drop("plateaus")),
            )
            start = Fixed(span.start)
            end = Fixed(span.window - span.start)
        upper, lower = (end, start) if self.rises else (start, end)

        def plateau(name: str, prior: Distribution, about: str) -> Array:
            return m.param(
                name,
                prior,
                unit=self.response_unit,
                about=about,
                group="plateaus",
                shared=plateaus == "shared",
                role=Role.PLATEAU,
                of=name,
            )

        return plateau(TOP, upper, "upper plateau"), plateau(BOTTOM, lower, "lower plateau")

    def observe(self, m: Recorder, curve: Curve, top: Array, bottom: Array) -> None:
        """Fit the responses, with their artefacts, and derive what is read off the curve."""
        start, end = (bottom, top) if self.rises else (top, bottom)
        highest = self._tested[1]
        log_stock = stock_error(m)
        other_route = artefacts.high_doses(m) * curve.share(jnp.log(highest) + log_stock)

        def response(log_dose: Number) -> Array:
            share = curve.share(log_dose + log_stock) + other_route * jnp.exp(log_dose) / highest
            return start + (end - start) * share

        m.expose("curve", response(self._along(np.linspace(0, 1, _CURVE_POINTS))))
        self._derive(m, response, start)
        self._derive_absolute(m, curve, start, end)
        log_dose = jnp.log(jnp.maximum(self.dose, _NO_DOSE))
        usual = LogNormal(policy.USUAL_NOISE * self.span.window, policy.NOISE_DOUBT)
        sd = m.nuisance("noise", usual, unit=self.response_unit, about="in each reading", role=Role.NOISE)
        if self._rounding is not None:
            sd = jnp.hypot(sd, self._rounding)
        if self.run is None:
            noise = self.noise_about(m, self._as_read(m, response(log_dose)), sd)
        else:
            share = curve.share(log_dose + log_stock)
            mean, effects = self._over_runs(m, lambda shift: response(log_dose + shift), share)
            noise = self._noise_of_runs(m, self._as_read(m, mean), sd, effects)
        m.observe(
            "response",
            noise,
            self.response,
            x=self._log10_doses(),
            x_label="log10 of dose (µM)",
            unit=self.response_unit,
        )

    def _over_runs(
        self, m: Recorder, shifted: Callable[[Number], Array], share: Array
    ) -> tuple[Array, Array]:
        """The mean response over runs, and the effects of a run's own departures, which are standard normal.

        Its potency acts through the first two Hermite polynomials, whose terms are found by Gauss's rule.
        """
        scatter = np.log(10) * artefacts.run_potency(m)
        centre: Number = 0.0
        if m.allows("run_potency"):
            # The second term follows from the first, but is fitted as if it did not. Precise data would so
            # count each run several times. Adding the standard error of their mean errs on the safe side.
            about = "of the runs' mean potency, in standard deviations"
            error = m.nuisance("run_error", Normal(0, 1), about=about, role=Role.VARIATION)
            centre = error * scatter / jnp.sqrt(self._run_count)
        below, middle, above = (shifted(centre + node * scatter) for node in (-np.sqrt(3), 0, np.sqrt(3)))
        bend = (below + above - 2 * middle) / 6
        level = artefacts.run_plateaus(m) * self.span.window
        effects = (above - below) / np.sqrt(12), np.sqrt(2) * bend, level * (1 - share), level * share
        return middle + bend, jnp.stack(effects)

    def _along(self, shares: Number) -> Array:
        """The logarithm of the dose, at these shares of the way from the lowest to the highest."""
        lowest, highest = jnp.log(self._tested)
        return lowest + (highest - lowest) * shares

    def _log10_doses(self) -> Number:
        """A dose of zero is put a decade below the lowest."""
        module = np if isinstance(self.dose, np.ndarray) else jnp
        return module.log10(module.maximum(self.dose, self._tested[0] / 10))

    def _as_read(self, m: Recorder, response: Array) -> Array:
        """With the plate's patterns, and on the scale that its controls gave."""
        pattern = artefacts.gradient(m) * self._gradient
        if self._edge is not None:
            pattern += artefacts.edge(m) * self._edge
        # A pattern scales the raw signal. Of a share of a full effect, it is not known which end that is.
        response += pattern * (self.span.window if self._from_zero else response)
        if self._control_errors is None:
            return response
        at_zero, at_100 = (
            m.nuisance(
                f"error_at_{level}",
                Normal(0, error),
                unit="%",
                about=f"in the mean of the controls that set {level}%",
                group="controls",
                role=Role.BASELINE,
            )
            for level, error in zip((0, 100), self._control_errors, strict=True)
        )
        return response + at_zero + (at_100 - at_zero) * response / 100

    def _derive(self, m: Recorder, response: Callable[[Number], Array], start: Array) -> None:
        if self.scale == "raw":  # nothing says where no effect lies, so only what the series shows counts
            start = response(jnp.log(jnp.maximum(jnp.min(self.dose), _NO_DOSE)))
        change = response(self._along(1.0)) - start
        m.derive(
            "effect_at_top_dose",
            change if self.rises else -change,
            unit=self.response_unit,
            label="effect at the top dose",
            about=f"how far the response has {'risen' if self.rises else 'fallen'} there",
            role=Role.AMPLITUDE,
        )
        middles = self._along((np.arange(_AREA_POINTS) + 0.5) / _AREA_POINTS)
        about = "area under the curve: its mean over the logarithms of the doses"
        m.derive("AUC", jnp.mean(response(middles)), unit=self.response_unit, about=about, role=Role.AREA)

    def _derive_absolute(self, m: Recorder, curve: Curve, start: Array, end: Array) -> None:
        if self.scale == "raw" or self.rises != self._from_zero:
            return
        needed = (self.span.window / 2 - start) / (end - start)
        is_past = (start > self.span.window / 2) == self.rises
        share = jnp.where(is_past, _NEVER, jnp.where(needed > 0, jnp.minimum(needed, 1 - _NEVER), 1 - _NEVER))
        middle = curve.log_dose(0.5)
        m.derive(
            "IC50_absolute",
            jnp.exp(middle + jnp.clip(curve.log_dose(share) - middle, -_FURTHEST, _FURTHEST)),
            unit="uM",
            label=f"absolute {self.constant}",
            about="dose at which the response is half way between the controls",
            role=Role.MIDPOINT,
            of=ABSOLUTE,
        )

    @property
    def constant(self) -> str:
        """What the field calls this curve's midpoint."""
        return "EC50" if self.rises else "IC50"
