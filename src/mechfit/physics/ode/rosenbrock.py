"""One step of Rodas5P, an L-stable Rosenbrock method of order five (Steinebach, 2023, BIT 63:27).

A flux is a small difference of large rates, so evaluating it at the states magnifies their errors by the
fastest rate constant. It is read instead as the slope of its own integral, which is carried as a state.
"""

from typing import Any, NamedTuple

from mechfit.errors import InputError
from mechfit.physics.ode.tape import Tape, ancestors, finite, gradients, replayed, tags_of

POWERS = 5  # in each reading's polynomial over the step
_MOST_UPDATES = 1_000_000  # in one factorisation; tracing them takes a gigabyte
_SAFETY = 0.85  # the next step is this share of the one that would just meet the tolerance
_LEAST_FACTOR = 0.15
_GREATEST_FACTOR = 8

# fmt: off
_GAMMA = 0.21193756319429014
_LATE = (-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,
         0.030198172008377946, 1, 1, 1)
_A = (
    (), (3,), (2.849394379747939, 0.45842242204463923),
    (-6.954028509809101, 2.489845061869568, -10.358996098473584),
    (2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641),
    _LATE[:5], _LATE[:6], _LATE[:7],
)
_C = (
    (), (-14.155112264123755,), (-17.97296035885952, -2.859693295451294),
    (147.12150275711716, -1.41221402718213, 71.68940251302358),
    (165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306),
    (24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125, -0.6610691825249471),
    (30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783, -19.097331116725623,
     -28.087943162872662),
    (37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047, -40.06618937091002,
     -54.66780262877968, -9.48861652309627),
)
_BETWEEN = (
    (25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204, 0.524948541321073,
     1.1241088310450404, 0.4272876194431874, -0.17202221070155493),
    (-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796, 20.176138334709044,
     15.98066361424651, -6.789040303419874, -6.710236069923372),
    (11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643, -52.072871366152654,
     -59.78993625266729, -0.15582684282751913, 4.883087185713722),
)
# fmt: on

type Matrix = dict[tuple[int, int], Any]  # the entries that are not zero


class Pivot(NamedTuple):
    place: int
    rows: list[int]  # below it
    columns: list[int]  # beside it


class Stepped(NamedTuple):
    states: list[Any]
    error: Any  # squared, over the tolerance
    factor: Any  # for the next step's size
    polynomials: list[list[Any]]  # in the share of the step, for each state and then each flux


def step(
    tape: Tape, states: list[Any], time: Any, rates: list[Any], h: Any, tolerance: Any, negligible: Any
) -> Stepped:
    """`rates` are the states' slopes and then the fluxes."""
    count = len(states)
    per_h = 1 / h
    # Time is one more variable, and the integral of each flux begins at zero.
    variables = [*states, time]
    y = variables + [0.0 for _ in rates[count:]]
    slopes = [*rates[:count], 1.0, *rates[count:]]
    matrix = _matrix(tape, slopes, variables, per_h)
    pivots = _factorise(matrix, len(y))
    stages: list[list[Any]] = []

    def weighted(weights: tuple[float, ...]) -> list[Any]:
        return [sum(w * stage[i] for w, stage in zip(weights, stages, strict=True)) for i in range(len(y))]

    for a, c in zip(_A, _C, strict=True):
        moved = {x: x + dx for x, dx in zip(variables, weighted(a), strict=False)}
        slope = replayed(slopes, moved)
        right_side = [f + per_h * k for f, k in zip(slope, weighted(c), strict=True)]
        stages.append(_solved(matrix, pivots, right_side))
    change = weighted(_LATE)
    p, q, r = map(weighted, _BETWEEN)
    new = [x + dx for x, dx in zip(states, change, strict=False)]

    # The last stage is the estimate of the error.
    sizes = (tape.maximum(tape.abs(a), tape.abs(b)) + negligible for a, b in zip(states, new, strict=True))
    errors = [k / (tolerance * size) for k, size in zip(stages[-1], sizes, strict=False)]
    error = sum(each * each for each in errors)
    root = tape.sqrt(tape.sqrt(tape.sqrt(tape.sqrt(tape.sqrt(error)))))  # cubed, about the tenth root
    factor = tape.divide(_SAFETY, root * root * root)
    factor = tape.minimum(tape.maximum(factor, _LEAST_FACTOR), _GREATEST_FACTOR)

    polynomials = [[y[i], change[i] + p[i], q[i] - p[i], r[i] - q[i], 0 - r[i]] for i in range(len(y))]
    integrals = polynomials[len(variables) :]
    fluxes = [[*(n * per_h * each[n] for n in range(1, POWERS)), 0.0] for each in integrals]
    return Stepped(new, error, factor, polynomials[:count] + fluxes)


def _matrix(tape: Tape, slopes: list[Any], variables: list[Any], per_h: Any) -> Matrix:
    """The identity over gamma h, less the Jacobian."""
    jacobian = gradients(slopes, variables)
    matrix = {(i, j): 0 - entry for i, row in enumerate(jacobian) for j, entry in row.items()}
    singular = ("divide", "log", "pow")
    if any(each.op in singular and tags_of(each.args[-1:]) for each in ancestors(slopes)):
        matrix = {place: finite(tape, entry) for place, entry in matrix.items()}
    for i in range(len(slopes)):
        matrix[i, i] = matrix.get((i, i), 0.0) + per_h * (1 / _GAMMA)
    return matrix


def _pivots(matrix: Matrix, size: int) -> list[Pivot]:
    """Markowitz's order, which keeps the factors sparse. The diagonal needs no other pivoting."""
    below = {k: set[int]() for k in range(size)}
    beside = {k: set[int]() for k in range(size)}
    for i, j in matrix:
        if i != j:
            below[j].add(i)
            beside[i].add(j)
    pivots: list[Pivot] = []
    updates = 0
    while below:
        k = min(below, key=lambda k: (len(below[k]) * len(beside[k]), k))
        rows = below.pop(k)
        columns = beside.pop(k)
        for i in rows:
            beside[i] = (beside[i] | columns) - {i, k}
        for j in columns:
            below[j] = (below[j] | rows) - {j, k}
        pivots.append(Pivot(k, sorted(rows), sorted(columns)))
        updates += len(rows) * len(columns)
        if updates > _MOST_UPDATES:
            raise InputError(
                "The species are too many and too closely coupled to solve. Simplify the scheme."
            )
    return pivots


def _factorise(matrix: Matrix, size: int) -> list[Pivot]:
    """LU in place, with each pivot inverted."""
    pivots = _pivots(matrix, size)
    for k, rows, columns in pivots:
        matrix[k, k] = 1 / matrix[k, k]
        for i in rows:
            matrix[i, k] *= matrix[k, k]
            for j in columns:
                matrix[i, j] = matrix.get((i, j), 0.0) - matrix[i, k] * matrix[k, j]
    return pivots


def _solved(matrix: Matrix, pivots: list[Pivot], x: list[Any]) -> list[Any]:
    """Forward and back substitution, in place."""
    for k, rows, _ in pivots:
        for i in rows:
            x[i] = x[i] - matrix[i, k] * x[k]
    order = {pivot.place: at for at, pivot in enumerate(pivots)}
    for k, _, columns in reversed(pivots):
        for j in sorted(columns, key=order.__getitem__, reverse=True):
            x[k] = x[k] - matrix[k, j] * x[j]
        x[k] = x[k] * matrix[k, k]
    return x
