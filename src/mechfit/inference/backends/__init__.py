"""One adapter for each engine.

An adapter is a generator, `sample(problem, plan)`, that yields ever better Draws. The caller stops it.
"""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mechfit.errors import require_extra, unknown
from mechfit.runtime import caches

if TYPE_CHECKING:
    from mechfit.inference.backends.draws import Draws, Plan
    from mechfit.language.problem import Problem

caches.house_libraries()


@dataclass(frozen=True)
class Backend:
    module: str
    budget: float  # evaluations of the likelihood, of which a gradient counts as four
    variants: tuple[str, ...] = ("",)  # the first is the default; written NAME:VARIANT
    ess: int = 4000
    extra: str = ""  # an optional package that it needs
    whole: bool = False  # its runs share compiled state, so they stay together and are kept only when all end
    simulates: bool = False  # it is for models that have no likelihood

    def sample(self, problem: "Problem", plan: "Plan") -> Iterator["Draws"]:
        return importlib.import_module(f"mechfit.inference.backends.{self.module}").sample(problem, plan)


DEFAULT = "auto"
BACKENDS = {
    "auto": Backend("auto", 1e8, ess=10_000),
    "numpyro": Backend("numpyro_nuts", 1e8, whole=True),
    "pymc": Backend("pymc_samplers", 1e8, ("nutpie", "numpyro", "nuts", "slice", "demetropolis")),
    "emcee": Backend("emcee_ensembles", 1e8),
    "pocomc": Backend("pocomc_populations", 1e8, extra="pocomc"),
    "nested": Backend("nested", 2e8),
    "smc": Backend("smc", 1e8, ("metropolis", "hmc", "independent")),
    "tempering": Backend("tempering", 1e8, whole=True),
    "metropolis": Backend("metropolis", 1e8, whole=True),
    "gibbs": Backend("gibbs", 1e8, whole=True),
    "vi": Backend("vi", 4e6, whole=True),
    "laplace": Backend("laplace", 4e6),
    "abc": Backend("abc", 8e6, simulates=True),
    "npe": Backend("npe", 4e6, extra="sbi", simulates=True),
}
# Variants with an adapter of their own. These evaluate one point at a time, each in a call through Python.
_WITH_OWN_ADAPTER = dict.fromkeys(["pymc:slice", "pymc:demetropolis"], Backend("pymc_steppers", 3e7))


def find_backend(text: str) -> tuple[Backend, str]:
    """The back end and its variant, from a name such as smc or smc:hmc."""
    name, _, variant = text.partition(":")
    if name not in BACKENDS:
        raise unknown("back end", name, BACKENDS)
    backend = BACKENDS[name]
    if variant and variant not in backend.variants:
        raise unknown(f"variant of {name}", variant, filter(None, backend.variants))
    if backend.extra:
        require_extra(backend.extra, f"The back end {name}")
    return _WITH_OWN_ADAPTER.get(text, backend), variant or backend.variants[0]
