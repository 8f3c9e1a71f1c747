"""Every threshold for a sensorgram, with its reason."""

# Averaging. Bins grow as the square of their number, so each holds a small part of any exponential.
BINS = 16  # in a phase
FEWEST_BINS = 6  # in each of many
BASELINE = 30.0  # seconds before the first injection that are fitted
BASELINE_BINS = 2
ZEROED_OVER = 5.0  # seconds before the first injection
SETTLING = 2.0  # seconds beside a switch, which hold its spikes
SETTLING_SHARE = 0.02  # of the shortest injection, which is the most that is left out for that
MOST_INJECTIONS = 12

# A loss early in the dissociation: its time over the whole, and its size over the wander. Of several that
# were tried on four measured sets, these had the best evidence on the whole.
EARLY = 0.05
EARLY_LOSS = 2.0
SETTLES = 2.0  # so a drift may bow by half of its size, as one that soon dies away does

# Findings
BINDS = 0.2  # of the fitted height, which its interval must stay above; unlike tips can put it near a half
LEAST_DECAY = 0.05  # of the response. Less is as easily a drift, which is the field's "5% rule".
STRAIGHT = 0.05  # of the sites; errors of dilution and of capacity bend a series by as much
BENDS = 0.5  # of the sites; a curve that fills fewer is nearly straight
MISFIT = 0.02  # of a curve's height; good one-to-one data stray by less
LARGE_DRIFT = 0.03  # likewise; a referenced curve drifts by a per cent or two
TOO_HIGH = 100  # the least concentration over Kd, beyond which no curve shows the approach to equilibrium

STRETCHES = (0.3, 10)  # the least and the most by which a planned run's times are multiplied
WORTH_STRETCHING = 2  # a smaller factor hardly changes an interval
