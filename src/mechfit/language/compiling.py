"""Compile a function of a program once, for batches of points and for any data of the same shape."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array

from mechfit.language import kernels, tracing
from mechfit.language.program import Inputs, Program

# In any one array of the inputs. With more, it pays to let XLA spread each operation over several cores.
_FEW_NUMBERS = 2000


class Signature:
    """All that decides a compilation. It is hashed once: a sampler makes thousands of short calls."""

    def __init__(self, program: Program, inputs: Inputs) -> None:
        self.parts = program, jax.tree.structure(inputs)
        self._hash = hash(self.parts)
        leaves = jax.tree.leaves(inputs)
        on_cpu = not isinstance(leaves[0], Array) or leaves[0].devices().pop().platform == "cpu"
        self.is_small = on_cpu and max(map(np.size, leaves)) <= _FEW_NUMBERS

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Signature) and self.parts == other.parts)


type Compiled = Callable[[Signature, list[Array], Any], Any]


def compiled(function: Callable[[Program, Inputs, Any], object], *, seldom: bool = False) -> Compiled:
    """Compile `function(program, inputs, point)` over a batch of points, once for each program.

    For large data, one that is `seldom` called is optimised less, and so compiles faster.
    """

    @functools.wraps(function)
    def over_batch(signature: Signature, leaves: list[Array], points: Any) -> Any:
        program, tree = signature.parts
        inputs = jax.tree.unflatten(tree, leaves)
        tracing.confirm(program, inputs)
        return jax.vmap(functools.partial(function, program, inputs))(points)

    @functools.wraps(function)
    def in_few_kernels(signature: Signature, leaves: list[Array], points: Any) -> Any:
        return kernels.in_few_kernels(functools.partial(over_batch, signature), leaves, points)

    options = {"xla_backend_optimization_level": 1} if seldom else None
    for_large = jax.jit(over_batch, static_argnums=0, compiler_options=options)
    for_small = jax.jit(in_few_kernels, static_argnums=0, compiler_options=kernels.OPTIONS)

    def called(signature: Signature, leaves: list[Array], points: Any) -> Any:
        return (for_small if signature.is_small else for_large)(signature, leaves, points)

    return called


compiled_quickly = functools.partial(compiled, seldom=True)
