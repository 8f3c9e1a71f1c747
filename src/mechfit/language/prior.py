"""The joint prior of a fit's unknowns, as distributions rather than as a density."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mechfit.errors import InputError, listed
from mechfit.language import tracing
from mechfit.language.distribution import Distribution
from mechfit.language.program import Inputs, Program
from mechfit.language.trace import Trace
from mechfit.remedies import Prior, Remedy


@dataclass(frozen=True, eq=False)
class JointPrior:
    program: Program
    inputs: Inputs
    typical: dict[str, np.ndarray]  # the middle of the priors, or a place near it within any constraints

    def at(self, values: Mapping[str, ArrayLike]) -> dict[str, Distribution]:
        """Each prior, given the unknowns that it depends on. Any that are missing cannot matter."""
        sites = self.program.sites(self.traces_at(values))
        return {variable.name: sites[variable.name].prior for variable in self.program.free}  # type: ignore[misc]

    def traces_at(self, values: Mapping[str, ArrayLike]) -> list[Trace]:
        return self.program.traces(
            self.inputs, "values", jax.tree.map(jnp.asarray, self.typical | dict(values))
        )

    @functools.cached_property
    def at_typical(self) -> dict[str, Distribution]:
        with jax.ensure_compile_time_eval():
            return jax.device_get(jax.jit(self.at)(self.typical))

    def refuse_if_from_measurements(self, work: str) -> None:
        """Data cannot be simulated from priors that are computed from them."""
        inputs = jax.tree.map(np.array, self.inputs.bare)
        names = tracing.priors_from_measurements(self.program, inputs)
        if names:
            raise InputError(
                f"The prior of {listed(names)} is computed from the measured values, so {work} cannot draw "
                "from it. It must be stated in plain numbers.",
                Remedy.of("To do that without changing the model", Prior(names[0])),
            )
