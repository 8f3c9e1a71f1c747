"""What goes wrong in a dose-response experiment, beyond what does in any series of dilutions."""

from jax import Array

from mechfit.instruments.dose_response import policy
from mechfit.language.continuous import LogNormal, Normal
from mechfit.language.recorder import Recorder


def high_doses(m: Recorder) -> Array:
    """What the highest dose adds by another route, as a share of the effect that the curve has reached."""
    # Toxicity and quenching add to the effect, and precipitation or fluorescence take from it. Each is met in
    # a few per cent of a library.
    return m.artefact(
        "high_doses",
        Normal(0, 0.35),
        probability=0.1,
        label="A second effect of high doses",
        about="the compound or its solvent is toxic, precipitates or disturbs the signal at the top of the "
        "series",
        size="its effect at the highest dose, as a share of the curve's own",
        control="Repeat the series without the target or the cells, and look for a precipitate.",
    )


def gradient(m: Recorder) -> Array:
    """As a share of the signal, from one side of the plate to the other."""
    return m.artefact(
        "gradient",
        Normal(0, policy.PATTERN_SIZE),
        probability=policy.PATTERN,
        label="A gradient along the series",
        about="the signal drifts from well to well, as when cells settle or a reaction goes on during a read",
        size="its change across the plate, as a share of the signal",
        control="Put vehicle wells at both ends of each series.",
    )


def edge(m: Recorder) -> Array:
    """As a share of the signal, in the wells of the rim."""
    return m.artefact(
        "edge",
        Normal(0, policy.PATTERN_SIZE),
        probability=policy.PATTERN,
        label="An edge effect",
        about="the outer wells read differently, as when they evaporate or cool",
        size="their difference, as a share of the signal",
        control="Put vehicle wells both on the rim and inside it, or leave the rim unused.",
    )


def run_potency(m: Recorder) -> Array:
    """The standard deviation of pIC50 between runs."""
    # The minimum significant ratio of a sound assay is 2 to 3, which is 0.11 to 0.17 here.
    return m.artefact(
        "run_potency",
        LogNormal(0.12, 0.8),
        probability=0.9,
        label="Runs that differ in potency",
        about="each plate, day or experiment has an IC50 of its own",
        size="standard deviation of pIC50 between runs",
        control="Include a reference compound in every run.",
    )


def run_plateaus(m: Recorder) -> Array:
    """The standard deviation of each plateau between runs, as a share of the window."""
    # Every run is set against its own controls, which err by a few per cent.
    return m.artefact(
        "run_plateaus",
        LogNormal(0.04, 0.8),
        probability=0.7,
        label="Runs that differ in their plateaus",
        about="each plate, day or experiment has a top and a bottom of its own",
        size="their standard deviation between runs, as a share of the window",
        control="Give each plate more control wells.",
    )
