"""Every threshold for a standard curve, and every prior that is used after the fit, with its reason."""

FEWEST_LEVELS = 3  # of the standards, with the zero; two would show nothing of the curve's shape

# The curve is worked out at so many concentrations, from below the least standard to above the greatest by
# this factor. A straight line between neighbours then errs by under 0.2%.
GRID = 121
BEYOND = 8.0

# The limits of quantification, and the acceptance of controls, as ICH M10 has them for ligand-binding assays.
PRECISION = 0.25  # relative standard error at the limits
RECOVERY = (0.8, 1.2)
MAY_FAIL = 1 / 3  # of the controls
# An assay that is nowhere so precise is still read where it is within this factor of its best, up to a
# relative error beyond which an interval spans a decade.
NEAR_THE_BEST = 1.5
HOPELESS = 0.6

# A bubble or a missed addition spoils about one well in fifty. It then misses by about this share of its
# signal, and by at least so many times the noise.
FAILED_WELL = 0.02
WILD_SHARE = 0.3
WILD_NOISES = 8

# Serum or lysate is often harder to pipette than a standard, and a few standards tell their own noise only
# roughly. So the samples' noise is the standards' times a factor, whose logarithm has about this spread.
NOISE_FACTOR = 0.25

# Each pair is a relative standard deviation and its prior probability.
# Diluting a sample errs by too little to matter on most days, and by 3 to 10% on others.
DILUTION_ERRORS = ((0.0, 0.8), (0.02, 0.1), (0.04, 0.06), (0.08, 0.03), (0.16, 0.01))
# A matrix that interferes, or a hook, sets one sample's dilutions apart.
NONPARALLEL = ((0.0, 0.94), (0.12, 0.02), (0.35, 0.02), (1.5, 0.02))
# Samples read unlike the standards if their matrix differs, or the top standard was made up inexactly.
RECOVERY_ERRORS = ((0.03, 0.03), (0.06, 0.025), (0.1, 0.015), (0.2, 0.008), (0.5, 0.002))
# Or the colour develops or fades while the plate is filled. This error is a share of the whole signal.
DRIFTS = ((0.025, 0.02), (0.05, 0.015), (0.1, 0.005))
SHARED = (0.2, 0.9)  # of that variance is common to all the samples; either is as likely
# One control in thirty is itself made up wrongly, by about this relative amount.
WRONG_CONTROL = 0.03
WRONG_BY = 0.5

SURE = 0.9  # the probability from which a fault of one sample is named
CONTRADICTS = 1.3  # a bound and an interval of one sample, which lie further apart than this factor
FAR_APART = 3  # the ends of an interval that spans two wells at odds; its median is then arbitrary
