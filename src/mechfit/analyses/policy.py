"""Every threshold by which a check of the model becomes a finding, with its reason."""

# What is enough to matter

MOVED = 0.25  # of an interval's width, for its median: one standard deviation
SLIGHT = 0.12  # of the width; about the most that chance gives between two samples
TOO_NARROW = 1.3  # an interval that should be so many times wider holds the truth only 87% of the time
TOO_WIDE = 0.6  # one that could be narrowed so far wastes two thirds of the data
DECISIVE = 3.0  # ln of a Bayes factor: odds of 20 to 1 (Kass and Raftery, 1995)

# What raises a suspicion

FALSE_OUTLIER = 0.05  # the chance of naming any outlier in clean data is below this
MANY_OUTLIERS = 0.15  # of an experiment's points; so many are a signal that the model lacks
FEW_OUTLIERS = 3  # so many can be bad luck in an experiment of any length
FEWEST_FOR_AN_OUTLIER = 7  # points; with fewer, the others say too little of where one should lie
SUSPECT = 5.0  # times the other points' scatter; a point that misses by more is worth a fit without it
MOST_LEVERAGE = 0.9  # a point with more decides the curve by itself, so that its residual shows nothing
SPIKE = 4.0  # likewise, for its jump from its neighbours; at most 1 clean experiment in 20 has either
GROSS = (
    6.0  # standard deviations from a fit to the other points; the heavy tails of real noise seldom get so far
)
FALSE_GROSS_ERROR = 0.002  # the chance of setting any reading of a clean experiment aside is below this
MOST_ROUNDS = 3  # of setting readings aside, as one wild reading can hide the next
MOST_PARETO_K = 0.45  # above a half, weights have no variance and reweighted intervals come out too narrow
TREND = 3.3  # standard errors, which chance passes once in 2,000 times
FEWEST_FOR_A_TREND = 12  # points
SURPRISING = 0.002  # a predictive p-value, on either side
LEAST_SIMULATIONS = 400  # a value from the priors then lies beyond them all once in 200 times
UNFORESEEN = 0.1  # of the points, which chance alone then all but never gives
DISCORDANT = 0.005  # the chance that experiments which share a parameter seem to differ in any
BY_A_SUBSET = 3.0  # standard errors of a quantity's move when data are dropped; chance gives that once in 370
WEAK_SUBSET = 4.0  # times as wide; a move of three whole intervals would then still pass for chance
