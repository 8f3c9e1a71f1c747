"""Every threshold for an unfolding curve, with its reason."""

BINS, FEWEST_BINS = (
    64,
    32,
)  # of a dense melt; many curves get the fewer, which still puts four in a transition
MANY_CURVES = 8
BASELINE = (
    0.05  # the share of the other state that may remain at a curve's end, if its baseline is to be seen
)
UNSEEN = 0.5  # of the range, for the midpoint's interval, and of the protein, for what unfolds in the range
TRIMMED = 0.4  # of the way from each end of the range to the transition, for the check of the window
USUAL_WAVELENGTH = 222  # nm, where a helix has its minimum
MOST_DENATURANT = 12  # M; urea dissolves to about 10
