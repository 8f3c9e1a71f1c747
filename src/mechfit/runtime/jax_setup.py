"""JAX as these models need it. Importing this module sets only what cannot wait until there is work."""

import contextlib
import gc
import importlib.util
import os
import threading
from collections.abc import Iterator
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache

from mechfit.runtime import caches

caches.house_libraries()
jax.config.update("jax_enable_x64", True)  # binding models lose every digit in float32
# Samplers wait for every result, so handing each short call to another thread only triples its cost.
# JAX reads this once, when the first array is made.
jax.config.update("jax_cpu_enable_async_dispatch", False)

# Only what `device="gpu"` sends there runs on a GPU. Compiled solvers cannot, and workers must share it.
if importlib.util.find_spec("jax_plugins"):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if jax.config.jax_default_device is None:
        jax.config.update("jax_default_device", "cpu")

_MOST_MAPS = Path("/proc/sys/vm/max_map_count")
_FEW_FUNCTIONS = 20  # about those of one fit, which are not what fills a process

_lock = threading.Lock()
_users = 0
_before: dict[str, object] = {}


@contextlib.contextmanager
def caching() -> Iterator[None]:
    """Meanwhile compiled code is kept on disk, unless the user has set up a cache. Threads may overlap."""
    global _users
    with _lock:
        _users += 1
        if jax.config.jax_compilation_cache_dir is None:
            ours = {
                "jax_compilation_cache_dir": str(caches.compiled_code()),
                "jax_persistent_cache_min_compile_time_secs": 0,
            }
            _before.update({name: getattr(jax.config, name) for name in ours})
            _set(ours)
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _before and not _users:
                _set(_before)
                _before.clear()


def _set(options: dict[str, object]) -> None:
    for name, value in options.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()


def make_room() -> None:
    """Drop all compiled code once it takes half of the memory maps that Linux allows a process.

    Each function takes over a hundred, and at the limit nothing more can be compiled. What is needed again
    comes back from the cache on disk.
    """
    if not _MOST_MAPS.exists() or len(jax.devices()[0].client.live_executables()) < _FEW_FUNCTIONS:
        return
    if Path("/proc/self/maps").read_bytes().count(b"\n") > int(_MOST_MAPS.read_text("ascii")) / 2:
        jax.clear_caches()
        gc.unfreeze()
        gc.collect()
