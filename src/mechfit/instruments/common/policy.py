"""Every threshold that several families' findings share, with its reason."""

AT_THE_EDGE = 0.02  # the outer share of a prior
REACHES_THE_EDGE = 0.0015  # the posterior's share there
CLEAR = 4.0  # standard deviations from zero, for a signal whose place and shape were searched for
# Of the sites, at the highest concentration. Below half, no point lies beyond the dissociation constant.
UNSATURATED, FAR_FROM_SATURATED = 0.8, 0.5
CONCENTRATION_ERROR = 5  # per cent; about what a careful absorbance or weighing and a dilution series give
PIPETTING = 0.02  # between two samples of one dilution series
HIGHEST = (2, 5, 10, 30, 100)  # times the dissociation constant: the tops of series that are worth planning
FOLLOWS = 0.9  # the correlation of logarithms by which a quantity runs off along with a bounded one
