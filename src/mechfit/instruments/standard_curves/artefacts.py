"""What goes wrong when standards are made up and read. A size is zero if all is well."""

from jax import Array

from mechfit.language.continuous import LogNormal, Normal
from mechfit.language.recorder import Recorder

# These are allowed for when samples are read off the curve. Only the samples can show the last three.
OF_SAMPLES = "outliers", "sample_noise", "sample_dilutions", "recovery"


def asymmetry(m: Recorder) -> Array:
    """The artefact of a logistic curve that is not symmetric. Its size is the logarithm of the exponent."""
    # Five-parameter fits of immunoassays mostly give exponents between a quarter and four.
    return m.artefact(
        "asymmetry",
        Normal(0, 0.9),
        probability=0.3,
        label="An asymmetric curve",
        about="the curve levels off more slowly or more sharply than it sets in",
        size="logarithm of the five-parameter curve's exponent",
        control="Add standards at the upper end.",
    )


def curvature(m: Recorder) -> Array:
    """The artefact of a line that bends. Its size is the logarithm of the first slope over the mean slope."""
    # Colour reactions run short of reagent, and lose a tenth to a half of their slope over the range.
    return m.artefact(
        "curvature",
        Normal(0.15, 0.3),
        probability=0.4,
        label="A line that bends",
        about="the signal is not quite in proportion to the concentration",
        size="logarithm of the first slope over the mean slope",
        control="Fit a curve in place of the line, or leave out the greatest standards.",
    )


def hook(m: Recorder) -> Array:
    # A kit's range is chosen to end before the hook, so it is seldom met, and then takes a tenth or more.
    return m.artefact(
        "hook",
        LogNormal(0.25, 0.8),
        probability=0.05,
        label="A hook",
        about="the signal stalls or falls back at the greatest standards",
        size="signal that is lost at the greatest standard, over what is left",
        control="Leave out the greatest standard, and dilute the samples further.",
    )


def pipetting(m: Recorder) -> Array:
    # Pipetting a few microlitres errs by 2 to 10%.
    return m.artefact(
        "pipetting",
        LogNormal(0.04, 0.6),
        probability=0.25,
        label="Errors that replicates share",
        about="the wells of one standard come from one tube, and share its error",
        size="relative error of a tube",
        control="Make each replicate from a dilution series of its own.",
    )


def dilutions(m: Recorder) -> Array:
    # Poor mixing, or liquid on the outside of a tip, costs a few per cent at each transfer.
    return m.artefact(
        "dilutions",
        LogNormal(0.025, 0.6),
        probability=0.15,
        label="Errors that compound",
        about="each standard passes its error on to all that are made from it",
        size="relative error of one twofold dilution",
        control="Make every standard from the stock.",
    )


def outliers(m: Recorder) -> Array:
    # A bubble or a missed addition spoils a standard's well in one plate of several.
    return m.artefact(
        "outliers",
        LogNormal(0.06, 0.6),
        probability=0.2,
        label="Failed readings",
        about="a few readings are simply wrong, as with a bubble or a missed addition",
        size="odds that a reading fails",
        control="Repeat the standards that lie far from the curve.",
    )


def blank(m: Recorder) -> Array:
    # A well that is called a blank may lack more than the analyte, and then misses by several noises.
    return m.artefact(
        "blank",
        LogNormal(5, 0.8),
        probability=0.08,
        label="A blank that is no zero",
        about="the wells without analyte do not read as the standards lead one to expect",
        size="their error over the noise of one reading",
        control="Add a standard of zero, which is treated just as the others are.",
    )
