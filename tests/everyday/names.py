"""How the screens' simulations speak to mechfit: models, headings, roles, settings and quantities.

Nothing here says how an experiment is simulated, so whoever sets a model's priors may read and change it.
A setting belongs here only if a user would have to state it for every such experiment.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Batch:
    """A plate is fitted by `mechfit.batch`, and judged by the cells of `quantity` in its table.csv."""

    model: str
    quantity: str
    by: str | None = None
    row: str = "{sample}"  # what the table's `column` holds
    column: str = "name"
    settings: dict = field(default_factory=dict)


# The headings of a layout
WELL = "well"
SAMPLE = "sample"
ROLE = "role"

# Dose-response. The IC50 is the relative one, in µM, for rising curves too.
DOSE_MODEL = "dose_response"
DOSE = "dose (uM)"
RESPONSE = "response"
DOSE_SETTINGS = {}
IC50 = "IC50"
VEHICLE = "vehicle"
BLANK = "blank"
FULL_EFFECT = "positive control"
DOSE_PLATE = Batch(DOSE_MODEL, IC50, by=SAMPLE)
CALL = "call"
ACTIVE = "active"
INACTIVE = "inactive"

# Thermal shift. Tm is the midpoint of the largest transition, in °C.
MELT_MODEL = "thermal_shift"
TEMPERATURE = "temperature (degC)"
FLUORESCENCE = "signal"
RATIO = "ratio 350/330"
DYE_SETTINGS = {}
NANODSF_SETTINGS = {}
TM = "Tm"
NO_LIGAND = "control"  # the role of wells with protein and solvent
NO_PROTEIN = "empty"  # the role of wells with only dye and buffer
MELT_PLATE = Batch(MELT_MODEL, "ΔTm", column=SAMPLE)

# Standard curves. The quantity is the undiluted sample's concentration, in the unit of the standards.
STANDARD = "standard"  # in the column of samples; the blank is the standard of concentration 0
ELISA_CONCENTRATION = "concentration (pg/mL)"  # empty for an unknown
BRADFORD_CONCENTRATION = "concentration (ug/mL)"
SIGNAL = "signal"
DILUTION = "dilution"  # 10 for a sample diluted tenfold, and 1 for a standard
ELISA = Batch("standard_curve", "concentration")
BRADFORD = Batch("standard_curve", "concentration")
