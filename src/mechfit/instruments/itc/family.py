"""The family of calorimetric titrations."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from mechfit.data.family import Bench, Family
from mechfit.data.record import Record
from mechfit.data.roles import Meaning, Role, Roles
from mechfit.data.sketch import Sketch
from mechfit.errors import InputError
from mechfit.instruments.itc import dilution, figures, findings, planning, policy, sketches
from mechfit.instruments.itc.formats import raw
from mechfit.instruments.itc.intake import TitrationIntake
from mechfit.remedies import Remedy, Setting

if TYPE_CHECKING:
    from mechfit.instruments.itc.titration import Titration


class Calorimetry(Family["Titration"]):
    intake = TitrationIntake()
    checks = findings.CHECKS
    panels = figures.titration, figures.baseline, figures.least_squares
    headline = Role.AFFINITY, Role.FREE_ENERGY, Role.ENTHALPY, Role.ENTROPY, Role.STOICHIOMETRY
    design_settings = ("shots",)
    usual_names: ClassVar = {
        "sigma": Role.NOISE,
        "cell": Meaning(Role.CONCENTRATION, "cell"),
        "competitor": Meaning(Role.CONCENTRATION, "competitor"),
    }

    def beside(self, record: "Titration", others: Sequence[Record]) -> "Titration":
        """A heat of dilution depends on the titrant's concentration, the temperature and the buffer."""
        if not record.blank and dilution.explains(record):
            return dataclasses.replace(record, is_featureless=True)
        runs = [record, *(each for each in others if isinstance(each, type(record)))]
        sharing = [each for each in runs if record.blank and each.blank == record.blank]
        if len(sharing) < 2:
            return record
        syringes = [0.0 if each.syringe is None else float(each.syringe) for each in sharing]
        buffers = {None if each.ionization is None else float(each.ionization) for each in sharing}
        alike = (
            max(syringes) <= policy.SAME_TITRANT * min(syringes)
            and np.ptp([each.temperature for each in sharing]) <= policy.SAME_DILUTION_WITHIN
            and len(buffers) == 1
        )
        return record if alike else dataclasses.replace(record, blank_is_loose=True)

    def padded(self, record: "Titration", rows: int) -> "Titration":
        return record.lengthened(rows)

    def less(self, record: "Titration", control: "Titration") -> "Titration | None":
        if record.blank_shape != "shots":
            return None
        shots = len(record.volume)
        if len(control.volume) < shots or not np.allclose(control.volume[:shots], record.volume, rtol=0.01):
            raise InputError(
                "The blank's shots differ from the titration's in number or volume, so they cannot be "
                "subtracted one by one.",
                Remedy.of("To fit a curve through the blank instead", Setting("blank_shape", "curved")),
            )
        errors = [run.heat_error[:shots] for run in (record, control) if run.heat_error is not None]
        return dataclasses.replace(
            record,
            heat=record.heat - control.heat[:shots],
            heat_error=sum(each**2 for each in errors) ** 0.5 if errors else None,
            unmeasured=~(record.used & control.used[:shots]),
        )

    def unpaired(self, record: "Titration") -> "Titration":
        return dataclasses.replace(
            record, blank_shape="straight", blank_is_loose=False, is_featureless=False, held_baseline=None
        )

    def remedy(
        self, record: "Titration", check: str, observation: str, points: Sequence[int]
    ) -> dict[str, str]:
        if check == "outlier":
            return {"leave_out": ",".join(map(str, sorted({*record.leave_out, *points})))}
        if check == "growing_noise" and record.noise != "proportional":
            return {"noise": "proportional"}
        if check == "residuals" and observation == "blank_heat" and record.blank_shape == "straight":
            return {"blank_shape": "curved"}
        return {}

    def sketches(self, record: "Titration", settings: Mapping[str, str]) -> list[Sketch]:
        found = [sketches.heats(record)]
        if record.thermogram:
            found.append(sketches.thermogram(record.thermogram, settings))
        return found

    def designed(self, record: "Titration", settings: Mapping[str, object]) -> "Titration":
        if "shots" not in settings:
            return super().designed(record, settings)
        volume = raw.volumes(str(settings["shots"]))
        errors = None if record.heat_error is None else np.full(len(volume), np.median(record.heat_error))
        shots = {"volume": volume, "heat": np.ones(len(volume)), "heat_error": errors}
        return record.build(vars(record) | shots | {"leave_out": (), "unmeasured": None, "thermogram": None})

    def protocols(
        self, record: "Titration", known: Mapping[str, np.ndarray], roles: Roles
    ) -> list[dict[str, str]]:
        constants = [float(np.median(known[name])) for name in roles.named(Role.AFFINITY)]
        stoichiometries = [float(np.median(known[name])) for name in roles.named(Role.STOICHIOMETRY)]
        if not constants:
            return []
        return planning.protocols(record, Kd=max(constants), N=stoichiometries[0] if stoichiometries else 1.0)

    def bench(self, record: "Titration", settings: Mapping[str, object]) -> Bench | None:
        return planning.bench(record, settings)
