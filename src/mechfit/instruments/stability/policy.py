"""Every threshold for an unfolding curve, with its reason."""

# Of a dense melt. Many curves get the fewer, which still puts four in a transition.
BINS = 64
FEWEST_BINS = 32
MANY_CURVES = 8
# Fluorescence that fades by 1% a degree bends by about this share of its level over a melt. The prior is
# narrow, or a long, straight baseline would vouch for a short one whose bend cannot be seen.
BEND = 0.3
BEND_DOUBT = 0.4
BASELINE = 0.05  # the share of the other state that may remain at a curve's end, for its baseline to show
UNSEEN = 0.5  # of the range, for the midpoint's interval, and of the protein, for what unfolds in the range
UNDETERMINED = 3.0  # the ratio of the ends of ΔG's interval, which then spans most proteins' stabilities
MISFIT = 0.03  # of a curve's height; an instrument drifts by a per cent or two during a melt
USUAL_WAVELENGTH = 222  # nm, where a helix has its minimum
MOST_DENATURANT = 12  # M; urea dissolves to about 10
HIGHEST_DENATURANT = (2, 3, 4, 6, 8)  # M, for the tops of series; urea and guanidinium both dissolve so far
