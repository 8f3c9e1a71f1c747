"""The families of a probe's titration, of its displacement, and of a host's shifts or spectra."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from mechfit.data.record import BindingRecord, Record
from mechfit.data.roles import Meaning, Role
from mechfit.errors import InputError
from mechfit.instruments.common.family import SeriesFamily
from mechfit.instruments.titrations import figures, findings
from mechfit.instruments.titrations.findings import COMPETITOR, PROBE
from mechfit.instruments.titrations.intake import PolarisedIntake, SpectraIntake
from mechfit.remedies import Drop, Remedy

if TYPE_CHECKING:
    from mechfit.instruments.titrations.anisotropy import Displacement, ProbeTitration
    from mechfit.instruments.titrations.spectra import Spectra


class ProbeFamily(SeriesFamily["ProbeTitration"]):
    intake = PolarisedIntake("ligand", "protein|receptor")
    series = "ligand"
    checks = findings.OF_A_PROBE
    panels = (figures.anisotropy,)
    headline = Role.AFFINITY, Role.FREE_ENERGY
    usual_reaction = PROBE
    usual_names: ClassVar = {
        "Kd": Role.AFFINITY,
        "dG": Role.FREE_ENERGY,
        "probe_fitted": Meaning(Role.CONCENTRATION, PROBE),
    }

    def consumed(self, record: "ProbeTitration") -> float:
        return 0.0 if record.probe is None else float(record.probe)


class DisplacementFamily(SeriesFamily["Displacement"]):
    intake = PolarisedIntake("competitor", "inhibitor|compound|ligand")
    series = "competitor"
    checks = findings.OF_A_DISPLACEMENT
    panels = (figures.anisotropy,)
    headline = Meaning(Role.AFFINITY, COMPETITOR), Role.MIDPOINT, Role.AFFINITY
    spans = Role.MIDPOINT
    reactions: ClassVar = {PROBE: "", COMPETITOR: "_competitor"}
    usual_names: ClassVar = {
        "Ki": Meaning(Role.AFFINITY, COMPETITOR),
        "IC50": Meaning(Role.MIDPOINT, COMPETITOR),
        "Kd_probe": Meaning(Role.AFFINITY, PROBE),
    }

    def beside(self, record: "Displacement", others: Sequence[Record]) -> "Displacement":
        measured = any(isinstance(each, BindingRecord) and each.reaction == PROBE for each in others)
        if measured and record.probe_Kd is not None:
            raise InputError(
                "Another experiment measures the probe's binding, but probe_Kd would take its place.",
                Remedy.of("To use that experiment", Drop("probe_Kd")),
            )
        return record


class HostFamily(SeriesFamily["Spectra"]):
    intake = SpectraIntake()
    series = "guest"
    checks = findings.OF_A_HOST
    panels = figures.signals, figures.spectra
    headline = Role.AFFINITY, Role.FREE_ENERGY
    usual_names: ClassVar = {"Kd": Role.AFFINITY, "dG": Role.FREE_ENERGY}

    def consumed(self, record: "Spectra") -> float:
        return float(np.max(record.host))
