"""Every threshold by which a check of the model becomes a finding, with its reason."""

# What is enough to matter

MOVED = 0.25  # of an interval's width, for its median: one standard deviation
SLIGHT = 0.12  # of the width; about the most that chance gives between two samples
TOO_NARROW = 1.3  # an interval that should be so many times wider holds the truth only 87% of the time
TOO_WIDE = 0.6  # one that could be narrowed so far wastes two thirds of the data
DECISIVE = 3.0  # ln of a Bayes factor: odds of 20 to 1 (Kass and Raftery, 1995)
NEARLY_CERTAIN = 0.95  # an artefact's probability; the interval then all but ignores its absence
FEWEST_FOR_AN_INTERVAL = 100  # independent draws, which give its width to about a tenth

# What raises a suspicion

FALSE_OUTLIER = 0.05  # the chance of naming any outlier in clean data is below this
MANY_OUTLIERS = 0.15  # of an experiment's points; so many are a signal that the model lacks
FEW_OUTLIERS = 3  # so many can be bad luck in an experiment of any length
FEWEST_FOR_AN_OUTLIER = 7  # points; with fewer, the others say too little of where one should lie
SUSPECT = 5.0  # times the other points' scatter; a point that misses by more is worth a fit without it
MOST_LEVERAGE = 0.9  # a point with more decides the curve by itself, so that its residual shows nothing
# Likewise for its jump from its neighbours: half the number of points, within this range. In a short series
# even a wild point's jump is small beside the curve's own steps.
SPIKE = (4.0, 8.0)
LEAST_SPIKE = 0.1  # of a trace's height; real traces have smaller ones, which their noise allows for
GROSS = 6.0  # standard deviations from a fit to the others; even heavy-tailed noise seldom gets so far
FALSE_GROSS_ERROR = 0.002  # the chance of setting any reading of a clean experiment aside is below this
MOST_ROUNDS = 3  # of setting readings aside, as one wild reading can hide the next
MOST_PARETO_K = 0.45  # above a half, weights have no variance and reweighted intervals come out too narrow
TREND = 3.3  # standard errors, which chance passes once in 2,000 times
FEWEST_FOR_A_TREND = 12  # points
# The chance of a false alarm of misfit on a short curve, where a stricter test would see nothing. It falls
# with the square of a longer curve's length, because that can afford it and no real noise is ideal.
FALSE_MISFIT = 0.0125
SHORT_CURVE = 8  # different conditions
FEWEST_FOR_A_MISFIT = 5  # points
FEWEST_LEFT = 3  # degrees of freedom; with fewer, chance alone shapes the residuals as a wave too often
TAKEN_UP = 0.5  # the leverage from which a shape is the fit's to choose, and says nothing of misfit
SURPRISING = 0.002  # a predictive p-value, on either side
LEAST_SIMULATIONS = 400  # a value from the priors then lies beyond them all once in 200 times
UNFORESEEN = 0.1  # of the points, which chance alone then all but never gives
DISCORDANT = 0.005  # the chance that experiments which share a parameter seem to differ in any

# What the data measure

TAIL = 0.025  # of the draws, beyond an interval's end
SHOULDER = (0.075, 0.2)  # the draws further in, counted from the same end
CLOSED = 2.2  # nats of misfit from shoulder to tail, where the data end a side by themselves
FALLING = 1.2  # a side is open only if the prior falls by more than this, which is over half of that,
OUTWEIGHS = 2.0  # and by so many times the misfit. It then gives two thirds of the precision
BEYOND_CHANCE = 3.5  # Monte Carlo errors that must part an open side from a closed one; a fit has hundreds
# A side is in doubt if so many errors would carry it across a threshold. Wrongly to close it is the worse.
MAY_BE_OPEN = 2.0
MAY_BE_CLOSED = 1.0
FEWEST_IN_A_TAIL = 10  # distinct draws; the scatter of fewer is not known
STATED = 4.0  # a prior whose 95% range is narrower than this factor states a value that someone has measured
VAGUE = 1e4  # one that is wider than this reaches far beyond what any experiment can tell apart
AT_THE_EDGE = 0.02  # the outer share of such a prior
REACHES_THE_EDGE = 0.0015  # the posterior's share there; the likelihood is then still a tenth of its mean
MOSTLY_RULED_OUT = 0.25  # of a prior; data that leave less have measured something, even if at its ends
LAST_DECADE = 0.25  # of the draws in the one before the 97.5% point; a decade with fewer is only a stray tail
FOLLOWS = 0.9  # the correlation of logarithms by which a quantity runs off along with an open one
GOES_ALONG = 0.5  # the least of it that must be left in the half of the draws that lies on the open side
IN_STEP = 0.999  # that by which one is only another way to write the other, as a free energy is
NEAR_A_LIMIT = 200  # draws, which show how far a follower scatters there
