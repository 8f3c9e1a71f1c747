"""Compile a function of a program once, for batches of points and for any data of the same shape."""

import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax import Array

from mechfit.language import kernels
from mechfit.language.looped import Looped
from mechfit.language.program import Inputs, Program
from mechfit.language.unrolled import Unrolled
from mechfit.language.unrolled.primitives import Unsupported
from mechfit.language.unrolled.traced import Traced

# In any one array of the inputs. With more, it pays to let XLA spread each operation over several cores.
_FEW_NUMBERS = 2000
_QUICKLY = {"xla_backend_optimization_level": 1}  # more makes the code for small data no faster
_MOST_KEPT = 128  # functions that are compiled by our own means; a fit has about six


_many_problems = contextvars.ContextVar("many_problems", default=False)


@contextlib.contextmanager
def for_many_problems() -> Iterator[None]:
    """Meanwhile short data are unrolled. That code is up to twice as fast, which repays its compiling only
    if many problems share it."""
    token = _many_problems.set(True)
    try:
        yield
    finally:
        _many_problems.reset(token)


class Signature:
    """All that decides a compilation. It is hashed once: a sampler makes thousands of short calls."""

    def __init__(self, program: Program, inputs: Inputs) -> None:
        leaves, self.tree = jax.tree.flatten(inputs)
        self.program = program
        self.arrays = tuple((each.shape, each.dtype) for each in leaves)
        on_cpu = not isinstance(leaves[0], Array) or leaves[0].devices().pop().platform == "cpu"
        self.is_small = on_cpu and max(each.size for each in leaves) <= _FEW_NUMBERS
        self.parts = program, self.tree, self.arrays
        self._hash = hash(self.parts)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Signature) and self.parts == other.parts)

    def arguments(self, leaves: list[Array]) -> tuple[Program, Inputs]:
        return self.program, jax.tree.unflatten(self.tree, leaves)


class Compiled:
    """`function(program, inputs, point)` over a batch of points, compiled once for each program.

    For large data, one that is `seldom` called is optimised less, and so compiles faster.
    """

    def __init__(self, function: Callable[[Program, Inputs, Any], object], *, seldom: bool = False) -> None:
        @functools.wraps(function)
        def over_batch(signature: Signature, leaves: list[Array], points: Any) -> Any:
            return jax.vmap(functools.partial(function, *signature.arguments(leaves)))(points)

        @functools.wraps(function)
        def in_one_kernel(signature: Signature, leaves: list[Array], points: Any) -> Any:
            return kernels.in_one_kernel(functools.partial(over_batch, signature), leaves, points)

        self._function = function
        self._for_large = jax.jit(over_batch, static_argnums=0, compiler_options=_QUICKLY if seldom else None)
        self._for_small = jax.jit(in_one_kernel, static_argnums=0, compiler_options=_QUICKLY)
        self._lock = threading.Lock()  # independent runs all ask at once

    def by_xla(self, signature: Signature, leaves: list[Array], points: Any) -> Any:
        return (self._for_small if signature.is_small else self._for_large)(signature, leaves, points)

    def by_our_own(self, signature: Signature, points: Any, *, is_short: bool) -> Unrolled | Looped | None:
        """For points of this form, if that is possible."""
        leaves, tree = jax.tree.flatten(points)
        forms = tuple((each.shape[1:], each.dtype) for each in leaves)
        with self._lock:
            return _by_our_own(self._function, signature, tree, forms, is_short and _many_problems.get())


compiled = Compiled
compiled_quickly = functools.partial(Compiled, seldom=True)


@functools.lru_cache(_MOST_KEPT)
def _by_our_own(
    function: Callable, signature: Signature, tree: Any, forms: tuple, unrolling: bool
) -> Unrolled | Looped | None:
    def at_point(leaves: list[Array], point: Any) -> Any:
        return function(*signature.arguments(leaves), point)

    data = [jax.ShapeDtypeStruct(*each) for each in signature.arrays]
    traced = Traced(at_point, data, tree.unflatten(jax.ShapeDtypeStruct(*each) for each in forms))
    # Whole numbers among the points are seeds, which unrolled code would round.
    if unrolling and all(each.dtype == float for each in traced.point):
        with contextlib.suppress(Unsupported):
            return Unrolled(traced)
    with contextlib.suppress(Unsupported):
        return Looped(traced)
    return None
