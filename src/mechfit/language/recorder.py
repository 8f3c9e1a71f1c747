"""The `m` that a model function receives."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from mechfit.data.roles import OF_BINDING, Meaning, Role
from mechfit.errors import InputError
from mechfit.language import rowwise
from mechfit.language.artefacts import Allowed, Artefact, Possible
from mechfit.language.censored import qualified
from mechfit.language.continuous import Fixed
from mechfit.language.dilutions import Diluted
from mechfit.language.distribution import Distribution, Number, Shape
from mechfit.language.marginal import Marginal
from mechfit.language.particular import Particular
from mechfit.language.population import Population
from mechfit.language.trace import Agreement, Observable, Observation, Site, Trace, Variable
from mechfit.remedies import Remedy

type Dims = Mapping[str, int | Sequence[str]]
_RESERVED = ("chain", "draw", "experiment")


type Chooser = Callable[[Variable, Distribution], Site]


class Recorder:
    """Declares a model's unknowns and measurements, and hands back the unknowns' current values."""

    def __init__(
        self,
        choose: Chooser,
        priors: Mapping[str, Distribution],
        pooled: Sequence[str],
        tightening: Number,
        seed: Number,
        qualifiers: Mapping[str, Any] | None = None,
        is_real: Number = None,
    ) -> None:
        self._is_real = is_real  # for each row, if some may be padding
        self._qualifiers = qualifiers or {}  # by observation; None for one of the program's residuals
        self._tightening = tightening
        self._seed = seed
        self._choose = choose
        self._priors = priors
        self._pooled = pooled
        self._trace = Trace()
        self._usual_names: Mapping[str, Role | Meaning] = {}
        self._ending = ""  # of the names of a reaction's quantities, if the experiment names its reaction
        self._model = "model"  # the name with which those of its artefacts' variables begin
        self._allowed = Allowed()

    def param(
        self,
        name: str,
        prior: Distribution,
        *,
        unit: str = "",
        dims: Dims | None = None,
        label: str = "",
        about: str = "",
        group: str = "",
        shared: bool = False,
        role: Role | None = None,
        of: str = "",
    ) -> Array:
        """An unknown that all the experiments of a fit share.

        `dims` makes it a vector or matrix: `{"site": 2}` or `{"state": ["open", "shut"]}`. The priors of
        one `group` are also varied together in the sensitivity sweep. In a fit by samples, each sample
        has its own value unless it is `shared`, as an instrument's gain would be. `role` says what it means
        to the checks, and quantities that are `of` the same step, site or solution belong together.
        """
        variable = Variable(name, "param", (), (), unit, label, about, group, common=shared, role=role, of=of)
        return self._unknown(self._placed(variable), prior, dims)

    def nuisance(
        self,
        name: str,
        prior: Distribution,
        *,
        unit: str = "",
        dims: Dims | None = None,
        label: str = "",
        about: str = "",
        group: str = "",
        role: Role | None = None,
        of: str = "",
    ) -> Array:
        """An unknown that each experiment has for itself. Otherwise like `param`."""
        variable = Variable(name, "nuisance", (), (), unit, label, about, group, role=role, of=of)
        return self._unknown(self._placed(variable), prior, dims)

    def artefact(
        self,
        name: str,
        prior: Distribution,
        *,
        probability: float = 0.1,
        unit: str = "",
        label: str = "",
        about: str = "",
        size: str = "",
        control: str = "",
    ) -> Array:
        """The size of an effect that may be there. It is zero if that is absent, or else has this prior.

        `probability` is the chance that it is present, before the data are seen. The result is the average
        over both cases, weighted by their evidence. `about` says what goes on, `size` what the number is, and
        `control` which experiment would settle it. A group's experiments share it, as they do a `param`.
        """
        if not isinstance(probability, int | float) or not 0 < probability < 1:
            raise InputError(f"The probability of {name!r} must be a plain number between 0 and 1.")
        if not isinstance(prior, Distribution) or prior.event_ndim or prior.shape or isinstance(prior, Fixed):
            raise InputError(f"The size of {name!r} needs a prior for one number, such as LogNormal(0.1, 1).")
        if not self.allows(name):
            return jnp.zeros(())
        described = Artefact(name, float(probability), size, control)
        variable = Variable(f"{self._model}_{name}", "param", (), (), unit, label or name, about)
        variable = self._shaped(self._placed(dataclasses.replace(variable, artefact=described)), (), None)
        prior = self._replaced(variable.name, prior)
        return self._draw(variable, prior if isinstance(prior, Fixed) else Possible(prior, probability))

    def allows(self, artefact: str) -> bool:
        """False if the user has ruled this artefact out, so that the model can skip what it would cost."""
        if not isinstance(artefact, str) or not artefact.isidentifier() or artefact in ("all", "none"):
            raise InputError(f"{artefact!r} cannot name an artefact. Use letters, digits and underscores.")
        if artefact not in self._trace.offered:
            self._trace.offered += (artefact,)
        return self._allowed.allows(artefact)

    def derive(
        self,
        name: str,
        value: Number,
        *,
        unit: str = "",
        dims: Dims | None = None,
        label: str = "",
        about: str = "",
        role: Role | None = None,
        of: str = "",
    ) -> Array:
        """A quantity computed from the unknowns, to be reported with them."""
        value = jnp.asarray(value, dtype=float)
        variable = Variable(name, "derived", (), (), unit, label, about, role=role, of=of)
        variable = self._shaped(self._placed(variable), value.shape, dims)
        whole = value if value.shape == variable.shape else jnp.broadcast_to(value, variable.shape)
        self._trace.sites.append(Site(variable, whole))
        return value

    def assign(self, value: Number, role: Role, *, of: str = "") -> None:
        """Give a role to the quantity whose declaration returned `value`, unless it has one.

        A helper that is handed a model's quantities can so say what it takes them for.
        """
        for at, site in enumerate(self._trace.sites):
            if site.value is value and site.variable.role is None:
                variable = dataclasses.replace(site.variable, role=role, of=self._of_the_reaction(of))
                self._trace.sites[at] = dataclasses.replace(site, variable=variable)

    def has(self, role: Role, *, of: str | None = None, shared: bool = False) -> bool:
        """Whether a quantity with this role has been declared so far. With `shared`, it must be a `param`."""
        variables = [site.variable for site in self._trace.sites]
        found = [each for each in variables if each.role == role and of in (None, each.of)]
        return any(each.kind == "param" for each in found) if shared else bool(found)

    def observe(
        self,
        name: str,
        noise: Distribution,
        value: Number,
        *,
        x: Number = None,
        unit: str = "",
        x_label: str = "",
        use: Number = True,
        point: str = "point",
    ) -> None:
        """`value` was measured, and scatters as `noise`.

        It is plotted against `x`. Measurements where `use` is false are shown but not fitted, and `point`
        is what messages call one of them.
        """
        self._claim(name)
        if not isinstance(noise, Distribution) or isinstance(noise, Fixed):
            raise InputError(f"{name!r} needs a noise model, such as Normal(predicted, sigma).")
        if value is None or isinstance(value, str):
            raise InputError(
                f"{name!r} needs its measurements. Give the record's column, such as data.{name}."
            )
        value = jnp.asarray(value, dtype=float)
        if not _broadcasts(noise.shape, value.shape):
            raise InputError(
                f"The prediction for {name!r} has shape {noise.shape}, but the data have shape "
                f"{value.shape}. Give one prediction for each measurement."
            )
        said = self._qualifiers.get(name, ())
        if said and isinstance(noise, Diluted):
            noise = dataclasses.replace(noise, side=said.side, count=said.count, spread=said.spread)
        elif said:
            noise = qualified(noise, value, said.side, said.count, said.spread)
        if said and said.dropped is not None:
            use = jnp.asarray(use, dtype=bool) & ~said.dropped
            noise = noise.without(said.dropped) if isinstance(noise, Marginal | Diluted) else noise
        with rowwise.vouched() if isinstance(noise, Diluted) else contextlib.nullcontext():
            terms = jnp.where(noise.contains(value), noise.log_density(value), -jnp.inf)
        for word, given, shape in ("use", use, terms.shape), ("x", x, value.shape):
            if given is not None and not _broadcasts(jnp.shape(jnp.asarray(given)), shape):
                raise InputError(
                    f"`{word}=` of {name!r} has shape {jnp.shape(jnp.asarray(given))}, but the data have "
                    f"shape {shape}. Give one for each measurement."
                )
        use = self._without_padding(jnp.broadcast_to(jnp.asarray(use, dtype=bool), terms.shape))
        x = None if x is None else jnp.broadcast_to(jnp.asarray(x, dtype=float), value.shape)
        observable = Observable(name, unit, x_label, point)
        fitted = jnp.where(use, terms, 0.0)
        if said is None:
            self._trace.observations.append(Observation(observable, use, fitted))
        else:
            self._trace.observations.append(Observation(observable, use, fitted, noise, value, x))

    def _without_padding(self, use: Array) -> Array:
        if self._is_real is None or use.shape[:1] != jnp.shape(self._is_real):
            return use
        return use & jnp.expand_dims(self._is_real, tuple(range(1, use.ndim)))

    def log_likelihood(self, name: str, terms: Number) -> None:
        """Add a log-likelihood of your own, with one term for each independent measurement."""
        self._claim(name)
        terms = jnp.asarray(terms, dtype=float)
        observable = Observable(name, "", "", "point")
        use = self._without_padding(jnp.ones(terms.shape, bool))
        self._trace.observations.append(Observation(observable, use, jnp.where(use, terms, 0.0)))

    def simulator(self, name: str, simulate: Callable[[Array], Number], value: Number) -> None:
        """`value` was measured, and `simulate(key)` makes another like it from a JAX random key.

        Beside `log_likelihood` this lets the model be simulated. By itself it is fitted without a likelihood.
        """
        key = jax.random.fold_in(jax.random.key(self._seed), len(self._trace.simulations))
        simulated = jnp.asarray(simulate(key), dtype=float)
        value = jnp.asarray(value, dtype=float)
        if simulated.shape != value.shape or name in self._trace.simulations:
            raise InputError(
                f"The simulator of {name!r} gives shape {simulated.shape}, and the data have {value.shape}. "
                "Give one simulator for each name, with one number for each measurement."
            )
        self._trace.simulations[name] = simulated, value

    def tolerance(self, usual: float) -> Array:
        """The tolerance to give a numerical solver. After the fit it is tightened, to check the error."""
        self._trace.tolerances.append(jnp.asarray(usual * self._tightening))
        return self._trace.tolerances[-1]

    def same(
        self,
        name: str,
        value: Number | str,
        *,
        unit: str = "",
        within: float = 0.0,
        remedy: str = "",
        remedies: Sequence[Remedy] = (),
    ) -> None:
        """The shared parameters hold for one value of this condition: refuse experiments that differ.

        The value is a number or a text. `remedy` is advice in words, and `remedies` are settings to change.
        """
        text = value if isinstance(value, str) else ""
        number = jnp.asarray(0 if isinstance(value, str) else value, dtype=float)
        self._trace.conditions.append(Agreement(name, unit, within, remedy, tuple(remedies), text, number))

    def require(self, met: Number, message: str, *remedies: Remedy) -> None:
        """Refuse, with `message`, an experiment whose data or conditions do not suit the model.

        If `met` depends on unknowns it is a constraint: the joint prior is cut to where it holds.
        """
        if not isinstance(message, str) or jnp.issubdtype(jnp.asarray(met).dtype, jnp.floating):
            raise InputError(
                'm.require takes a comparison and a message, as in m.require(a < b, "a is less.")'
            )
        self._trace.requirements[message] = jnp.all(met) & self._trace.requirements.get(message, True)
        if remedies:
            self._trace.remedies += ((message, remedies),)

    def expose(self, name: str, value: Number) -> None:
        """Hand a quantity to the model's checks and panels, without reporting it."""
        self._trace.exposed[name] = jnp.asarray(value, dtype=float)

    def _placed(self, variable: Variable) -> Variable:
        """With the role that its name usually has, and named after the experiment's reaction."""
        if not isinstance(variable.role, Role | None) or not isinstance(variable.of, str):
            raise InputError(
                f'{variable.name!r} needs a role like role=mf.Role.AFFINITY, and text like of="first site".'
            )
        if variable.role is None and isinstance(variable.name, str):
            match self._usual_names.get(variable.name):
                case Meaning(role, of):
                    variable = dataclasses.replace(variable, role=role, of=of)
                case Role() as role:
                    variable = dataclasses.replace(variable, role=role)
        # What has no role may be part of the chemistry, and so must not be shared with another reaction.
        of_the_reaction = variable.role is None or variable.role in OF_BINDING
        if not self._ending or not of_the_reaction or variable.common:
            return variable
        variable = dataclasses.replace(variable, of=self._of_the_reaction(variable.of))
        if variable.kind == "nuisance":
            return variable
        if variable.artefact:
            return dataclasses.replace(variable, name=f"{variable.name}{self._ending}")
        label = f"{variable.label or variable.name}{self._ending.replace('_', ' ')}"
        return dataclasses.replace(variable, name=f"{variable.name}{self._ending}", label=label)

    def _of_the_reaction(self, of: str) -> str:
        return f"{of}{self._ending}".removeprefix("_")

    def _unknown(self, variable: Variable, stated: Distribution, dims: Dims | None) -> Array:
        if not isinstance(stated, Distribution):
            raise InputError(
                f"The prior of {variable.name!r} is not a distribution. Use one such as "
                "Uniform(0, 1), or Fixed(1) for a constant."
            )
        if not isinstance(variable.unit, str):
            raise InputError(f'The unit of {variable.name!r} must be text, as in unit="1/s".')
        variable = self._shaped(variable, stated.shape, dims)
        prior = self._replaced(variable.name, stated)
        return (self._pool if variable.name in self._pooled else self._draw)(variable, prior)

    def _replaced(self, name: str, stated: Distribution) -> Distribution:
        given = self._priors.get(name, stated)
        return given.over(stated) if isinstance(given, Particular) else given

    def _pool(self, variable: Variable, prior: Distribution) -> Array:
        """Each experiment gets its own value, from a population whose mean has the stated prior."""

        def shared(part: str, default: Distribution, unit: str, about: str) -> Array:
            name = f"{variable.name}_{part}"
            label = f"{part} of {variable.label}"
            own = Variable(name, "param", variable.shape, variable.dims, unit, label, about)
            self._claim(name)
            return self._draw(own, self._replaced(name, default))

        population = Population(variable.name, prior)
        mean = shared("mean", prior, variable.unit, "typical value over the experiments")
        if population.logarithmic:
            unit = ""
            about = "standard deviation of its logarithm between experiments"
        else:
            unit = variable.unit
            about = "standard deviation between experiments"
        spread = shared("spread", population.spread(), unit, about)
        return self._draw(dataclasses.replace(variable, kind="nuisance"), population.member(mean, spread))

    def _draw(self, variable: Variable, prior: Distribution) -> Array:
        prior = prior.given({site.variable.name: site.value for site in self._trace.sites})
        if len(variable.shape) < prior.event_ndim:
            raise InputError(
                f"The {prior.family} prior is for several numbers, and does not fit {variable.name!r}, "
                f'whose shape is {variable.shape}. Give the parameter dims, as in dims={{"site": 2}}.'
            )
        if not _broadcasts(prior.shape, variable.shape):
            raise InputError(
                f"The {type(prior).__name__} prior of shape {prior.shape} does not fit {variable.name!r}, "
                f"whose shape is {variable.shape}. Correct the prior's arguments or the parameter's dims."
            )
        if isinstance(prior, Fixed):
            site = Site(
                variable, jnp.broadcast_to(jnp.asarray(prior.value, dtype=float), variable.shape), prior
            )
        else:
            free_shape = tuple(prior.transform().inverse_shape(variable.shape))
            variable = dataclasses.replace(variable, free_shape=free_shape)
            site = self._choose(variable, prior)
        self._trace.sites.append(site)
        return site.value

    def _shaped(self, variable: Variable, shape: Shape, dims: Dims | None) -> Variable:
        self._claim(variable.name)
        if dims is None:
            dims = {f"{variable.name}_dim_{axis}": size for axis, size in enumerate(shape)}
        named = _labelled(variable.name, dims)
        earlier = dict(pair for site in self._trace.sites for pair in site.variable.dims)
        taken = {*_RESERVED, variable.name, *(site.variable.name for site in self._trace.sites)}
        for dim, labels in named:
            if (
                dim in taken
                or "/" in dim
                or earlier.get(dim, labels) != labels
                or len(set(labels)) < len(labels)
            ):
                raise InputError(
                    f"The dimension {dim!r} of {variable.name!r} clashes with another name or repeats a "
                    "label. Give it a name and labels of its own."
                )
        shape = tuple(len(labels) for _, labels in named)
        return dataclasses.replace(variable, shape=shape, dims=named, label=variable.label or variable.name)

    def _claim(self, name: object) -> None:
        if not isinstance(name, str) or not name.isidentifier() or name in _RESERVED:
            raise InputError(
                f"{name!r} cannot be a name. Use letters, digits and underscores, other than "
                f"{', '.join(_RESERVED)}; label= takes any text."
            )
        sites = self._trace.sites
        observations = self._trace.observations
        dims = [dim for site in sites for dim, _ in site.variable.dims]
        if name in [*(s.variable.name for s in sites), *(o.observable.name for o in observations), *dims]:
            raise InputError(f"The name {name!r} is declared twice. Give each quantity its own name.")


def _labelled(name: str, dims: object) -> tuple[tuple[str, tuple], ...]:
    def labels(size: object) -> tuple:
        if isinstance(size, int | np.integer):
            return tuple(range(size))
        return tuple(size) if isinstance(size, Iterable) and not isinstance(size, str | Array) else ()

    named = tuple((dim, labels(size)) for dim, size in dims.items()) if isinstance(dims, Mapping) else None
    if named is None or not all(isinstance(dim, str) and each for dim, each in named):
        size = dims if isinstance(dims, int) and dims > 0 else 2
        raise InputError(
            f'The dims of {name!r} must give each axis a name, and a whole length or labels: dims={{"site": '
            f'{size}}} or dims={{"state": ["open", "shut"]}}.'
        )
    return named


def _broadcasts(shape: Shape, to: Shape) -> bool:
    return len(shape) <= len(to) and all(a in (1, b) for a, b in zip(shape[::-1], to[::-1], strict=False))
