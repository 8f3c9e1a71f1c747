"""Read what a traced model computes, and from what."""

import hashlib
import re
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal, subjaxprs
from jax.interpreters import partial_eval


def equations(jaxpr: Any) -> Iterator[Any]:
    yield from jaxpr.eqns
    for each in subjaxprs(jaxpr):
        yield from equations(each)


def calls_back(jaxpr: Any) -> bool:
    """Whether it runs code outside JAX, of which a trace shows nothing."""
    return any("callback" in each.primitive.name for each in equations(jaxpr))


def plain_setting(value: Any) -> bytes:
    """An operation's setting, as far as it is made of numbers and words."""
    if isinstance(value, tuple | list):
        return b"(" + b",".join(map(plain_setting, value)) + b")"
    return repr(value).encode() if isinstance(value, int | float | str | np.generic | np.dtype) else b""


def digest(traced: Any) -> str:
    """Of every operation and constant, and the names in the result. It is the same in every process."""
    names = re.sub(r"0x\w+", "", str(jax.tree.structure(traced.out_info)))
    return hashlib.sha256(_hashed(traced.jaxpr, plain_setting) + names.encode()).hexdigest()


def fingerprint(jaxpr: Any) -> str:
    """Unlike a `digest` it leaves no setting out, and so may differ for two traces that compute the same."""

    def whole_setting(value: Any) -> bytes:
        return re.sub(r" at 0x\w+", "", repr(value)).encode()

    return _hashed(jaxpr, whole_setting).hex()


def _hashed(whole: Any, written: Callable[[Any], bytes]) -> bytes:
    seen: dict[int, bytes] = {}

    def of_number(value: Any) -> bytes:
        if jax.dtypes.issubdtype(getattr(value, "dtype", float), jax.dtypes.prng_key):
            with jax.ensure_compile_time_eval():
                value = jax.random.key_data(value)
        value = np.asarray(value)
        return value.dtype.str.encode() + value.tobytes()

    def of_setting(value: Any) -> bytes:
        if hasattr(value, "eqns"):
            if id(value) not in seen:
                seen[id(value)] = hashlib.sha256(b"|".join(parts(value))).digest()
            return seen[id(value)]
        if isinstance(value, tuple | list):
            return b"(" + b",".join(map(of_setting, value)) + b")"
        return written(value)

    def parts(closed: Any) -> Iterator[bytes]:
        jaxpr = getattr(closed, "jaxpr", closed)
        numbers = {id(var): at for at, var in enumerate([*jaxpr.constvars, *jaxpr.invars])}

        def of_var(var: Any) -> bytes:
            return of_number(var.val) if isinstance(var, Literal) else b"#%d" % numbers[id(var)]

        yield written([var.aval for var in [*jaxpr.constvars, *jaxpr.invars]])
        yield from map(of_number, getattr(closed, "consts", ()))
        for each in jaxpr.eqns:
            yield each.primitive.name.encode() + of_setting(sorted(each.params.items()))
            yield from map(of_var, each.invars)
            for var in each.outvars:
                numbers[id(var)] = len(numbers)
        yield from map(of_var, jaxpr.outvars)

    return of_setting(whole)


def reaching(traced: Any, results: Any, among: Any) -> list[bool]:
    """Which leaves of the arguments are needed for `results`, which lie `among` its `out_info`."""
    wanted = set(map(id, jax.tree.leaves(results)))
    jaxpr = traced.jaxpr.jaxpr
    used = [id(leaf) in wanted for leaf in jax.tree.leaves(among)]
    silent = jaxpr.replace(eqns=[each for each in jaxpr.eqns if each.outvars])  # without jax.debug.print
    return list(partial_eval.dce_jaxpr(silent, used)[1])
