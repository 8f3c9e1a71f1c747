"""Every threshold of the findings on a titration, with its reason. Energies are in kcal/mol."""

# Binding against dilution alone

BINDS = 3.0  # ln of the Bayes factor: odds of 20 to 1
ENTHALPY = 10.0  # the standard deviation of an enthalpy of binding, for that comparison
# By how much heats of dilution wander within a run: in ucal for each uL of a shot, from mixing and the
# baseline, and in kcal/mol of titrant. Blanks of salts and small ligands wander by up to about so much.
WANDERS_BY_VOLUME = 0.03
WANDERS_BY_AMOUNT = 0.05
WANDERING = {1 / 3: 0.45, 1: 0.5, 3: 0.05}  # times that, each with its probability
LEAST_ENTHALPIES = (3.0, 10.0)  # a non-binder's bound must assume one; the first that gives a bound is used

# The shape of the curve

UNSATURATED = 0.25  # the last shot's heat of binding, over the largest
FAR_FROM_SATURATED = 0.5
RESTS_ON_BACKGROUND = 1.5  # times narrower an interval would be, were the heat of dilution known
LOW_C = 5  # this and the next two are the usual window of Wiseman et al. (1989)
ENOUGH_C = 10
HIGH_C = 1000
UNDETERMINED = 5.0  # the ratio of the ends of Kd's interval, which is about 1 kcal/mol in dG

# Conflicts

N_CONFLICTS = 0.005  # of N's prior, on each side; dH is then biased by more than its interval's half-width
N_WRONG = 0.5  # the probability of a wrong N; at the usual errors it is reached about where N conflicts so
N_NEAR = 1.1  # times the stated N; so much is a good preparation, even if its concentrations are called exact
MISMATCH = 2.0  # standard errors, by which the titration must contradict its blank
USUAL_MISMATCH = 0.8  # of its prior; a blank lacks the macromolecule, so a mismatch within that is no fault
# Runs can match one blank only if their syringes differ by less than a concentration's usual error, and their
# temperatures by less than so many kelvin.
SAME_TITRANT = 1.1
SAME_DILUTION_WITHIN = 1.0

# Planning

CELLS = (2, 5, 10, 20, 50, 100, 200, 500)  # uM: from the faintest heats that show to the usual solubility
SHOTS = (12, 24)  # fewer have less noise for their heat, and more show a faulty one
FIRST_SHOT = 0.002  # of the cell's volume; it is discarded
LEAST_RATIO = 2.0  # at the last shot; a tight binder needs some shots past saturation to show the dilution
MOST_RATIO = 30.0  # beyond it the syringe's concentration is rarely in reach
OVERFILL = 1.4  # the volume that it takes to load a cell or a syringe, over the volume that is used
