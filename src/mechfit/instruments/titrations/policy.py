"""Every threshold for an optical or NMR titration, with its reason."""

MOST_ANISOTROPY = 1.0  # beyond it, a column is in thousandths; no anisotropy or polarization can exceed it
TITRATION_REGIME = 10.0  # the probe over Kd. The curve's corner is then all that shows Kd.
COMPONENTS = 3  # of a spectrum that are fitted: enough for the host, the guest and two complexes
