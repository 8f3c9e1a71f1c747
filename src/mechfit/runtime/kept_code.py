"""Keep machine code of our own beside JAX's, where the same limit trims it."""

import contextlib
import hashlib
import uuid
from collections.abc import Callable
from pathlib import Path

import jax

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def kept(key: str, make: Callable[[], bytes]) -> bytes:
    """What `make` gave before under this key, if JAX's cache is in use and that is still whole."""
    folder = jax.config.jax_compilation_cache_dir
    if not folder or "://" in folder or not jax.config.jax_enable_compilation_cache:
        return make()
    path = Path(folder, key)
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:_CHECKSUM_BYTES] == _checksum(stored[_CHECKSUM_BYTES:]):
            return stored[_CHECKSUM_BYTES:]
    code = make()
    unfinished = path.with_suffix(f".{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(_checksum(code) + code)
        unfinished.replace(path)
    return code


def _checksum(code: bytes) -> bytes:
    return hashlib.sha256(code).digest()
