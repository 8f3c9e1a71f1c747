"""The contract between mechfit and a family of instruments, whether built in or from another package."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from mechfit.data.checks import Check, ExperimentFit, PanelMaker
from mechfit.data.intake import Intake
from mechfit.data.panels import Plot
from mechfit.data.roles import Meaning, Role, Roles
from mechfit.data.screening import AgainstControls, Fitted, Ranking, Specimen
from mechfit.data.sketch import Sketch

if TYPE_CHECKING:
    from mechfit.data.record import Record


class Bench(NamedTuple):
    """A protocol as it is carried out: a row for a table, a sentence, and the material that it uses up."""

    row: dict[str, tuple[float, str]]
    words: str
    cost: float


class Family[R: Record]:
    """What every model of one kind of record gets. Subclass it, and override only what you need.

    A record names its family as in `class Sweep(mf.Record, family=Sweeps())`.
    """

    intake: Intake = Intake()
    """What its record wants of a file, and how that becomes its fields."""

    checks: Sequence[Check[R]] = ()
    """They run after each fit, once for each experiment, before the model's own."""

    panels: Sequence[PanelMaker[R]] = ()
    """The figures and tables of the report."""

    headline: Sequence[Role | Meaning] = ()
    """The roles of the quantities that a paper gives, in its order."""

    methods: Sequence[str] = ()
    """Sentences for a paper's methods, without their full stops, such as how the calls are made."""

    ranking: Ranking | None = None
    """By what a batch puts its samples in order. Without one, they stay in the order of their files."""

    against_controls: AgainstControls | None = None
    """What a batch compares with the control samples, if it has any. It then ranks by that comparison."""

    repeated: Sequence[Role] = (Role.NOISE,)
    """The roles of the nuisances that the next experiment will have again, which a design carries over."""

    series = ""
    """The column of the titrant, if there is one. The app plots against it."""

    design_settings: Sequence[str] = ()
    """Those of the intake's settings that `designed` uses. They do not apply to measured data."""

    usual_names: ClassVar[Mapping[str, Role | Meaning]] = {"sigma": Role.NOISE}
    """The role that a quantity of each name gets, if its model declares none for it."""

    reactions: ClassVar[Mapping[str, str]] = {}
    """If an experiment has several binding reactions: each one's name, and how its quantities' names end."""

    usual_reaction = ""
    """The one of those that this family measures, if its experiment names none."""

    gross_errors = False
    """Whether a reading may simply be wrong, as a failed well is. One that no noise explains is left out."""

    def measures_binding(self, record: R) -> bool:
        """Whether this `BindingRecord` holds anything that binds, and so has a reaction to name."""
        return True

    def beside(self, record: R, others: Sequence["Record"]) -> R:
        """The record as it is to be fitted together with `others`. Raise `InputError` if it cannot be."""
        return record

    def padded(self, record: R, rows: int) -> R:
        """With rows added that change nothing, so that it shares a compilation with one of so many rows."""
        return record.padded()

    def less(self, record: R, control: R) -> R | None:
        """With the control's measurements taken off, or None if the control is to be fitted beside it."""
        return None

    def unpaired(self, record: R) -> R:
        """The record as it would be fitted without its control."""
        return record

    def remedy(self, record: R, check: str, observation: str, points: Sequence[int]) -> dict[str, str]:
        """The settings that act on what the check `outlier`, `residuals` or `growing_noise` found."""
        return {}

    def sketches(self, record: R, settings: Mapping[str, str]) -> list[Sketch]:
        """The app's plots of the data, if one of the table's last column against its first would not do."""
        return []

    def thumbnail(self, fit: ExperimentFit[R]) -> Plot | None:
        """A sample's small picture in a batch, if its data with the fit at the same places would not do."""
        return None

    def across_samples(
        self, samples: Sequence[Fitted], rng: np.random.Generator
    ) -> Mapping[str, Sequence[Specimen]]:
        """Further tables of a batch, by title, whose rows rest on several samples, such as a ligand's."""
        return {}

    def designed(self, record: R, settings: Mapping[str, object]) -> R:
        """The experiment that is to be simulated, with its columns as the `design_settings` change them."""
        return record.build(vars(record))

    def protocols(self, record: R, known: Mapping[str, np.ndarray], roles: Roles) -> list[dict[str, str]]:
        """Settings that a design should try, given draws of what is `known` of each quantity."""
        return []

    def bench(self, record: R, settings: Mapping[str, object]) -> Bench | None:
        """What it takes to carry this experiment out."""
        return None
