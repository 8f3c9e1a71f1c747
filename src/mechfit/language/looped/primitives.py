"""A traced function, carried out on arrays of cells."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import Literal
from jax.scipy.special import ndtri

from mechfit.language import tails
from mechfit.language.looped import elements, indexing, loops
from mechfit.language.looped.cells import Block, Call, Cells, Origin
from mechfit.language.unrolled import elementary, primitives
from mechfit.language.unrolled.code import OF_THE_POINT
from mechfit.language.unrolled.primitives import Unsupported
from mechfit.physics.ode.tape import Tape
from mechfit.physics.outside import HostCall

_TERMS = 8  # of a sum, in one pass; more take longer to compile, and fewer need more passes


def evaluated(block: Block, jaxpr: Any, arguments: Sequence[Cells]) -> list[Cells]:
    def constant(value: Any) -> Cells:
        if not elements.is_held(jax.typeof(value).dtype):
            raise Unsupported
        return block.memory.constant(value)

    def read(variable: Any) -> Cells:
        if isinstance(variable, Literal):
            return constant(variable.val)
        return values[variable]

    given = [*map(constant, jaxpr.consts), *arguments]
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))
    for equation in jaxpr.eqns:
        types = [each.aval.dtype for each in equation.outvars]
        if equation.effects or not all(elements.is_held(each) or _is_key(each) for each in types):
            raise Unsupported
        found = _applied(block, equation, [read(each) for each in equation.invars])
        for variable, cells in zip(equation.outvars, found, strict=True):
            values[variable] = np.reshape(cells, variable.aval.shape)
    return [read(each) for each in jaxpr.outvars]


def _is_key(dtype: Any) -> bool:
    """One of Threefry's, whose two words fill a cell."""
    return dtype == jax.random.key_dtype("threefry2x32")


def _applied(block: Block, equation: Any, args: list[Cells]) -> Sequence[Cells]:
    name = equation.primitive.name
    if name in primitives.CALLS:
        return evaluated(block, equation.params[primitives.CALLS[name]], args)
    if name in _SEVERAL:
        return _SEVERAL[name](block, equation, *args)
    if name in ("split", "unstack", "optimization_barrier"):
        return primitives.SEVERAL[name](block.tape, *args, **equation.params)
    if equation.primitive.multiple_results:
        raise Unsupported
    result = equation.outvars[0].aval
    if not math.prod(result.shape):
        return [np.empty(result.shape, np.int32)]
    if name in _FOR_SORTING:
        return [_before(block, name, _type(equation), *args)]
    if name in _MOVES:
        return [primitives.OTHERS[name](block.tape, *args, **equation.params)]
    if name in _SINGLE:
        return [_SINGLE[name](block, equation, *args)]
    if name in _IN_OTHER_TERMS:
        avals = [each.aval for each in equation.invars]
        return evaluated(block, jax.make_jaxpr(_IN_OTHER_TERMS[name])(*avals), args)
    if not elements.is_elementwise(name) or not _is_plain(equation):
        raise Unsupported
    return [elements.applied(block, name, _type(equation), *args)]


def _is_plain(equation: Any) -> bool:
    """Whether its operands are alike, and it rounds as the tape does."""
    rounding = equation.params.get("rounding_method", lax.RoundingMethod.TO_NEAREST_EVEN)
    types = {each.aval.dtype for each in equation.invars}
    return len(types) == 1 and rounding == lax.RoundingMethod.TO_NEAREST_EVEN


def _type(equation: Any) -> Any:
    """That of the first operand."""
    return equation.invars[0].aval.dtype


def _select(block: Block, equation: Any, which: Cells, *cases: Cells) -> Cells:
    if _type(equation) != np.bool_:
        return _one_of(block, which, cases)
    of_floats = elements.is_float(equation.outvars[0].aval.dtype)
    return block.each(primitives.ELEMENTWISE["select_n"], which, *cases, of_floats=of_floats)


def _one_of(block: Block, which: Cells, cases: Sequence[Cells]) -> Cells:
    found = cases[0]
    for at, case in enumerate(cases[1:], start=1):
        is_reached = elements.applied(block, "ge", np.int64, which, block.memory.constant(at))
        found = indexing.chosen(block, is_reached, case, found)
    return found


def _before(block: Block, name: str, dtype: Any, a: Cells, b: Cells) -> Cells:
    """A comparison by which NaN comes last."""
    found = elements.applied(block, _FOR_SORTING[name], dtype, a, b)
    a_is_number = elements.applied(block, "eq", dtype, a, a)
    b_is_nan = elements.applied(block, "ne", dtype, b, b)
    return indexing.chosen(block, b_is_nan, a_is_number if name == "lt_to" else b_is_nan, found)


def _integer_pow(block: Block, equation: Any, base: Cells) -> Cells:
    if _type(equation) != np.float64:
        raise Unsupported
    return block.each(lambda t, x: elementary.whole_power(t, x, equation.params["y"]), base)


def _pow(block: Block, equation: Any, base: Cells, exponent: Cells) -> Cells:
    exponent = elements.converted(block, exponent, equation.invars[1].aval.dtype, np.float64)
    return block.each(elementary.power, base, exponent)


def _bitcast(block: Block, equation: Any, cells: Cells) -> Cells:
    if {_type(equation).itemsize, equation.params["new_dtype"].itemsize} != {8}:
        raise Unsupported
    return cells


def _iota(block: Block, equation: Any) -> Cells:
    params = equation.params
    along = np.indices(params["shape"], params["dtype"], sparse=True)[params["dimension"]]
    return np.broadcast_to(block.memory.constant(along), params["shape"])


def _pad(block: Block, equation: Any, array: Cells, filling: Cells) -> Cells:
    found = np.full(equation.outvars[0].aval.shape, filling)
    window = []
    for (before, after, between), length in zip(equation.params["padding_config"], found.shape, strict=True):
        if min(before, after) < 0:
            raise Unsupported
        window.append(slice(before, length - after, between + 1))
    found[*window] = array
    return found


def _passes(terms: Cells, filling: Cells) -> Cells:
    """With the first axis cut in two, of which the first is for one pass. It is filled up to make it so."""
    passes = -(-len(terms) // _TERMS)
    extra = np.full((-len(terms) % passes, *terms.shape[1:]), filling)
    whole = np.concatenate([terms, extra]) if len(extra) else terms
    return whole.reshape(-1, passes, *terms.shape[1:])


def _reduced(block: Block, name: str, dtype: Any, terms: Cells) -> Cells:
    """Over the first axis."""
    combine = elements.combining(name, dtype)
    neutral = block.memory.constant(_neutral(name, dtype))

    def together(t: Tape, *some: Any) -> Any:
        return functools.reduce(functools.partial(combine, t), some)

    while len(terms) > 1:
        terms = block.each(together, *_passes(terms, neutral), of_floats=elements.is_float(dtype))
    return terms[0, ...] if len(terms) else np.broadcast_to(neutral, terms.shape[1:])


def _neutral(name: str, dtype: Any) -> np.ndarray:
    if name in ("add", "mul"):
        return np.asarray(name == "mul", dtype)
    if dtype == np.bool_:
        return np.asarray(name in ("and", "min"))
    if name in ("and", "or"):
        return np.asarray(-1 if name == "and" else 0)
    low, high = (-np.inf, np.inf) if dtype == np.float64 else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(low if name == "max" else high)


def _reduction(name: str, block: Block, equation: Any, array: Cells) -> Cells:
    axes = equation.params["axes"]
    terms = np.moveaxis(array, axes, range(len(axes)))
    return _reduced(block, name, _type(equation), terms.reshape(-1, *equation.outvars[0].aval.shape))


def _place_of(name: str, block: Block, equation: Any, array: Cells) -> Cells:
    """That of the first extreme, which any NaN is."""
    dtype = _type(equation)
    terms = np.moveaxis(array, equation.params["axes"][0], 0)
    is_extreme = elements.applied(block, "eq", dtype, terms, _reduced(block, name, dtype, terms))
    is_nan = elements.applied(block, "ne", dtype, terms, terms)
    counts = elements.applied(block, "or", np.bool_, is_extreme, is_nan)
    places = block.memory.constant(np.arange(len(terms)).reshape(-1, *[1] * (terms.ndim - 1)))
    return _reduced(
        block, "min", np.int64, indexing.chosen(block, counts, places, block.memory.constant(len(terms)))
    )


def _running(name: str, block: Block, equation: Any, array: Cells) -> Cells:
    dtype = _type(equation)
    axis = equation.params["axis"]
    order = slice(None, None, -1 if equation.params["reverse"] else 1)
    terms = np.moveaxis(array, axis, 0)[order]

    def turn(inner: Block, so_far_and_next: list[Cells]) -> list[Cells]:
        return [elements.applied(inner, name, dtype, *so_far_and_next)] * 2

    start = np.broadcast_to(block.memory.constant(_neutral(name, dtype)), terms.shape[1:])
    _, found = loops.scan(block, turn, block.memory.tags_of(array), [start], [terms], len(terms))
    return np.moveaxis(found[order], 0, axis)


def _dot_general(block: Block, equation: Any, a: Cells, b: Cells) -> Cells:
    (summed_a, summed_b), (batch_a, batch_b) = equation.params["dimension_numbers"]
    if any(each.aval.dtype != np.float64 for each in equation.invars) or not a.size:
        raise Unsupported

    def matrices(array: Cells, summed: Sequence[int], batch: Sequence[int]) -> Cells:
        moved = np.moveaxis(array, [*summed, *batch], range(len(summed) + len(batch)))
        return moved.reshape(*(math.prod(array.shape[axis] for axis in own) for own in (summed, batch)), -1)

    def products(t: Tape, *factors: Any) -> Any:
        return sum(map(t.multiply, factors[: len(left)], factors[len(left) :]), 0.0)

    zero = block.memory.constant(0.0)
    left = _passes(matrices(a, summed_a, batch_a), zero)[..., None]
    right = _passes(matrices(b, summed_b, batch_b), zero)[..., None, :]
    if np.array_equal(left[..., 0], right[..., 0, :]):  # a Gram matrix, of which one triangle is enough
        rows, columns = np.triu_indices(left.shape[-2])
        sums = block.each(products, *left[..., rows, 0], *right[..., 0, columns])
        found = np.empty((left.shape[2], left.shape[-2], left.shape[-2]), np.int32)
        found[:, rows, columns] = found[:, columns, rows] = _reduced(block, "add", np.float64, sums)
        return found
    return _reduced(block, "add", np.float64, block.each(products, *left, *right))


def _scan(block: Block, equation: Any, *args: Cells) -> list[Cells]:
    params = equation.params
    fixed, start, scanned = map(list, params["ft_in"].update(args).unpack())
    if not params["length"] or not all(each.size for each in scanned):
        raise Unsupported
    order = slice(None, None, -1 if params["reverse"] else 1)

    def turn(inner: Block, given: list[Cells]) -> list[Cells]:
        return evaluated(inner, params["jaxpr"], [*fixed, *given])

    tags = block.memory.tags_of(*args)
    found = loops.scan(block, turn, tags, start, [each[order] for each in scanned], params["length"])
    return [*found[: len(start)], *(each[order] for each in found[len(start) :])]


def _while(block: Block, equation: Any, *args: Cells) -> list[Cells]:
    """A point whose loop has ended keeps its state while the others go on."""
    params = equation.params
    of_test = args[: params["cond_nconsts"]]
    of_body = args[len(of_test) :][: params["body_nconsts"]]

    def turn(inner: Block, state: list[Cells]) -> list[Cells]:
        (goes_on,) = evaluated(inner, params["cond_jaxpr"], [*of_test, *state])
        after = evaluated(inner, params["body_jaxpr"], [*of_body, *state])
        kept = [
            indexing.chosen(inner, np.expand_dims(goes_on, tuple(range(goes_on.ndim, old.ndim))), new, old)
            for old, new in zip(state, after, strict=True)
        ]
        return [*kept, _reduced(inner, "or", np.bool_, goes_on.ravel())]

    return loops.repeated(block, turn, block.memory.tags_of(*args), args[len(of_test) + len(of_body) :])


def _cond(block: Block, equation: Any, which: Cells, *args: Cells) -> list[Cells]:
    """Every branch is worked out, as under JAX's `vmap`."""
    branches = [evaluated(block, each, args) for each in equation.params["branches"]]
    return [_one_of(block, which, cases) for cases in zip(*branches, strict=True)]


def _outside(block: Block, equation: Any, *args: Cells) -> list[Cells]:
    callback = equation.params["callback"]
    if block.calls is None or not (isinstance(callback, HostCall) and callback.repeat):
        raise Unsupported
    if not block.memory.tags_of(*args):  # XLA makes such a call once for a whole batch
        raise Unsupported
    result = block.memory.fresh(equation.outvars[0].aval.shape, Origin(OF_THE_POINT))
    block.calls.append(Call(equation, args, result))
    return [result]


def _hashed(block: Block, key: Cells, counter: Cells) -> Cells:
    return block.each(lambda t, *args: t.threefry(*args), key, counter, of_floats=False)


def _from_a_key(block: Block, equation: Any, key: Cells) -> Cells:
    """Further keys, or random bits. Both are the hashes of their places."""
    shape = equation.params["shape"]
    if equation.params.get("bit_width", 64) != 64 or equation.params.get("num_streams", 1) != 1:
        raise Unsupported
    return _hashed(block, key[..., None], block.memory.constant(np.arange(math.prod(shape))))


def _seeded(block: Block, equation: Any, seed: Cells) -> Cells:
    return seed if _type(equation).itemsize == 8 else elements.converted(block, seed, np.int64, np.uint32)


def _erf_inv(x: Array) -> Array:
    return -jnp.sign(x) * ndtri((1 - jnp.abs(x)) / 2) / 2**0.5


_MOVES = "broadcast_in_dim", "concatenate", "reshape", "rev", "slice", "squeeze", "stack", "transpose"
_FOR_SORTING = {"lt_to": "lt", "le_to": "le"}
_IN_OTHER_TERMS: dict[str, Callable[..., Array]] = {
    "erf_inv": _erf_inv,
    "regularized_incomplete_beta": lambda a, b, x: jnp.exp(tails.beta(a, b, x)[0]),
}
_SEVERAL: dict[str, Callable[..., Sequence[Cells]]] = {
    "buffer_callback": _outside,
    "cond": _cond,
    "eval_jaxpr": lambda block, equation, *args: evaluated(block, equation.params["call_jaxpr"], args),
    "random_bits": lambda *args: [_from_a_key(*args)],
    "scan": _scan,
    "while": _while,
}
_REDUCTIONS = {"sum": "add", "prod": "mul", "max": "max", "min": "min", "and": "and", "or": "or"}
_SINGLE: dict[str, Callable[..., Cells]] = {
    **{f"reduce_{kind}": functools.partial(_reduction, name) for kind, name in _REDUCTIONS.items()},
    **{f"cum{kind}": functools.partial(_running, name) for kind, name in _REDUCTIONS.items()},
    "argmax": functools.partial(_place_of, "max"),
    "argmin": functools.partial(_place_of, "min"),
    "bitcast_convert_type": _bitcast,
    "convert_element_type": lambda block, equation, cells: elements.converted(
        block, cells, _type(equation), equation.params["new_dtype"]
    ),
    "dot_general": _dot_general,
    "dynamic_slice": lambda block, equation, *args: indexing.dynamic_slice(block, *args, **equation.params),
    "dynamic_update_slice": lambda block, _, *args: indexing.dynamic_update_slice(block, *args),
    "gather": indexing.gather,
    "integer_pow": _integer_pow,
    "iota": _iota,
    "pad": _pad,
    "pow": _pow,
    "random_fold_in": lambda block, _, key, data: _hashed(block, key, data),
    "random_seed": _seeded,
    "random_split": _from_a_key,
    "scatter": indexing.scatter,
    "scatter-add": indexing.scatter,
    "select_n": _select,
    "tile": lambda block, equation, array: np.tile(array, equation.params["reps"]),
}
