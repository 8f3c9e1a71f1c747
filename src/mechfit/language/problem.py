"""Models joined to their data and priors."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array

from mechfit.data.record import Record
from mechfit.errors import InputError, unknown
from mechfit.language import soundness, tracing
from mechfit.language.arrangement import (
    Arrangement,
    PointNumbers,
    Qualifiers,
    by_group,
    grouped,
    stacked_qualifiers,
    with_dropped,
)
from mechfit.language.compiling import compiled_quickly
from mechfit.language.density import Density
from mechfit.language.distribution import Distribution
from mechfit.language.model import Model
from mechfit.language.prior import JointPrior
from mechfit.language.program import Applied, Inputs, Program
from mechfit.language.structure import Structure
from mechfit.language.trace import Trace
from mechfit.remedies import DropArgument, Remedy
from mechfit.runtime.jax_setup import make_room


class Problem(Density):
    """A density, with what it was built from, its variables' `structure` and their joint `prior`."""

    def __init__(
        self,
        models: Mapping[str, Applied],
        experiments: Mapping[str, Record],
        priors: Mapping[str, Distribution],
        pooled: Sequence[str] = (),
        device: str = "cpu",
        arrangement: Arrangement | None = None,
        inputs_changed: Mapping[str, Any] | None = None,
    ) -> None:
        """`models` and `experiments` are both keyed by the experiments' names."""
        soundness.check_replacements(priors)
        make_room()
        self.models = tracing.frozen(models, experiments, priors, pooled)
        self.priors = dict(priors)
        self.arrangement = arrangement or Arrangement()
        names = list(experiments)
        program, inputs = tracing.stacked(self.models, experiments, priors, pooled)
        program, prototype = tracing.prototyped(program, inputs)
        program = grouped(program, names, self.arrangement)
        soundness.check(program, names, prototype.traces, prototype.sites, priors)
        soundness.check_conditions(program, prototype.traces, self.arrangement.sharing(names))
        prototype = prototype._replace(sites=by_group(program, prototype.sites))
        qualifiers = with_dropped(program, names, prototype.traces, self.arrangement)
        if qualifiers:
            inputs = inputs._replace(qualifiers=stacked_qualifiers(program, names, qualifiers))
            prototype = prototype._replace(traces=list(map(_with_drops, prototype.traces, inputs.qualifiers)))
        inputs = inputs._replace(variation=np.tile([1.0, 0.0], (len(program.variables), 1)))
        if program.artefacts:
            inputs = inputs._replace(presence=np.full((len(program.variables), len(names)), np.nan))
        super().__init__(program, inputs._replace(**inputs_changed or {}), prototype, experiments, device)
        if program.constraints and inputs_changed is None:
            self._normalise()
            self._refuse_if_cramped()
        self._typical = self._middle()
        self.structure = Structure(self.prior, prototype, self.experiments, self.arrangement)
        self.variables = self.structure.variables
        if program.grouped:
            soundness.check_sharing(program, self.structure.parents)

    def _middle(self) -> dict[str, np.ndarray]:
        program = self.program
        prototype = self.prototype
        if all(np.all(prototype.traces[at].requirements[key]) for at, key in program.constraints):
            middle = {v: np.asarray(prototype.sites[v.name].value) for v in program.free}
            lone = program.experiments == 1
            return {v.name: value if lone or program.repeats(v) else value[0] for v, value in middle.items()}
        z = self.draw_prior(np.random.default_rng(0), 256)
        near = self.map(_values, z[[np.argmin(np.sum((z - np.median(z, axis=0)) ** 2, axis=1))]])
        return {variable.name: near[variable.name][0] for variable in program.free}

    def _bind(self, inputs: Inputs) -> None:
        super()._bind(inputs)
        vars(self).pop("prior", None)

    @functools.cached_property
    def prior(self) -> JointPrior:
        return JointPrior(self.program, self.inputs, self._typical)

    def values(self, z: np.ndarray) -> dict[str, np.ndarray]:
        """Every variable, in its declared unit."""
        found = self.map(_values, z)
        return {name: self.structure.reported(name, found[name]) for name in self.variables}

    def __reduce__(self) -> tuple:
        """Worker processes build the problem afresh."""
        changed = jax.device_get({name: getattr(self.inputs, name) for name in Inputs._fields[2:]})
        stated = (
            self.models,
            self.experiments,
            self.priors,
            self.program.pooled,
            self.device,
            self.arrangement,
        )
        return Problem, (*stated, changed), {"log_mass_error": self.log_mass_error}

    def on(self, device: str) -> "Problem":
        if device not in ("cpu", "gpu"):
            raise unknown("device", device, ("cpu", "gpu"))
        if device == "gpu" and (self.black_box or jax.default_backend() != "gpu"):
            cause = (
                "this model calls code that runs on the CPU"
                if self.black_box
                else "JAX finds none. Run `pip install 'jax[cuda13]'`"
            )
            raise InputError(
                f"A GPU cannot be used: {cause}.", Remedy.of("To use the CPU", DropArgument("device"))
            )
        return self if device == self.device else self.changed(device=device)

    def changed(self, **arguments: Any) -> "Problem":
        """This problem with other `models`, `experiments` or `priors`."""
        own = {
            name: getattr(self, name) for name in ("models", "experiments", "priors", "device", "arrangement")
        }
        return Problem(**own | arguments, pooled=self.program.pooled)

    def without(self, points: PointNumbers) -> "Problem":
        """This problem with those measurements shown but not fitted. Any of other experiments are ignored."""
        return (
            self.changed(arrangement=dataclasses.replace(self.arrangement, set_aside=points))
            if points
            else self
        )

    @property
    def model(self) -> Model:
        """That of the first experiment, by which the fit is named."""
        return next(iter(self.models.values())).model


def _with_drops(trace: Trace, qualifiers: Mapping[str, Qualifiers]) -> Trace:
    """The prototype is traced without the qualifiers, but must say which measurements are fitted."""
    observations = []
    for each in trace.observations:
        dropped = qualifiers.get(each.observable.name, Qualifiers()).dropped
        observations.append(each if dropped is None else dataclasses.replace(each, use=each.use & ~dropped))
    return dataclasses.replace(trace, observations=observations)


@compiled_quickly
def _values(program: Program, inputs: Inputs, z: Array) -> dict[str, Array]:
    return {name: site.value for name, site in program.sites(program.traces(inputs, "free", z)).items()}
