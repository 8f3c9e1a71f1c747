"""Every threshold for an optical or NMR titration, with its reason."""

MOST_ANISOTROPY = 1.0  # beyond it, a column is in thousandths; no anisotropy or polarization can exceed it
TITRATION_REGIME = 10.0  # the probe over Kd. The curve's corner is then all that shows Kd.
COMPONENTS = 3  # of a spectrum that are fitted: enough for the host, the guest and two complexes
MANY_SIGNALS = 6  # with fewer, the others cannot outvote one
# A stray's misfit, over that which nine in ten of the others stay within. Noise never differs so much between
# signals of one kind.
STRAY = 4.0
LEAST_STRAY = 0.02  # of the largest change in any other signal; a smaller misfit cannot turn the components
MOST_STRAYS = 0.1  # of the signals; more are a second process, which the scheme should have
