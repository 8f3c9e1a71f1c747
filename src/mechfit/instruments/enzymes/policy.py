"""Every threshold for an enzyme assay, with its reason."""

BINS = 16  # of a dense progress curve, which bends only once
FEWEST_BINS = 10  # on a plate of many wells
MANY_WELLS = 24
SAME_TEMPERATURE = 1.0  # K; a plate reader holds no better, and a usual rate moves by 7% over it
SAME_ENZYME = 1e-9  # uM, which only allows for rounding
TIGHT = (
    10.0  # a Ki within so many times the enzyme's concentration is biased by 5% or more, if that is ignored
)
NANOMOLAR = 0.1  # uM; a Ki below this may be near the concentration of a usual assay's enzyme
UNCALIBRATED = 2.0  # the ratio of the ends of Vmax's interval, beyond which standards would help
FAINT_STANDARD = 0.05  # of the top one; below it, the reader's own noise exceeds that of pipetting
MISFIT = 0.03  # of the tallest curve; a reader drifts by less
MOST_PIPETTING = 0.12  # of a well's substrate or enzyme; pipetting a microlitre errs by half that
