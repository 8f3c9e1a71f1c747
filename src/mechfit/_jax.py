"""JAX as these models need it. Importing this module is the set-up."""

import os

import jax
import platformdirs

jax.config.update("jax_enable_x64", True)  # binding models lose every digit in float32
# Samplers wait for every result, so handing each short call to another thread only triples its cost.
jax.config.update("jax_cpu_enable_async_dispatch", False)

# Only what `device="gpu"` sends there runs on a GPU. Compiled solvers cannot, and workers must share it.
if jax.config.jax_default_device is None:
    jax.config.update("jax_default_device", "cpu")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

if jax.config.jax_compilation_cache_dir is None:
    jax.config.update("jax_compilation_cache_dir", str(platformdirs.user_cache_path("mechfit") / "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
