"""A function's trace, as the compilers of our own take it."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from jax.interpreters import partial_eval

from mechfit.language import jaxprs
from mechfit.physics.ode import lanes


class Traced:
    """`function(data, point)`, where both are trees of arrays shaped like these."""

    def __init__(self, function: Callable[[Any, Any], Any], data: Any, point: Any) -> None:
        traced = jax.jit(function).trace(data, point)
        self.tree: Any
        self.results, self.tree = jax.tree.flatten(traced.out_info)
        self.jaxpr, _ = partial_eval.dce_jaxpr(traced.lojax.jaxpr, True, instantiate=True)
        self.data = self.jaxpr.in_avals[: len(jax.tree.leaves(data))]
        self.point = self.jaxpr.in_avals[len(self.data) :]
        text = f"{_compilers()} {len(self.data)} {jaxprs.fingerprint(self.jaxpr)}"
        self.key = hashlib.sha256(text.encode()).hexdigest()  # under which its code is kept


@functools.cache
def _compilers() -> str:
    """Code that was kept is of no use once any of this has changed."""
    own = Path(__file__).parent
    folders = own, own.with_name("looped"), Path(lanes.__file__).parent
    source = b"".join(file.read_bytes() for folder in folders for file in sorted(folder.glob("*.py")))
    return f"{hashlib.sha256(source).hexdigest()} {jax.__version__} {lanes.target()}"
