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
TREND = 3.3  # standard errors, which chance passes once in 2,000 times
FEWEST_FOR_A_TREND = 12  # points
SURPRISING = 0.002  # a predictive p-value, on either side
LEAST_SIMULATIONS = 400  # a value from the priors then lies beyond them all once in 200 times
UNFORESEEN = 0.1  # of the points, which chance alone then all but never gives
DISCORDANT = 0.005  # the chance that experiments which share a parameter seem to differ in any
BY_A_SUBSET = 3.0  # standard errors of a quantity's move when data are dropped; chance gives that once in 370
WEAK_SUBSET = 4.0  # times as wide; a move of three whole intervals would then still pass for chance
