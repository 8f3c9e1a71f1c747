"""A process that fits many models, as the app's worker does, must not run out of memory maps."""

import subprocess
import sys

import pytest

SCRIPT = """
import pathlib, jax, numpy as np, mechfit as mf
from mechfit.runtime import jax_setup

def maps():
    return len(pathlib.Path("/proc/self/maps").read_bytes().splitlines())

before = mf.density("coin").log_density(np.zeros((1, 1)))
kept = [jax.jit(lambda x, n=n: x + n) for n in range(40)]
for each in kept:
    each(1.0)
full = maps()
mf.density("coin")
assert maps() >= full
jax_setup._MOST_MAPS = pathlib.Path("limit")
jax_setup._MOST_MAPS.write_text(str(full))
density = mf.density("coin")
assert maps() < full - len(kept)
assert density.log_density(np.zeros((1, 1))) == before
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")
def test_compiled_code_is_dropped_near_the_limit_and_comes_back(tmp_path):
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
