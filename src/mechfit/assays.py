"""What the models of sensorgrams, titrations, enzymes and unfolding share, and the checks of any family."""

from mechfit.data.checks import Side
from mechfit.instruments.common.binders import BindingCall
from mechfit.instruments.common.bounds import OnlyBounded
from mechfit.instruments.common.chemistry import affinity, heat_capacity
from mechfit.instruments.common.findings import (
    Misfit,
    NoSignal,
    Reach,
    Saturation,
    given,
    is_clear,
)
from mechfit.instruments.common.series import DilutionSeries, stock_error
from mechfit.instruments.dose_response.curves import Sigmoid, TwoPhases
from mechfit.instruments.dose_response.doses import Doses
from mechfit.instruments.enzymes.constants import (
    Inhibition,
    half_saturation,
    inhibition_constants,
    limiting_rate,
)
from mechfit.instruments.enzymes.progress import ProgressCurves
from mechfit.instruments.enzymes.rate_artefacts import excess_substrate
from mechfit.instruments.enzymes.rates import Rates
from mechfit.instruments.sensorgrams.sensorgram import Sensorgram
from mechfit.instruments.sensorgrams.steady_state import SteadyState
from mechfit.instruments.shift.melt import Transition, WellMelt
from mechfit.instruments.stability.denaturation import Denaturation
from mechfit.instruments.stability.melts import Melts
from mechfit.instruments.standard_curves.artefacts import asymmetry, curvature
from mechfit.instruments.standard_curves.standards import Standards
from mechfit.instruments.titrations.anisotropy import Displacement, ProbeTitration
from mechfit.instruments.titrations.artefacts import cooperative, depletion, hook, nonspecific
from mechfit.instruments.titrations.spectra import Spectra
from mechfit.language.model import model
from mechfit.physics.binding import R, at_temperature
from mechfit.physics.relaxation import InducedFit, Langmuir, TwoSites, saturable_decay

__all__ = [
    "BindingCall",
    "Denaturation",
    "DilutionSeries",
    "Displacement",
    "Doses",
    "InducedFit",
    "Inhibition",
    "Langmuir",
    "Melts",
    "Misfit",
    "NoSignal",
    "OnlyBounded",
    "ProbeTitration",
    "ProgressCurves",
    "R",
    "Rates",
    "Reach",
    "Saturation",
    "Sensorgram",
    "Side",
    "Sigmoid",
    "Spectra",
    "Standards",
    "SteadyState",
    "Transition",
    "TwoPhases",
    "TwoSites",
    "WellMelt",
    "affinity",
    "asymmetry",
    "at_temperature",
    "cooperative",
    "curvature",
    "depletion",
    "excess_substrate",
    "given",
    "half_saturation",
    "heat_capacity",
    "hook",
    "inhibition_constants",
    "is_clear",
    "limiting_rate",
    "model",
    "nonspecific",
    "saturable_decay",
    "stock_error",
]
