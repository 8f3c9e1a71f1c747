"""Trace the models once, to settle which code a problem runs and what in it depends on the unknowns."""

import dataclasses
import functools
import threading
import uuid
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from mechfit.data.record import Record
from mechfit.errors import InputError
from mechfit.language import jaxprs, kernels, padding, particular
from mechfit.language.distribution import Distribution
from mechfit.language.model import SEALED, Model
from mechfit.language.program import CENTRE, Applied, Inputs, Program
from mechfit.language.trace import Observation, Site, Trace
from mechfit.physics import outside
from mechfit.runtime.snapshot import Snapshot

_MOST_COPIES = 128
_copies: dict[tuple, list[tuple]] = {}
_lock = threading.Lock()
at_centre = jax.jit(Program.at_centre, static_argnums=0, inline=True)


def frozen(
    models: Mapping[str, Applied],
    experiments: Mapping[str, Record],
    priors: Mapping[str, Distribution],
    pooled: Sequence[str],
) -> dict[str, Applied]:
    """The models as copies that later changes cannot reach.

    An earlier copy is used again, with all that was compiled for it, if it has the same code and values and
    its trace is the same. Only the trace shows a file that the function reads.
    """
    live = {(id(each.model), each.options): each for each in models.values() if not each.model.stamp}
    if not live:
        return dict(models)

    def replaced(copies: list[tuple], stamp: str) -> dict[str, Applied]:
        made = {}
        whole: dict[int, Model] = {}
        for (key, each), (function, record, options) in zip(live.items(), copies, strict=True):
            model = dataclasses.replace(each.model, function=function, record=record, stamp=stamp)
            made[key] = Applied(whole.setdefault(key[0], model), options)
        return {name: made.get((id(each.model), each.options), each) for name, each in models.items()}

    code = [(each.model.function, each.model.record, each.options) for each in live.values()]
    try:
        snapshot = Snapshot(code)
        fresh = snapshot.copy()
    except Exception:  # it cannot be copied, so nothing that was traced earlier can be trusted
        jax.clear_caches()
        padding.forget_proofs()
        return replaced(code, uuid.uuid4().hex)
    program, inputs = stacked(replaced(fresh, "fresh"), experiments, priors, pooled)
    key = snapshot.digest, program.digest(inputs)
    with _lock:
        copies = _copies[key] = _copies.pop(key, fresh)
        if len(_copies) > _MOST_COPIES:
            del _copies[next(iter(_copies))]
    return replaced(copies, " ".join(key))


def stacked(
    models: Mapping[str, Applied],
    experiments: Mapping[str, Record],
    priors: Mapping[str, Distribution],
    pooled: Sequence[str],
) -> tuple[Program, Inputs]:
    priors = jax.tree.map(lambda leaf: np.asarray(leaf, dtype=float), dict(priors))
    by_variable = particular.gathered(priors, list(experiments))
    longest = max(each.rows or 0 for each in experiments.values())
    padded = [
        padding.padded(models[name], _as_copy(each, models[name].model.record), longest)
        for name, each in experiments.items()
    ]
    groups: dict[tuple, list[int]] = {}
    for index, name in enumerate(experiments):
        leaves, structure = jax.tree.flatten(padded[index])
        groups.setdefault((models[name], structure, *map(np.shape, leaves)), []).append(index)

    def stack(*leaves: np.ndarray) -> np.ndarray:
        return np.stack(leaves) if len(padded) > 1 else np.array(leaves[0])

    stacks = [jax.tree.map(stack, *(padded[index] for index in group)) for group in groups.values()]
    program = Program(tuple(key[0] for key in groups), tuple(map(tuple, groups.values())), tuple(pooled))
    records, is_real = zip(*stacks, strict=True)
    return program, Inputs(records, by_variable, None, is_real=is_real)


def _as_copy(record: Record, kind: type[Record]) -> Record:
    """With the methods of the model's own copy of its class."""
    if type(record) is kind or type(record).__qualname__ != kind.__qualname__:
        return record
    made = object.__new__(kind)
    vars(made).update(vars(record))
    return made


class Prototype(NamedTuple):
    """The models at the middle of their priors, which shows their structure and any constant fault.

    Of each observation's noise and log-likelihood it has only the shapes. Their values would take as long
    to compile as the density does.
    """

    traces: list[Trace]  # for each stack of experiments
    sites: dict[str, Site]
    black_box: bool  # it calls code outside JAX
    finite_differences: bool  # some of that code has no other gradient

    @property
    def observations(self) -> list[Observation]:
        return [each for trace in self.traces for each in trace.observations]


def _residuals(program: Program, inputs: Inputs) -> tuple[str, ...]:
    """The observations whose values depend on unknowns, as a measurement less its prediction does."""
    trace = at_centre.trace(program, inputs, CENTRE)
    out = trace.out_info
    observed = [each for own in out[0] for each in own.observations]
    names = [each.observable.name for each in observed if jaxprs.reaching(trace, each.value, out)[-1]]
    return tuple(dict.fromkeys(names))


def prototyped(program: Program, inputs: Inputs) -> tuple[Program, Prototype]:
    """The program is given its variables, its residuals and its constraints."""
    found = _prototyped(program, inputs, CENTRE)
    at_middle, sites = jax.tree.map(np.asarray, found.at_centre)
    outside.raise_faults()
    for trace, shapes in zip(at_middle, found.shapes.observations, strict=True):
        trace.observations = [
            dataclasses.replace(each, noise=shape.noise, log_likelihood=shape.log_likelihood)
            for each, shape in zip(trace.observations, shapes, strict=True)
        ]
    return found.program, Prototype(at_middle, sites, found.black_box, found.differences)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Found:
    at_centre: tuple[list[Trace], dict[str, Site]]
    program: Program = dataclasses.field(metadata={"static": True})
    black_box: bool = dataclasses.field(metadata={"static": True})
    differences: bool = dataclasses.field(metadata={"static": True})
    shapes: "_Shapes" = dataclasses.field(metadata={"static": True})


@dataclasses.dataclass(eq=False)
class _Shapes:
    observations: list[list[Observation]]  # by stack


@functools.partial(jax.jit, static_argnums=0, compiler_options={"xla_backend_optimization_level": 0})
def _prototyped(program: Program, inputs: Inputs, centre: Array) -> _Found:
    """All but the values is read from the trace, and so only once for data of one shape.

    It runs at a single point, so optimising it would take longer than it saves.
    """
    program = dataclasses.replace(program, residuals=_residuals(program, inputs))
    trace = at_centre.trace(program, inputs, CENTRE)
    out = trace.out_info
    traces, _ = out

    def moves(results: object) -> bool:
        """Whether the unknowns reach them."""
        return jaxprs.reaching(trace, results, out)[-1]

    fixed = [pair for each in traces for pair in _must_be_known(each)]
    if moves([leaf for leaf, _ in fixed]):
        raise InputError(next(message for leaf, message in fixed if moves(leaf)))
    required = {
        (at, message): met for at, each in enumerate(traces) for message, met in each.requirements.items()
    }
    constraints: tuple[tuple[int, str], ...] = ()
    if required and moves(list(required.values())):  # one question for all is far quicker than one for each
        constraints = tuple(key for key, met in required.items() if moves(met))
    equations = list(jaxprs.equations(trace.jaxpr.jaxpr))
    black_box = any(each.primitive.name == "buffer_callback" for each in equations)
    differences = any(outside.DIFFERENCED in str(each.source_info.name_stack) for each in equations)
    sealed = all(each.model.stamp == SEALED for each in program.models)
    whole = dataclasses.replace(
        program.with_variables(traces),
        constraints=constraints,
        computes="" if sealed else jaxprs.digest(trace),
    )

    def essentials(inputs: Inputs, centre: Array) -> tuple[list[Trace], dict[str, Site]]:
        found = at_centre(program, inputs, centre)
        # Code outside JAX must run, so that its faults show at once.
        return found if black_box else _without_densities(*found)

    found = kernels.in_one_kernel(essentials, inputs, centre)
    return _Found(found, whole, black_box, differences, _Shapes([each.observations for each in traces]))


def _without_densities(traces: list[Trace], sites: dict[str, Site]) -> tuple[list[Trace], dict[str, Site]]:
    def bare(site: Site) -> Site:
        return dataclasses.replace(site, log_prior=None, log_free=None, z=None)

    def bare_trace(trace: Trace) -> Trace:
        observations = [
            dataclasses.replace(each, noise=None, log_likelihood=None) for each in trace.observations
        ]
        return dataclasses.replace(
            trace, sites=[*map(bare, trace.sites)], observations=observations, exposed={}
        )

    return [*map(bare_trace, traces)], {name: bare(site) for name, site in sites.items()}


def _must_be_known(trace: Trace) -> list[tuple[Array, str]]:
    values = (
        "The measured value of {!r} depends on an unknown. Give the measurements as they are, and move the "
        "unknown into the prediction: Normal(gain * signal + offset, sigma)."
    )
    uses = (
        "`use=` of {!r} depends on an unknown, so the fit would gain by leaving points out. Let it depend "
        "on the data alone. For outliers, use StudentT noise."
    )
    conditions = (
        "m.same({!r}, ...) depends on an unknown, and compares conditions only. To share an unknown between "
        "experiments declare it with m.param; to restrict it, use m.require."
    )
    return [
        *((pair[1], values.format(name)) for name, pair in trace.simulations.items()),
        *((each.use, uses.format(each.observable.name)) for each in trace.observations),
        *((each.value, conditions.format(each.name)) for each in trace.conditions),
    ]


def priors_from_measurements(program: Program, inputs: Inputs) -> list[str]:
    """The unknowns whose priors are computed from a column that the model observes."""
    trace = at_centre.trace(program.bare, inputs, CENTRE)
    out = trace.out_info
    traces, _ = out
    observed = {
        id(vars(group)[name])
        for group, each in zip(inputs.groups, traces, strict=True)
        for name in (*(o.observable.name for o in each.observations), *each.simulations)
        if name in group.units("column")
    }
    measured = [at for at, leaf in enumerate(jax.tree.leaves(inputs)) if id(leaf) in observed]
    if not measured:
        return []
    sites = [site for each in traces for site in each.sites if site.prior is not None]
    found = (s.variable.name for s in sites if np.take(jaxprs.reaching(trace, s.prior, out), measured).any())
    return list(dict.fromkeys(found))
