"""The record of a biosensor's responses at steady state, and its family."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.checks import ExperimentFit
from mechfit.data.panels import Panel
from mechfit.data.record import BindingRecord, column, condition, internal
from mechfit.data.roles import Role
from mechfit.errors import InputError
from mechfit.instruments.common import binders, figures
from mechfit.instruments.common.assay import Assay, magnitude
from mechfit.instruments.common.family import SeriesFamily
from mechfit.instruments.common.series import DilutionSeries
from mechfit.instruments.sensorgrams import policy, steady_findings
from mechfit.instruments.sensorgrams.report_points import SteadyStateIntake
from mechfit.language.continuous import LogUniform, Normal
from mechfit.language.distribution import Number
from mechfit.language.recorder import Recorder


def isotherm(fit: "ExperimentFit[SteadyState]") -> Panel:
    series = fit.experiment
    points = figures.observed(fit, "response", figures.logarithms(series.analyte))
    axes = figures.AxisLabels("analyte (µM)", "response", series._unit, log_x=True)
    caption = "The responses, with the fit and its 95% band. One without analyte is drawn at the left edge."
    return Panel(
        "The steady state", caption, figures.fitted(points, [figures.Plotted(np.arange(len(points.x)))], axes)
    )


class SteadyStateFamily(SeriesFamily["SteadyState"]):
    intake = SteadyStateIntake()
    checks = steady_findings.CHECKS
    panels = (isotherm,)
    headline = Role.AFFINITY, Role.AMPLITUDE, Role.FREE_ENERGY
    ranking = binders.BY_AFFINITY
    methods = (
        "A sample was called a non-binder if its response did not rise clearly above the noise, and was "
        f"given only a lower bound if its Kd was open or over {policy.OUT_OF_REACH} times the highest "
        "concentration",
    )
    series = "analyte"


class SteadyState(DilutionSeries, Assay, BindingRecord, family=SteadyStateFamily()):
    """The response of a biosensor to each concentration of one analyte, once it has levelled off."""

    analyte: Number = column("uM")
    response: Number = column()
    temperature: Number = condition("K", default=298.15)
    _scale: Number = internal("numbers")
    _unit: str = internal("link", "")
    _is_zeroed: bool = internal("link", False)  # it is from sensorgrams, which were zeroed and referenced
    _rising: str = internal("attachment", "")  # the concentrations that had not levelled off, in words

    def __post_init__(self) -> None:
        if self._scale is None:
            self._set(_scale=magnitude(np.abs(np.asarray(self.response, float)).max(initial=0)))
        super().__post_init__()
        if len(np.unique(self.analyte[self.analyte > 0])) < policy.FEWEST_LEVELS:
            raise InputError(
                f"An affinity at steady state needs {policy.FEWEST_LEVELS} concentrations or more."
            )

    def observe(self, m: Recorder, filled: Array, further: Array) -> None:
        """Fit the responses, given the share of sites that each row has `filled`.

        `further` is any response besides, as a share of the specific one at the most analyte.
        """
        unit = self._unit
        about = "response without analyte"
        prior = Normal(0, self._scale * (policy.OFFSET if self._is_zeroed else 3))
        offset = m.nuisance("offset", prior, unit=unit, about=about, role=Role.BASELINE)
        # Rmax itself would run off with Kd wherever the series stops short.
        about = "specific response at the most analyte"
        height = m.nuisance("height", Normal(0, 3 * self._scale), unit=unit, about=about, role=Role.GAIN)
        about = "response with every site filled"
        m.derive("Rmax", height / jnp.max(filled), unit=unit, about=about, role=Role.AMPLITUDE)
        m.expose("height", height)
        usual = LogUniform(1e-4 * self._scale, 3 * self._scale)
        scatter = m.nuisance("scatter", usual, unit=unit, about="noise in the response", role=Role.NOISE)
        noise = self.noise_about(m, offset + height * (filled / jnp.max(filled) + further), scatter)
        x = jnp.log10(
            jnp.maximum(self.analyte, jnp.min(jnp.where(self.analyte > 0, self.analyte, jnp.inf)) / 4)
        )
        m.observe("response", noise, self.response, x=x, x_label="log10 of analyte (µM)", unit=unit)
