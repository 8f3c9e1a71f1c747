"""Every threshold for an enzyme assay, with its reason."""

BINS = 16  # of a dense progress curve, which bends only once
TIGHT = (
    10.0  # a Ki within so many times the enzyme's concentration is biased by 5% or more if that is ignored
)
NANOMOLAR = 0.1  # uM; a Ki below this may be near the concentration of a usual assay's enzyme
CONVERTED = 0.3  # of the substrate; with less, inhibition by the product cannot be told from decay
UNCALIBRATED = 2.0  # the ratio of the ends of Vmax's interval, beyond which standards would help
PAST_THE_PEAK = 3.0  # the most substrate over Km; only then can a fall in the rate be seen
FAINT_STANDARD = 0.05  # of the top one; below it, the reader's own noise exceeds that of pipetting
