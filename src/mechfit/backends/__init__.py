"""One adapter for each engine.

An adapter is a generator, `sample(problem, plan)`, that yields ever better Draws. The caller stops it.
"""

import importlib
import importlib.util
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mechfit.errors import InputError, unknown

if TYPE_CHECKING:
    from mechfit.backends.draws import Draws, Plan
    from mechfit.dsl.problem import Problem


@dataclass(frozen=True)
class Backend:
    module: str
    budget: float  # evaluations of the likelihood, of which a gradient counts as four
    variants: tuple[str, ...] = ("",)  # the first is the default; written NAME:VARIANT
    ess: int = 4000
    extra: str = ""  # an optional package that it needs

    def sample(self, problem: "Problem", plan: "Plan") -> Iterator["Draws"]:
        return importlib.import_module(f"mechfit.backends.{self.module}").sample(problem, plan)


DEFAULT = "auto"
BACKENDS = {
    "auto": Backend("auto", 1e8, ess=10_000),
    "numpyro": Backend("numpyro_nuts", 1e8),
    "pymc": Backend("pymc_samplers", 5e7, ("nutpie", "nuts", "slice", "demetropolis")),
    "emcee": Backend("emcee_ensembles", 3e7),
    "pocomc": Backend("pocomc_populations", 1e7, extra="pocomc"),
    "smc": Backend("smc", 1e8, ("metropolis", "hmc", "independent")),
    "tempering": Backend("tempering", 1e8),
    "metropolis": Backend("metropolis", 1e8),
    "gibbs": Backend("gibbs", 1e8),
    "vi": Backend("vi", 4e6),
    "laplace": Backend("laplace", 4e6),
}


def find_backend(text: str) -> tuple[Backend, str]:
    """The back end and its variant, from a name such as smc or smc:hmc."""
    name, _, variant = text.partition(":")
    if name not in BACKENDS:
        raise unknown("back end", name, BACKENDS)
    backend = BACKENDS[name]
    if variant and variant not in backend.variants:
        raise unknown(f"variant of {name}", variant, filter(None, backend.variants))
    if backend.extra and importlib.util.find_spec(backend.extra) is None:
        raise InputError(
            f"The back end {name} is not installed, because it is large. Use `make fit BACKEND={name}`, "
            f"or `pip install '.[{backend.extra}]'` in mechfit's folder."
        )
    return backend, variant or backend.variants[0]
