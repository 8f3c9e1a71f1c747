"""Every threshold for a dose-response curve, with its reason.

The window is the way from no effect to a full one, such as from 100% of the control to 0%.
"""

# The calls

LEAST_EFFECT = 20  # per cent of the window; screens usually draw this line at 20 to 30%
NOISES = 3.0  # the effect that a screen asks of a signal whose window is unknown, in standard deviations
SURE = 0.95  # the probability of an effect whose midpoint was tested, from which its potency is given
MOST_OF_THE_WAY = 0.7  # of its whole effect, that the doses must show; a curve is then plainly bending over
KNOWN_PLATEAU = 0.2  # the width of its interval, over the effect; it then moves the midpoint very little

# The priors

BELOW_THE_DOSES = 10.0  # a series is laid out so that its lowest dose does little
ABOVE_THE_DOSES = 100.0  # but its highest is set by solubility; from so far off, no effect could be seen
USUAL_HILL = 1.4  # single sites give 1, and cells are usually steeper
HILL_DOUBT = 0.7  # of its logarithm, so that 19 in 20 lie between 0.35 and 5.5
USUAL_NOISE = 0.04  # of the window, which gives the Z′ of a good assay, 0.75
NOISE_DOUBT = 1.1  # of its logarithm
# How far a sample's own plateau of no effect usually lies from the control, as a share of the window. Its
# wells are elsewhere on the plate, and were pipetted in another step.
OFF_THE_CONTROL = 0.08
TAILS = 4  # degrees of freedom of that prior, since one sample in ten lies much further off
BEYOND_FULL = 0.1  # of the window, by which a compound may outdo the control for a full effect
BEHIND_THE_START = 0.5  # of the window, by which the other plateau may lie on the wrong side
UNKNOWN_REACH = 3.0  # times the change that is seen, where nothing says where a full effect lies

# The scale of a table that has no controls

LOWEST_DOSES = 0.15  # of a file's readings, which show where no effect lies
NEAR_THE_CONTROL = (0.7, 1.4)  # where the lowest doses lie, if the responses are relative to a control
NEAR_ZERO = 0.15  # where they lie, if the responses are shares of a full effect
NEAR_FULL = (0.8, 1.3)  # and where the largest then lie, in a screen that has any hit
MOSTLY = 2 / 3  # of the lowest doses; the others may be those of potent compounds
FEWEST_IN_A_SCREEN = 5  # samples; fewer could end near 1 or 100 by chance
OFF_THE_SCALE = 5.0  # windows; a sample whose readings lie so far out is not on its file's scale
SMALLEST_WINDOW = 0.5  # of a raw signal's level; no assay works with less, and a drift would pass for a hit
TIED = 0.25  # of the readings; if so many are equal they were clipped or rounded, and show no noise
ROUNDING = 0.02  # of the window: the least noise that is then assumed

# Replicates

RUNS_DIFFER = 2.5  # standard errors, by which numbered replicates show themselves to be separate runs
UNLIKE_RUNS = 2.0  # the standard deviation of their potencies, as a factor; a sound assay has 1.3 to 1.5

# Plates

FEWEST_CONTROLS = 3  # wells, for a standard deviation
USUAL_WELL_NOISE = 0.05  # of the window, which is assumed of a control that has fewer
FAILED_CONTROL = 4.0  # robust standard deviations from the other wells of its kind
USABLE_Z = 0.0  # below this Z′ the two controls overlap (Zhang et al., 1999)
CLEAR_WINDOW = 5.0  # standard errors between two controls, without which they set no scale
ALIKE = 0.3  # of the signal; untreated wells and those with the solvent may differ by so much
LEAST_CONTROL_ERROR = 0.05  # per cent; no reader is steadier, and a prior needs some width
PATTERN = 0.1  # the chance of each gradient or edge effect, before the controls are seen
PATTERN_SIZE = 0.1  # of the signal: from one side of the plate to the other, or from its middle to its rim
FOUND = 0.95  # the probability from which one is reported
