"""Bayesian inference on physical models. This file lists the whole public surface."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mechfit import itc as itc
    from mechfit import kinetics as kinetics
    from mechfit.backends.numpyro_model import to_numpyro as to_numpyro
    from mechfit.backends.pymc_model import to_pymc as to_pymc
    from mechfit.batches import batch as batch
    from mechfit.data.record import Record as Record
    from mechfit.data.record import column as column
    from mechfit.data.record import condition as condition
    from mechfit.dsl.continuous import Beta as Beta
    from mechfit.dsl.continuous import Exponential as Exponential
    from mechfit.dsl.continuous import Fixed as Fixed
    from mechfit.dsl.continuous import Gamma as Gamma
    from mechfit.dsl.continuous import HalfCauchy as HalfCauchy
    from mechfit.dsl.continuous import HalfNormal as HalfNormal
    from mechfit.dsl.continuous import LogNormal as LogNormal
    from mechfit.dsl.continuous import LogUniform as LogUniform
    from mechfit.dsl.continuous import Normal as Normal
    from mechfit.dsl.continuous import StudentT as StudentT
    from mechfit.dsl.continuous import TruncatedNormal as TruncatedNormal
    from mechfit.dsl.continuous import Uniform as Uniform
    from mechfit.dsl.counts import Binomial as Binomial
    from mechfit.dsl.counts import Multinomial as Multinomial
    from mechfit.dsl.counts import Poisson as Poisson
    from mechfit.dsl.model import Example as Example
    from mechfit.dsl.model import model as model
    from mechfit.dsl.multivariate import Dirichlet as Dirichlet
    from mechfit.dsl.multivariate import InverseWishart as InverseWishart
    from mechfit.dsl.multivariate import MultivariateNormal as MultivariateNormal
    from mechfit.dsl.multivariate import Ordered as Ordered
    from mechfit.dsl.recorder import Recorder as Recorder
    from mechfit.dsl.series import Autocorrelated as Autocorrelated
    from mechfit.errors import InputError as InputError
    from mechfit.findings import Finding as Finding
    from mechfit.panels import ExperimentFit as ExperimentFit
    from mechfit.panels import Layer as Layer
    from mechfit.panels import Panel as Panel
    from mechfit.panels import Plot as Plot
    from mechfit.panels import Table as Table
    from mechfit.physics.binding import dissociation_constant as dissociation_constant
    from mechfit.physics.outside import from_numpy as from_numpy
    from mechfit.physics.reactions import Reactions as Reactions
    from mechfit.physics.scheme import Scheme as Scheme
    from mechfit.planning import calibrate as calibrate
    from mechfit.planning import design as design
    from mechfit.planning import simulate as simulate
    from mechfit.results import Assessment as Assessment
    from mechfit.results import Comparison as Comparison
    from mechfit.results import Result as Result
    from mechfit.results import load as load
    from mechfit.results import report as report
    from mechfit.verbs import combine as combine
    from mechfit.verbs import compare as compare
    from mechfit.verbs import fit as fit
    from mechfit.verbs import heats as heats
    from mechfit.verbs import run as run
    from mechfit.workflow.catalogue import models as models
    from mechfit.workflow.setup import density as density

__version__ = "0.1.0"

# Names are imported on first use, so that `mechfit --help` does not wait for JAX.
_HOMES = {
    "backends.numpyro_model": "to_numpyro",
    "backends.pymc_model": "to_pymc",
    "batches": "batch",
    "data.record": "Record column condition",
    "dsl.continuous": "Beta Exponential Fixed Gamma HalfCauchy HalfNormal LogNormal LogUniform Normal "
    "StudentT TruncatedNormal Uniform",
    "dsl.counts": "Binomial Multinomial Poisson",
    "dsl.model": "Example model",
    "dsl.multivariate": "Dirichlet InverseWishart MultivariateNormal Ordered",
    "dsl.recorder": "Recorder",
    "dsl.series": "Autocorrelated",
    "errors": "InputError",
    "findings": "Finding",
    "panels": "ExperimentFit Layer Panel Plot Table",
    "physics.binding": "dissociation_constant",
    "physics.outside": "from_numpy",
    "physics.reactions": "Reactions",
    "physics.scheme": "Scheme",
    "planning": "calibrate design simulate",
    "results": "Assessment Comparison Result load report",
    "verbs": "combine compare fit heats run",
    "workflow.catalogue": "models",
    "workflow.setup": "density",
}
_HOME = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = [*_HOME, "itc", "kinetics"]


def __getattr__(name: str) -> Any:
    if name in ("itc", "kinetics"):
        return importlib.import_module(f"mechfit.{name}")
    if name not in _HOME:
        raise AttributeError(f"mechfit has no {name!r}")
    return getattr(importlib.import_module(f"mechfit.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
