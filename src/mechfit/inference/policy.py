"""Every threshold that steers the default engine or judges a sample, with its reason.

A case that is named here is one of the yardstick's. Heights are log-densities, in nats. Lengths are in free
coordinates, in which a prior is of order one. An efficiency is the effective size of some importance weights,
as a share of their number.
"""

from typing import NamedTuple

# Population Monte Carlo

MOST_LINEAR = 4  # unknowns that are projected out; the regression's code grows with their square
MOST_UNPROJECTED = 7  # the other unknowns; with more, a component has too few points for its shape
FIRST_POPULATION = 2048  # such draws, for each run; with fewer, rare combinations of artefacts are never seen
GROWTH = 0.35  # a later round's draws, over all since the first, so that a hard case takes few fits
POPULATION_ROUND = 1000, 3000  # draws; fewer cost less than the fit that follows, and more teach it no more
EXPLORING = 0.3  # the share of them that come from wider copies, which find the modes beside those known
WIDER = 2.0  # times, are such copies
PATCHES = 3  # narrow components at heavy draws, in each round
NARROWEST_PATCH = 0.1  # of the nearest component; such a draw often lies on a ridge that is far thinner
PATCHED = 0.1, 0.5  # their least and greatest share
REMEMBERED_POINTS = 2.0  # for each that is fitted, after a roulette among the light ones
REMEMBERED_ROUNDS = 3  # whose proposals are kept; each new draw is weighed against them all
ELITE = 30  # the heaviest draws, whose weights are made equal; with more, the mixture narrows too slowly
# Nats from the best of the first elite to the worst. Among several wide priors, a posterior so much smaller
# than they are may have modes that only a search finds, as Lanczos3 has.
THIN = 28.0
# The mixture is fitted to the posterior raised to this power. Its own tails have too few points to learn
# from: at one, three times as many samples fail on their Pareto k.
POPULATION_POWER = 0.72
POPULATION_COMPONENTS = 6  # two or three bent ridges and a plateau; more are fitted to the draws' accidents
DRAWS_FOR_A_COMPONENT = 2500  # more; a posterior that takes long to learn is more intricate
MOST_COMPONENTS = 16  # a draw's cost grows with them
POPULATION_STEPS = 3  # of expectation-maximisation in a round; with two, the weights' tails are heavier
POPULATION_FREEDOM = 7.0  # of a component's Student-t, whose tails reach along such ridges
FITTED_POINTS = 1.8  # for each effective draw that a run is to learn from
FITTED_SHARE = 0.12  # or this share of all its draws, which halves what a curve with wild readings costs
MOST_FITTED = 2000  # a fit then costs as much as its round
LEAST_PROJECTED = 1.1  # the variance of the projected unknowns, whose regression is only nearly right
WORTH_OF_THE_WHOLE = 1.0  # points that the whole mixture's artefacts count as, in one component's fit
WORTH_OF_NO_SHIFT = 20.0  # likewise, against an artefact's shifting the other unknowns
WORTH_OF_A_SHAPE = 4.0  # and for the component's own last variances
NARROWED = 0.2  # times those; they must shrink even where few points lie, for the posterior is narrower still
LEAST_CHANCE = 0.12  # of an artefact's presence or absence, so that every combination is tried now and then
PROBING_CHANCE = 0.2  # the same, in a wider copy
LEARNED = 0.45  # effective draws for each that is wanted; more learning costs more than it saves
HEAVIEST = 4.5  # times the weight of one of those, that a single draw may have
RELEARNED = 1.25  # times as many, if a sample shows that a run must learn on
RELEARNING = 1.0  # what that costs, over all the learning so far
PATIENT_POPULATION = 20_000  # draws; if they have not begun to settle, the posterior is too thin for it
LEAST_POPULATION_EFFICIENCY = 0.003  # likewise, for any further draws
FITS_IN_A_PROPOSAL = 3  # the last ones, each of which fills the others' holes
POPULATION_PROBES = 0.12  # the share of the kept draws that come from wider copies
FROM_THE_PRIORS = 0.05  # and from the priors, which bounds the weight of anything broad that was not learned
POPULATION_EFFICIENCY = 0.35  # a guess, by which the first kept sample is sized
POPULATION_ATTEMPTS = 9  # all of them cost less than the chains
POPULATION_ROWS = 24  # kept from each walker of its chains, which start nearly in equilibrium
POPULATION_STAGES = 5  # of those chains; if they have not mixed by then, a search takes over

# Climbing

DAMPINGS = (1 / 8, 1.0, 8.0)  # times the last, tried in one batch with the undamped step
MOST_DAMPING = 1e20  # a step is then lost in rounding
MOST_STEPS = 600  # Lanczos3 takes some 400 to follow its valley
LONGEST_STEP = 0.6  # longer steps land on the plateaus at a prior's edge
CONVERGED = 1e-3  # of height still to gain, which is a twentieth of a standard deviation
REVIEWED_AFTER = 8  # steps
PATIENCE = 100  # reviews, in which a climb must be able to catch up; at 30, baum_enantiomeric loses most hits
PRIOR_CURVATURE = 0.5  # that of a flat prior at its middle, which Fisher's information lacks
LEAST_CURVATURE = 0.05  # added to a Hessian, so that a flat direction is no wider than the prior
# Unknowns; so many differences cost no more than JAX's gradient, and spare a compilation.
MOST_DIFFERENCES = 12
COST_OF_A_GRADIENT = 4  # evaluations, as is typical of JAX's

# Searching

FIRST_STARTS = 16  # for each run, from the prior. Hops then find false modes' exits ten times as often.
HOPS_FOR_AN_UNKNOWN = 4  # so that each is switched on again a few times
MOST_FIRST_HOPS = 40  # in one batch
HINTS = 6  # starts for a run of a costly refit, from the first fit's draws. As many hops follow.
HOPS_FROM_THE_BEST = 0.4  # and this share of the rest from each next mode
SCREENED = 32  # points looked at for each start among ripples, which costs about as much as its climb
JITTER = 0.3  # of the ends' spread; Silverman's bandwidth for some hundreds of them
SAME_MODE = 4.0  # the squared distance, in standard deviations, within which two ends are one
SAME_HEIGHT = 2.0  # ends on one ridge differ by this much when their climbs stop
NEGLIGIBLE = 16.0  # nats of mass below the largest mode; generous, because Laplace's estimate is rough
IMPORTANT = 0.002  # of the mass; a smaller mode cannot move a 2.5% tail
MOST_MODES = 96  # that get a component
LEFT_OUT = 0.02  # of the mass; the verdict says so if the other modes hold this much
OUTSKIRTS = 10  # nats below the best height, and one more for each unknown
UNSEEN = 0.03  # of starts that lead somewhere new. Of equally wide basins, that share is then missed.
UNSATURATED = 0.1  # if as many still do when the allowance ends, the verdict says so
DOMINANT = 0.25  # unless this share of all starts reached the best height, as on a smooth landscape
HOPELESS = -1e9  # a height with too few digits left to sample by, from misses of some 10,000 deviations
# A run's allowance of evaluations is this work over the cost of one, which is counted in measurements.
SEARCH_WORK = 5e8  # some ten seconds
USUAL_BUDGET = 2.5e7  # for a run; with a larger one the allowance grows in proportion
COST_OF_AN_UNKNOWN = 500 / 6  # the optimiser's overhead, for up to six, so small problems get more starts
COST_OF_A_SOLVE = 5000  # a typical stiff one
LAGGING = 4  # times the allowance, for a run that others have beaten: the fit fails unless it catches up
ROUTINE_SHARE = 0.008  # of the allowance is always spent, which finds the narrow one of unlike_modes
RIDGE_SHARE = 0.05  # of the allowance, to find a mode that other runs have found
MOST_STARTS_ON_A_RIDGE = 256  # for that; the tops along a ridge never end
TOKEN_SAMPLE = 10_000  # evaluations for a run when the search has failed, to show how the runs differ

# Mixtures

TRAIL = 1024  # points kept from a batch of climbs
SPOTS = 256  # the high ones among them that are examined
SELDOM = 20  # times too rarely drawn; the weight of a draw there would spoil a tail's effective size
WORTH_COVERING = 1e-4  # of the mass about one spot; the 1% tail of MGH09 is made of such
SEED_WIDTH = 0.6  # the most that a new component has; a ridge is seldom straight for longer
NEW_COMPONENTS = 2  # of each kind in a round
MOST_NEW_COMPONENTS = 30  # in all; a draw's cost grows with them
FEW_UNKNOWNS = 12  # with more, that many falls as the cube, and independent parts are sampled apart
PROGRESS = 1.1  # a mixture that cannot grow stops when a round improves its efficiency by less
HEAVINESS = 2  # a draw seeds a component by this power of its weight, which is its part in the variance
ROUND = 512  # draws for each two unknowns
FITTED_FOR_AN_UNKNOWN = 400  # points; more make the fit slower and no better
FEW_COMPONENTS = 8  # with fewer, a second step of the fit costs less than another round
TOO_FEW = 8  # effective draws; if half the rounds bring no more, the posterior is too thin for a mixture
GOOD = 0.5  # the efficiency at which learning stops
GOOD_AGAIN = 0.65  # the same, once a sample has shown the mixture to be poor
GOOD_IF_COSTLY = 0.15  # a round of learning then costs more than the draws that are kept
TEMPERING = 2.5  # deviations by which the tempered copy of the posterior lies further out
TEMPERED = 0.45  # its share of the blend that is learned
PROBING = 4  # the same distance, for the defensive copies of components
PROBES = 0.05  # their share of the draws
EVENING = 0.25  # the power to which shares are raised, so that small components are tried more often
LEVELLED = 0.1  # the part of the draws that is shared out in that way
KEPT_OF_A_MODE = 0.5  # of Laplace's share, while learning; without it shells_10 loses a shell
LEAST_SHARE = 1e-5  # so that a component which had no draws is tried again
OWNED = 0.03  # of a component's mean weight; lighter points change nothing, and cost time
OVERSTATED = 200  # thinning keeps up to this many points of a small mode for each effective one
RIDGE_INFLATION = 4  # a coordinate lies on a ridge if knowing the others halves its standard deviation
WORTH_OF_A_STEP = 0.3  # independent draws, for a step of a Markov chain

# Artefacts

WORTH_SWITCHING = 0.1  # of the mass; the neighbours of a smaller combination hold too little to need a climb
MOST_ROUNDS_OF_SWITCHING = 6  # a combination of more artefacts than that is no longer an experiment
COVERED = 1.5  # nats of divergence, within which one component serves two combinations
MOST_COMBINATIONS = 8  # that get a component from the search; learning adds any that are missing
NEW_WITH_ARTEFACTS = 4  # components, each of which costs several plain ones
FIRST_DOUBT = 0.5  # artefacts that a new component's draw has otherwise than its own point, on average
LEAST_DOUBT = 0.3  # the same, once it has been fitted
PROBING_DOUBT = 1.2  # and for its defensive copy
MOST_DOUBT = 0.25  # of any one artefact
PROBES_WITH_ARTEFACTS = 0.2  # the copies' share of the draws; rare combinations are never learned well
PROBING_WITH_ARTEFACTS = 1.7  # times as wide
WORTH_OF_A_CHANCE = 4  # points, for a component's old chances
MOST_STRATA = 4  # combinations that another back end samples, each at the cost of a whole fit
LEAST_STRATUM = 0.05  # of the posterior; a smaller one is not worth that cost

# Choosing a stage

MOST_UNKNOWNS_FOR_A_MIXTURE = 49  # a covariance needs 20 draws for each entry, and chains need 10^6 in all
# Their cost grows as the fourth power; this holds only where chains have gradients.
MOST_UNKNOWNS_FOR_MAPS = 11
MOST_UNKNOWNS_FOR_REGRESSION = 12  # with more, a mixture for the others is poor too, and costs far more
MOST_MEASUREMENTS_FOR_MAPS = 20_000  # their Jacobians must fit in memory
PROMISING = 0.1  # efficiency in learning, below which maps or their chains are sooner; a tail's is far lower
LEAST_EFFICIENCY = 0.03  # for the tails; below it, learning more or the next stage costs less than drawing on
# A linear unknown's standard error varies by a factor of under 3 in a titration, and of 10 up in a blank.
FUNNEL = 5
ATTEMPTS = 3  # at learning, in each stage
LEAST_DRAWS = (
    4000  # that are kept of an importance sample, if it has them: a bound is judged from their tails
)
MARGIN = 1.35  # times the ESS asked for, to aim at; resampling adds noise
ENOUGH = 1.25  # times that ESS, to accept

# Transport maps

MAP_WIDTH = 0.35  # along the manifold, of a new map
PATCH_WIDTH = 0.25  # of one that patches a hole
GOOD_MAPS = 0.25  # the efficiency at which learning stops
COVERING_MAPS = 0.02  # the same for a costly model, whose chains then do the rest
REMEMBERED = 6  # rounds of draws to which the maps are fitted
FLATTENING = 0.75  # the power of the weights by which they are fitted, so that no few dominate

# Markov chains

WALKERS = 128  # in each run; with fewer, the time goes into the calls and not the evaluations
METROPOLIS_ACCEPTANCE = 0.25  # Roberts, Gelman and Gilks (1997)
HMC_ACCEPTANCE = 0.8  # as in Stan
DIVERGENT = 1000.0  # an error in energy, as in Stan
METROPOLIS_STEPS = 3  # in one local move
TRAJECTORY = 1.6  # a quarter turn in a normal posterior
LEAPFROGS = 12  # the most steps for it, at first
SLUGGISH = 0.6  # above this autocorrelation both are doubled
MOST_LENGTHENED = 16  # times their first values
WARM_UP_STEPS = 50  # in which the walkers spread out
STEPS_BETWEEN_FITS = 10  # of the mixture that follows them
TUNING_STEPS = 10  # before each stage
STEERING_COMPONENTS = 8  # each step evaluates them all
CANDIDATES = 8  # for each walker in each step of local-global chains
LOCAL_STEPS = 4  # which then cost about as much as the candidates
ADAPTING_STEPS = 24  # their warm-up
FIRST_PATH = 32  # steps before their draws are first judged
STRANDED_AFTER = 6  # steps without a jump

# Coordinates for other libraries' samplers

BRANCHES = 8  # of a warp, unless one will do; a point costs so many evaluations
MAPPING_STEPS = 24  # of the Markov chains to which it is fitted, where importance sampling fails
MOST_STARTS = 1024  # enough for the largest ensemble
NUTS_WARM_UP = 300  # draws; a warp leaves only the step size and a few widths to learn
NUTS_ACCEPTANCES = (0.85, 0.98)  # the second is tried if the first diverges
WARPED_IN_A_PASS = 4096  # points; their branches must fit in memory

# Judging

MOST_R_HAT = 1.01  # Vehtari et al. (2021), and for nested R-hat Margossian et al. (2025)
LEAST_ESS = 2000  # an end of a normal's 95% interval then has an error of 1.5% of its width
ROUGH_ESS = 600  # for a check; that error is then 3%
LABORIOUS = 400_000  # evaluations, which take seconds; a fit that needed more is repeated only roughly
BRIDGED = 4  # draws for each effective one; a bridge gains nothing from those in between
MOST_PARETO_K = 0.7  # Vehtari et al. (2024)
MOST_DIVERGENT = 0.01  # of trajectories; fewer cannot hide a 2.5% tail
TOO_DIVERGENT = 0.005  # above this share, NUTS starts again with shorter steps, at several times the cost
# Independent draws that a walker's path must be worth. It then spans five relaxation times, and a start that
# biases a median by more than 4% of the interval shows in R-hat, as a drift between the path's halves.
LEAST_PATH = 3.0
MOST_FROZEN = 0.01  # of the walkers; wherever so few stand, they cannot carry off a 2.5% tail
LEAST_VALUES = 100  # that the draws must take; rounding then moves a quantile by under 1% of the interval
MANY_UNKNOWNS = 24  # get a lower ESS by default: the least of so many lies well below that of most
EVIDENCE_ERRORS = 6  # the runs' range may be this many of their errors
SAME_EVIDENCE = 0.02  # nats; or it may be this, which changes no comparison
END_ERROR = 0.025  # of an interval's width, for the standard error of its end; a match allows four times that
MOST_EXTRA_DRAWS = 8  # times the usual ESS, to get there

# Chains that jump among combinations of artefacts

JUMPERS = 256  # in each run; some stay in a rare combination for long, which more walkers make up for
FEWEST_JUMPERS = 128  # for a rough sample; with fewer, the time goes into the calls
WARMING_JUMPERS = 1024  # in the warm-up, whose points must determine every component of the mixture
JUMPING_COMPONENTS = 3  # more are fitted to the walkers' accidents, and leave worse tails
WARMING_FITS = 8  # by then a fit no longer improves the share of draws that are taken
SWEEPS_BETWEEN_FITS = 3  # in which most walkers take a fresh draw
JUMPS = 4  # fresh draws in a sweep
STEPS_AFTER_JUMPS = 2  # each with a switch; fewer leave the tails sluggish, and more the bulk
LONGEST_DIFFERENCE = 0.6  # of that between two points; the best in 20 dimensions is about 0.4
LEAST_JUMPING = 0.03  # the share of fresh draws that are taken, below which Hamiltonian chains do better
JUMPING_ROWS = 64  # kept from each walker


class Learning(NamedTuple):
    """How far the search and the mixture go, before the next stage costs less."""

    steps: int  # of a climb
    rounds: int  # of draws, in an attempt
    attempts: int
    content: float  # times the usual efficiency, at which learning stops
    least_efficiency: float  # down to which it draws on
    most_pareto_k: float


PLAIN = Learning(
    steps=MOST_STEPS,
    rounds=14,  # a mixture needs about so many to cross a funnel
    attempts=ATTEMPTS,
    content=1.0,
    least_efficiency=LEAST_EFFICIENCY,
    most_pareto_k=0.65,  # a little under the limit, so that a larger sample will not pass it
)
AVERAGING = Learning(
    steps=60,  # a climb that starts from the fit without one artefact takes some 20
    rounds=6,  # more draws cost less than more learning
    attempts=2,  # later ones seldom mend the tails, and the jumping chains are then sooner
    content=0.5,  # each artefact costs about a tenth
    least_efficiency=0.006,  # about half that of the jumping chains, whose evaluations cost more
    most_pareto_k=MOST_PARETO_K,  # it is accepted as soon as it has enough draws, and so needs no margin
)
