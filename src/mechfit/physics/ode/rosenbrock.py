"""One step of Rodas5P, an L-stable Rosenbrock method of order five (Steinebach, 2023, BIT 63:27).

A flux is a small difference of large rates, so evaluating it at the states magnifies their errors by the
fastest rate constant. It is read instead as the slope of its own integral, which is carried as a state.
"""

import functools
from typing import Any

import sympy

from mechfit.physics.ode import lanes
from mechfit.physics.ode.formula import TIME, Equations, evaluate

POWERS = 5  # in each reading's polynomial over the step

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


@functools.cache
def step(equations: Equations) -> Any:
    """The compiled step. Its array's rows are the states, time, step size, tolerance, the size below which
    a state is negligible, and the constants; then the new states, the squared error over the tolerance, the
    factor for the next step's size, and each reading's polynomial in the share of the step."""
    count, fluxes = len(equations.states), [each for each in equations.read if each not in equations.states]
    variables, slopes = [*equations.states, TIME], [*equations.slopes, sympy.S.One, *fluxes]
    jacobian = {
        (i, j): d for i, f in enumerate(slopes) for j, x in enumerate(variables) if (d := f.diff(x)) != 0
    }

    def traced(code: lanes.Code, given: list[Any]) -> list[Any]:
        y, (h, tolerance, negligible) = given[: count + 1] + [0.0] * len(fluxes), given[count + 1 : count + 4]
        constants, per_h = dict(zip(equations.constants, given[count + 4 :], strict=True)), 1 / h

        def at(point: list[Any], formulas: Any) -> list[Any]:
            values = constants | {x.name: value for x, value in zip(variables, point, strict=False)}
            return [evaluate(each, values, code) for each in formulas]

        matrix = {place: 0 - entry for place, entry in zip(jacobian, at(y, jacobian.values()), strict=True)}
        matrix |= {(i, i): matrix.get((i, i), 0.0) + per_h * (1 / _GAMMA) for i in range(len(y))}
        order, stages = _factorise(matrix, len(y)), list[list[Any]]()

        def weighted(weights: tuple[float, ...]) -> list[Any]:
            return [sum(w * k[i] for w, k in zip(weights, stages, strict=True)) for i in range(len(y))]

        for a, c in zip(_A, _C, strict=True):
            slope = at([x + dx for x, dx in zip(y, weighted(a), strict=True)], slopes)
            stages.append(
                _solved(matrix, order, [f + per_h * k for f, k in zip(slope, weighted(c), strict=True)])
            )
        change, (p, q, r) = weighted(_LATE), map(weighted, _BETWEEN)
        new = [x + dx for x, dx in zip(y[:count], change, strict=False)]
        sizes = (code.maximum(code.abs(a), code.abs(b)) + negligible for a, b in zip(y, new, strict=False))
        errors = [k / (tolerance * size) for k, size in zip(stages[-1], sizes, strict=False)]
        error = sum(each * each for each in errors)
        root = code.sqrt(code.sqrt(code.sqrt(code.sqrt(code.sqrt(error)))))  # cubed, about the tenth root
        results = [*new, error, code.minimum(code.maximum(0.85 / (root * root * root), 0.15), 8)]
        for each in equations.read:
            i = count + 1 + fluxes.index(each) if each in fluxes else equations.states.index(each)
            powers = [y[i], change[i] + p[i], q[i] - p[i], r[i] - q[i], 0 - r[i]]
            results += [*(n * per_h * powers[n] for n in range(1, POWERS)), 0.0] if each in fluxes else powers
        return results

    return lanes.compiled(traced, count + 4 + len(equations.constants))


def _factorise(matrix: Matrix, size: int) -> list[int]:
    """LU in place, with each pivot inverted. The order keeps it sparse; the diagonal needs no pivoting."""
    order, left = list[int](), set(range(size))
    while left:
        rows, columns = (
            {k: [i for i in left if i != k and (i, k)[::way] in matrix] for k in left} for way in (1, -1)
        )
        k = min(left, key=lambda k: (len(rows[k]) * len(columns[k]), k))
        matrix[k, k] = 1 / matrix[k, k]
        for i in rows[k]:
            matrix[i, k] *= matrix[k, k]
            for j in columns[k]:
                matrix[i, j] = matrix.get((i, j), 0.0) - matrix[i, k] * matrix[k, j]
        order.append(k)
        left.remove(k)
    return order


def _solved(matrix: Matrix, order: list[int], x: list[Any]) -> list[Any]:
    for way in (order, order[::-1]):
        for at, i in enumerate(way):
            for j in way[:at]:
                x[i] = x[i] - matrix.get((i, j), 0.0) * x[j]
            x[i] = x[i] if way is order else x[i] * matrix[i, i]
    return x
