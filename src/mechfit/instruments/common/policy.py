"""Every threshold that several families' findings share, with its reason."""

CLEAR = 4.0  # standard deviations from zero, for a signal whose place and shape were searched for
# Of the sites, at the highest concentration. Below half, no point lies beyond the dissociation constant.
UNSATURATED = 0.8
FAR_FROM_SATURATED = 0.5
CONCENTRATION_ERROR = 5  # per cent; about what a careful absorbance or weighing and a dilution series give
PIPETTING = 0.02  # between two samples of one dilution series
HIGHEST = (2, 5, 10, 30, 100)  # times the dissociation constant: the tops of series that are worth planning
EXCESS = 2  # times what the sites use up, which is added to those
KNOWN_ENOUGH = 100  # a constant's upper quartile over its lower, beyond which no series can be aimed at it
AROUND = (0.1, 0.3, 1, 3, 10)  # the tops that are tried then, over the present one
