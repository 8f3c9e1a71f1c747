"""Have XLA compile each long run of operations as one kernel.

By itself it makes a kernel of every few operations, and takes about 25 ms to compile each. It has a quicker
way, which it uses only for small loops, and for any call that is marked as those are. Where that way cannot
serve it goes back to the usual one, so a mark never changes what is computed. A kernel runs on one core.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
from jax.experimental.xla_metadata import xla_metadata_call
from jax.extend.core import JaxprEqn, Literal, jaxprs_in_params
from jax.extend.core.primitives import closed_call_p
from jax.interpreters import partial_eval

from mechfit.language import jaxprs

# More optimisation makes such kernels no faster, and a kernel cannot call YNNPACK for its sums.
OPTIONS = {"xla_backend_optimization_level": 1, "xla_cpu_experimental_ynn_fusion_type": ""}
# XLA leaves these to a library or to its runtime.
_LEFT_OUT = {
    *("dot_general", "cholesky", "triangular_solve", "lu", "eigh"),
    *("sort", "scatter", "scatter-add", "buffer_callback"),
}
_MOST_OPERATIONS = 2000  # in a kernel, since LLVM's time grows faster than a function's length

_as_one_kernel = xla_metadata_call(xla_cpu_small_call="true", inlineable="false")


def in_few_kernels(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, within a function that is being traced."""
    traced, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
    if traced.effects:  # as of jax.debug.print
        return function(*arguments)
    jaxpr, _ = partial_eval.dce_jaxpr(traced, True, instantiate=True)
    constants = dict(zip(jaxpr.constvars, jaxpr.consts, strict=True))
    values = dict(zip(jaxpr.invars, jax.tree.leaves(arguments), strict=True))
    runs = [
        run
        for _, alike in itertools.groupby(jaxpr.eqns, _is_left_out)
        for run in itertools.batched(alike, _MOST_OPERATIONS)
    ]
    last_use = {var: at for at, run in enumerate(runs) for var in _read_by(run)}
    last_use |= {var: len(runs) for var in jaxpr.outvars if not isinstance(var, Literal)}
    for at, run in enumerate(runs):
        inputs = [var for var in _read_by(run) if var in values]
        outputs = [var for each in run for var in each.outvars if last_use.get(var, at) > at]
        own = {var: constants[var] for var in _read_by(run) if var in constants}
        part = jaxpr.replace(
            constvars=list(own), consts=list(own.values()), invars=inputs, outvars=outputs, eqns=run
        )
        call = functools.partial(closed_call_p.bind, call_jaxpr=part)
        if not _is_left_out(run[0]):
            call = _as_one_kernel(call)
        values.update(zip(outputs, call(*(values[var] for var in inputs)), strict=True))
    values |= constants
    results = [var.val if isinstance(var, Literal) else values[var] for var in jaxpr.outvars]
    return jax.tree.unflatten(jax.tree.structure(shapes), results)


def _read_by(run: tuple[JaxprEqn, ...]) -> list:
    return list(dict.fromkeys(var for each in run for var in each.invars if not isinstance(var, Literal)))


def _is_left_out(equation: JaxprEqn) -> bool:
    within = (each for inner in jaxprs_in_params(equation.params) for each in jaxprs.equations(inner))
    return any(each.primitive.name in _LEFT_OUT for each in (equation, *within))
