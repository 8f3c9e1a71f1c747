"""Have XLA compile a short function as one kernel.

By itself it makes a kernel of every few operations, and takes about 25 ms to compile each. It has a quicker
way, which it uses only for small loops, and for any call that is marked as those are. If the call needs a
library, as a product of matrices does, XLA goes back to its usual way. So the mark never changes what is
computed. A kernel runs on one core.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax.experimental.xla_metadata import xla_metadata_call
from jax.extend.core.primitives import closed_call_p
from jax.interpreters import partial_eval

_MOST_OPERATIONS = 2000  # since LLVM's time grows faster than a function's length


def in_one_kernel(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)`, within a function that is being traced."""
    traced, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
    jaxpr, _ = partial_eval.dce_jaxpr(traced, True, instantiate=True)
    call = functools.partial(closed_call_p.bind, call_jaxpr=jaxpr)
    if len(jaxpr.eqns) <= _MOST_OPERATIONS and not jaxpr.effects:
        call = xla_metadata_call(call, xla_cpu_small_call="true", inlineable="false")
    return jax.tree.unflatten(jax.tree.structure(shapes), call(*jax.tree.leaves(arguments)))
