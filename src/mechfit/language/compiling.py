"""Compile a function of a program once, for batches of points and for any data of the same shape."""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax import Array

from mechfit.language import tracing
from mechfit.language.program import Inputs, Program


class Signature:
    """All that decides a compilation. It is hashed once: a sampler makes thousands of short calls."""

    def __init__(self, program: Program, inputs: Inputs) -> None:
        self.parts = program, jax.tree.structure(inputs)
        self._hash = hash(self.parts)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Signature) and self.parts == other.parts)


type Compiled = Callable[[Signature, list[Array], Any], Any]


def compiled(function: Callable[[Program, Inputs, Any], object], *, seldom: bool = False) -> Compiled:
    """Compile `function(program, inputs, point)` over a batch of points, once for each program.

    One that is `seldom` called is optimised less. It compiles up to twice as fast, and runs a little slower.
    """

    @functools.wraps(function)
    def over_batch(signature: Signature, leaves: list[Array], points: Any) -> Any:
        program, tree = signature.parts
        inputs = jax.tree.unflatten(tree, leaves)
        tracing.confirm(program, inputs)
        return jax.vmap(functools.partial(function, program, inputs))(points)

    options = {"xla_backend_optimization_level": 1} if seldom else None
    return jax.jit(over_batch, static_argnums=0, compiler_options=options)


compiled_quickly = functools.partial(compiled, seldom=True)
