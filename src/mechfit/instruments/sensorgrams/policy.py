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

# At steady state
REPORTED = 0.1  # of an injection, at its end, over which the response is averaged
STILL_RISING = (
    0.06  # of a response, gained in the last quarter; an exponential is then over 5% short of its end
)
RISE_THAT_MATTERS = 0.02  # of the greatest response; less is noise or drift
OFFSET = 0.02  # of the greatest response, which is about what referencing leaves
FEWEST_LEVELS = 3  # two unknowns describe the curve
FEWEST_READINGS = 20  # times in a table of sensorgrams
MOST_REPEATS = 6  # of one concentration, in a table of report points that also says when each was taken
OUT_OF_REACH = (
    3  # Kd over the most analyte, from which under a quarter of the sites fill and no bend is trusted
)
UPWARDS = 1.15  # the response over the concentration must grow by this at each step, to be no scatter
