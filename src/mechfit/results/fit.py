"""The summary of one fit."""

from typing import Any, Literal, NamedTuple

import xarray as xr
from msgspec import UNSET, Struct, UnsetType

from mechfit.data.part import Account
from mechfit.data.screening import Tier
from mechfit.findings import Verdict
from mechfit.results.common import Evidence, Interval, Loo, Moments, Note, Real, Table

EVERY_PRIOR = "all priors"  # the target of a variation that changes them together

type Energy = Literal["kcal", "kJ"] | None


class Statistics(Moments):
    """The diagnostics are None for a fixed number, and R-hat also for one whose chains never moved."""

    r_hat: Real | None
    ess_bulk: Real | None
    ess_tail: Real | None


class Parameter(Statistics):
    label: str
    kind: Literal["param", "nuisance", "derived"]
    about: str
    prior: str
    truth: Real | None = None


class Contrast(Statistics):
    label: str
    reference: str
    kind: Literal["difference", "ratio"]
    p_greater: Real


class Reported(Interval):
    label: str
    over_runs: bool = False  # each run has its own value, and the interval spans them all


class Headline(Struct):
    """One row of the paper's table."""

    title: str
    group: str
    experiments: list[str]
    quantities: dict[str, Reported]


class Pair(Struct):
    first: str
    second: str
    correlation: Real
    dependence: Real


class Combination(Interval):
    name: str
    of: tuple[str, str]
    narrowing: Real


class Identifiability(Struct):
    pairs: list[Pair]
    combinations: list[Combination]


class Mode(Struct):
    share: Real
    share_error: Real
    log_likelihood: Real  # the highest among some of its draws
    parameters: dict[str, Interval]


class Optimum(Struct):
    maximum: Real
    best_sampled: Real
    starts: int
    starts_that_reached_it: int
    from_the_draws: Real


class Optimised(Struct, omit_defaults=True):
    ml: Real
    map: Real
    profile: list[Real | None] | None = None  # an end is None where the likelihood never falls far enough
    bootstrap: list[Real | None] | None = None


class Frequentist(Struct):
    measured_separately: list[str]
    likelihood: Optimum
    posterior: Optimum
    parameters: dict[str, Optimised]


class Solver(Struct):
    worst_error: Real
    log_likelihood_error: Real
    unsolved: Real
    solves: int
    failed: int


class Backend(Struct):
    name: str
    sound: bool
    approximate: bool
    method: str
    chains: int
    draws: int
    evaluations: int
    budget: Real
    r_hat: Real
    ess: Real
    divergences: int | None
    pareto_k: Real | None
    log_evidence: Evidence | None
    own_log_evidence: Evidence | None
    parameters: dict[str, Statistics]
    citations: list[str] = []
    walkers: int = 1  # in each chain; if there are several, `r_hat` is nested R-hat


class Refit(Struct):
    title: str
    settings: dict[str, Any]
    sound: bool
    parameters: dict[str, Parameter]
    log_evidence: Evidence | None
    replaced: bool = False  # it was the fit that was asked for, and another has taken its place
    replaced_by: dict[str, str] = {}  # the settings of that other; only earlier releases chose any
    headline: list[Headline] = []  # only the model as written has one

    @property
    def is_as_written(self) -> bool:
        return self.settings == {"artefacts": "none"}


class Shift(Struct):
    """One quantity with an artefact and without it. A case that is too improbable has no interval."""

    quantity: str
    label: str
    present: Interval | None
    absent: Interval | None


class Artefact(Struct, kw_only=True):
    probability: Real
    prior_probability: Real
    evident: bool  # the data make it nearly certain
    name: str  # in the setting `artefacts`
    variable: str  # in posterior.nc, and for a prior of the user's
    label: str
    about: str
    control: str
    size_about: str  # what its number is
    size_unit: str
    size_prior: str
    size: Interval | None  # if it is present; `withheld` unless the data measure it
    effect: Shift | None


class Call(Struct):
    outcome: str
    tier: Tier
    probability: Real | None
    reason: str


class Specimen(Struct):
    """One of many things that a fit measures. Its verdict allows for the fit's findings too."""

    verdict: Verdict
    findings: list[Note]
    parameters: dict[str, Parameter]
    call: Call | None
    wells: list[str]


class Facts(Struct, kw_only=True):
    """The keys of a summary that the analyses fill in."""

    headline: list[Headline] = []
    calls: dict[str, Call] = {}  # by experiment
    specimens: dict[str, Specimen] = {}
    contrasts: dict[str, Contrast] | UnsetType = UNSET
    artefacts: dict[str, Artefact] = {}
    modes: list[Mode] = []  # the largest first; empty if there is only one
    information_gain: Real | None = None
    identifiability: Identifiability | None = None
    frequentist: Frequentist | None = None
    solver: Solver | None = None
    unavailable: dict[str, str] = {}  # the analyses that this model cannot have, and why
    log_evidence: Evidence | None = None
    loo: Loo | None = None
    predictive_p: dict[str, Real | None] = {}
    backends: list[Backend] = []
    refits: list[Refit] = []
    pointwise_draws: int = 0


class Sentence(Struct):
    """For the methods paragraph, without its full stop. A citation is a key of REFERENCES, or a text."""

    text: str
    citations: list[str] = []


class StoredSection(Struct, omit_defaults=True):
    methods: list[Sentence] = []
    data: Any = None  # the analysis's own record, for its template
    checks: list[str] = []  # of its findings


class Share(Struct):
    alone: Interval
    weight: float  # in the joint answer, by its precision


class Alone(Struct):
    """By quantity and instrument."""

    quantities: dict[str, dict[str, Share]]


class Agreed(Struct):
    """A condition for which the shared parameters hold."""

    value: Real
    unit: str
    within: Real
    text: str = ""  # if it is no number


class Shared(Struct):
    """What a later fit can build on."""

    parameters: list[str]
    conditions: dict[str, Agreed]


class Model(Struct):
    name: str
    reference: str | None
    about: str
    headline: list[str] = []  # the quantities that a paper gives, in its order


class Condition(Struct, rename={"origin": "from"}):
    value: Any
    unit: str
    origin: str


class Experiment(Struct):
    model: str
    options: dict[str, Any]
    control: bool
    file: str
    sha256: str
    rows: int | None
    conditions: dict[str, Condition]
    group: str = ""
    read: Account | None = None


class Request(Struct):
    backends: list[str]
    seed: int
    chains: int
    ess: int | None
    budget: int | float | None
    sweep: bool
    energy: Energy = None
    frequentist: bool = False
    grid: dict[str, list[str]] = {}  # further priors to try
    after: str | None = None  # where the earlier fit is stored; empty if it was only in Python
    study: str | None = None  # the file that stated the fit
    settings: dict[str, Any] = {}
    priors: dict[str, str] = {}
    pool: list[str] = []
    shared: list[str] = []
    by: str = ""
    reference: str = ""
    data: list[str] = []
    batch: str = ""  # the folder of the batch that it is a sample of
    sample: str = ""
    rough: bool = False  # it is sampled and checked only as closely as a batch's row needs


class Summary(Facts):
    format: int
    verdict: Verdict
    findings: list[Note]
    parameters: dict[str, Parameter]
    shared: Shared
    tables: list[Table]
    model: Model
    experiments: dict[str, Experiment]
    simulated: bool
    request: Request
    versions: dict[str, str]
    sections: dict[str, StoredSection] = {}

    @property
    def chief(self) -> list[str]:
        """The names in the paper's table, if the model's family chose them."""
        names = (name for row in self.headline for name in row.quantities)
        return list(dict.fromkeys(names)) if self.model.headline else []

    @property
    def as_written(self) -> Refit | None:
        """The fit with no artefact, if any was allowed for and that fit is sound."""
        return next((each for each in self.refits if each.is_as_written and each.sound), None)

    @property
    def models(self) -> list[str]:
        """Those that were fitted, but for the controls'."""
        own = (each.model for each in self.experiments.values() if not each.control)
        return list(dict.fromkeys([self.model.name, *own]))


class StoredFit(NamedTuple):
    summary: Summary
    tree: xr.DataTree

    def warnings(self, name: str) -> list[Note]:
        """To be repeated wherever this fit is built on."""
        return [
            Note("warn", f.check, f"{name}: {f.message}", f.remedies)
            for f in self.summary.findings
            if f.level == "warn"
        ]
