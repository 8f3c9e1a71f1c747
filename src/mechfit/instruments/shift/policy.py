"""Every threshold for a well of a thermal shift assay, with its reason."""

# Of the readings

FINEST = 0.5  # K; closer readings are averaged, since the sharpest transition is four times as wide
POINTS = 40  # that are fitted: every reading across a transition, and one for every few degrees elsewhere
FEWEST_READINGS = 12  # fewer cannot show two baselines and a transition
LEAST_RANGE = 10.0  # K, likewise
LIQUID = (-30.0, 150.0)  # °C; a temperature beyond is in another unit
CLIPPED = 3  # readings in a row at the very same top, which noise alone does not give
JUMP = 8.0  # times the noise of a difference; instruments that smooth understate that by two or three
CHANCE = 2.0  # the same, for the rises beside a jump
LEAST_JUMP = 0.04  # of the curve's range; the ripples allow for a smaller one
LONGEST_SPIKE = 3  # readings; a longer one is taken as two jumps
ABRUPT = 0.12  # the next rise over a jump. A transition of 400 kcal/mol has 0.13 at the coarsest step below.
COARSEST_FOR_A_JUMP = 2.0  # K between readings; with more, a true transition may fall between two
RATIOS = (0.2, 3.0)  # tryptophan's 350 nm over its 330 nm lies well within these
MOST_RATIO_CHANGE = 2.2  # and changes by less than this factor, whereas a normalised dye starts near zero

# Of the derivative

SMOOTHINGS = (0.75, 1.1, 1.6, 2.4)  # K; the standard deviations of the windows that are tried in turn
SMOOTH_ENOUGH = 40.0  # a peak's height over the derivative's noise, which then no longer splits it
CLEAR_PEAK = 25.0  # the same; the smoothed noise of an empty well reaches about twenty
SECOND_PEAK = 8.0  # the same, for a lesser peak beside a clear one. The fit then says whether it is real.
SECOND_AREA = 0.18  # of the larger peak's; the baseline takes up a smaller one
SECOND_PROMINENCE = 0.15  # of the larger peak's height; one that stands out less is only its shoulder
PLAIN = 20.0  # the area of a peak over the noise, from which its transition is beyond doubt
PLAIN_PROMINENCE = 0.7  # of its height, so that the slope is back near its usual one on both sides
LEAST_WINDOW = 6.0  # K to either side of a peak, within which Tm may lie
BEYOND_THE_END = 15.0  # K; a transition further out would not have begun to show

# Of the baseline

BEND = 0.0015  # of the range, for each K^1.5: the usual change in slope, as in fading by 2% a degree
BEND_DOUBT = 0.8  # so that it may be five times less or more
DIMMEST_BEND = 0.3  # a dye's baseline bends with its brightness, and at its lowest by this share
FIRST_SLOPE = 0.05  # of the range for each K; only a high start, which has its own term, is steeper
TURN = 0.6  # of the change in slope across a transition; the doubt in where that is made
LEAST_TURN = 0.01  # of a transition's height for each K, by which two baselines' slopes usually differ
SHAPE_ERROR = 0.04  # of its height; an irreversible transition differs by about this from a two-state one
MEMORY = 2.5  # K, over which instruments smooth their readings

# Of Tm against the signal's midpoint

ONSET = 0.8  # the doubt in the lead that fading gives, over that lead; fading that begins late makes a lag
MOST_FADING = 0.15  # for each K; a larger estimate comes from a peak that is only noise
SKEW_BY_FADING = 0.5  # of the share that fades over a peak's width; two-state curves give 0.4 to 0.6
USUAL_SKEW = 0.08  # of a peak; an irreversible transition has 0.2, and one with a shoulder more
LOPSIDED = 3.0  # widths of doubt for each unit of skew, which puts Tm within one width if it is irreversible

# Of the call

LEAST_HEIGHT = 4.0  # times the readings' scatter; noise that an instrument has smoothed gives three
LEAST_OF_A_DYE = 0.05  # of the signal; the optics of an empty well drift by a few per cent
LEAST_OF_A_PROTEIN = 0.005  # of its own fluorescence, whose ratio is read to a tenth of this
SURE = 0.95  # the probability of a transition from which its Tm is given
PLACED = 0.15  # of its window, for the standard deviation of Tm; its prior alone gives twice that
EMPTY = 0.03  # a well's range, over that of its plate's brighter wells; dye alone often gives more
BRIGHTER = 0.9  # the quantile that stands for those, which holds on a plate that is mostly unused
FEWEST_ON_A_PLATE = 4  # wells, for there to be such a thing
UNFINISHED = 0.2  # the share that unfolds beyond an end of the ramp, from which Tm is only bounded
BROAD = 55.0  # kcal/mol; few single domains unfold so gradually
VAGUE = 6.0  # K, for Tm's interval; it then tells no usual shift apart

# Between wells

SCATTER = 0.25  # K; the makers of qPCR blocks promise a uniformity of about twice this
WORTH_OF_THE_SCATTER = 2  # wells, so that a few replicates outweigh that figure
SHARED = 0.75  # of a usual well's variance, which is of the melt's shape and so cancels in ΔTm
STRAY = 6.0  # times the scatter; a replicate so far from the others was mispipetted or mislabelled
FEWEST_FOR_A_STRAY = 4  # replicates; fewer cannot say which is wrong
DISCORDANT = 2.0  # K between replicates, which is the usual threshold for a hit
SHIFTED = 0.975  # the probability of a shift's sign, from which it is called

# Of a ligand's series

FEWEST_IN_A_SERIES = 3  # concentrations above zero, which show both where Tm begins to rise and how fast
BELOW = 1e7  # times below the lowest concentration, where Kd's prior ends; that is a shift of some 30 °C
ABOVE = 100  # times above the highest; nothing would show of a weaker ligand
USUAL_ENTHALPY = 120.0  # kcal/mol, of unfolding, if the wells' fits give none
# Of the ΔH that governs the shift, about that from the steepness. Irreversibility, ΔCp and the enthalpy of
# binding each change it by a tenth or two.
ENTHALPY_DOUBT = 0.3
NEARLY_AS_WELL = 0.1  # a likelihood over the best one, as at the end of a 97% interval
MISFIT = 0.6  # K; wells scatter by less, so the curve is wrong
