"""How a fit's variables are laid out: their axes, their owners, and what each depends on."""

import copy
import functools
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from mechfit.data.record import Record, family_of
from mechfit.data.roles import Declared, Meaning, Role, Roles
from mechfit.keys import Key
from mechfit.language.arrangement import Arrangement, Axis
from mechfit.language.compiling import Signature
from mechfit.language.prior import JointPrior
from mechfit.language.program import sources
from mechfit.language.tracing import Prototype

type _Reach = dict[str, set[str]]


@functools.lru_cache(32)
def _known_of(signature: Signature) -> dict[str, _Reach]:
    """What has been traced for problems of one form. Tracing it again would take a tenth of a small fit."""
    return {}


class Structure:
    def __init__(
        self,
        prior: JointPrior,
        prototype: Prototype,
        experiments: Mapping[str, Record],
        arrangement: Arrangement,
    ) -> None:
        self.prior = prior
        self.prototype = prototype
        self.experiments = experiments
        self.program = prior.program
        self.arrangement = arrangement
        self.variables = {variable.name: variable for variable in self.program.variables}
        self._known = _known_of(Signature(self.program, prior.inputs))

    def owners(self, name: str) -> list[str]:
        """The experiments that have this variable."""
        return [list(self.experiments)[index] for index in self.program.owners[name]]

    def roles(self, experiment: str) -> Roles:
        """What that experiment's own model declares its single numbers to be."""
        index = list(self.experiments).index(experiment)
        stack = next(at for at, members in enumerate(self.program.members) if index in members)
        variables = (site.variable for site in self.prototype.traces[stack].sites)
        return Roles(
            {
                v.name: Declared(v.role, v.of, v.unit, v.label, v.kind)
                for v in variables
                if not (v.shape or v.artefact)
            }
        )

    @property
    def headline(self) -> list[str]:
        """The quantities that a paper gives, in its order. It is empty if the first model names none."""
        return list(dict.fromkeys(name for names in self._headline for name in names))

    @property
    def leading(self) -> list[str]:
        """Of those, the first that has each role, such as Kd, dG and dH."""
        return list(dict.fromkeys(names[0] for names in self._headline if names))

    @functools.cached_property
    def _headline(self) -> list[list[str]]:
        families = {name: family_of(record) for name, record in self.experiments.items()}
        if not next(iter(families.values())).headline:
            return []
        found: dict[Role | Meaning, list[str]] = {}
        for experiment, family in families.items():
            roles = self.roles(experiment)
            for wanted in family.headline:
                if isinstance(wanted, Meaning):
                    names = roles.named(wanted.role, of=wanted.of)
                else:
                    names = roles.named(wanted)
                found.setdefault(wanted, []).extend(each for name in names for each in self._pooled(name))
        return list(found.values())

    def _pooled(self, name: str) -> list[str]:
        """The quantity, and those that describe its population if it is pooled."""
        return [name, f"{name}_mean", f"{name}_spread"] if name in self.program.pooled else [name]

    def axis(self, name: str) -> Axis | None:
        """None for a variable that has one value in the whole fit."""
        return self._axes[name]

    def key(self, name: str, experiment: str) -> Key:
        """Of the value that this experiment has of a variable."""
        axis = self.axis(name)
        return Key.of(name, axis.labels[axis.rows[experiment]]) if axis else Key(name)

    def sharing(self, key: str) -> list[str]:
        """The experiments that have one number, such as `dG[mutant]`."""
        key = Key(key)
        axis = self.axis(key.name)
        if axis is None:
            return self.owners(key.name)
        label = key.label
        if self.variables[key.name].dims:
            label = max((each for each in axis.labels if key.label.startswith(f"{each},")), key=len)
        return [owner for owner, row in axis.rows.items() if axis.labels[row] == label]

    def reported(self, name: str, values: Any) -> Any:
        """A batch of a site's values, with those of a derived quantity that experiments share given once."""
        if self.variables[name].kind != "derived" or self.program.experiments == 1:
            return values
        axis = self.axis(name)
        if axis is None:
            return values[:, 0]
        if axis.kind == "experiment":
            return values
        rows = np.array([*axis.rows.values()])
        stack = np.stack if isinstance(values, np.ndarray) else jnp.stack
        return stack([values[:, rows == row].mean(axis=1) for row in range(len(axis.labels))], axis=1)

    @functools.cached_property
    def depends_on(self) -> dict[str, set[str]]:
        """The unknowns from which each variable is computed."""
        return {name: self._reach[name] & self.variables.keys() for name in self.variables}

    @property
    def fields_behind_the_priors(self) -> set[str]:
        """The records' fields that reach any prior, constraint or variable."""
        reach = set().union(self._reach[".priors"], *(self._reach[name] for name in self.variables))
        return {each[1:] for each in reach if each[0] == "."}

    @functools.cached_property
    def parents(self) -> dict[str, list[str]]:
        """The unknowns on which each prior depends."""
        if "parents" not in self._known:
            self._known["parents"] = sources(self.prior.at, self.prior.typical)
        return {name: sorted(self._known["parents"][name]) for name in self.prior.typical}

    @functools.cached_property
    def _axes(self) -> dict[str, Axis | None]:
        found: dict[str, Axis | None] = dict.fromkeys(self.variables)
        for name, variable in self.variables.items() if self.program.experiments > 1 else ():
            groups = {owner: self.arrangement.groups.get(owner, "") for owner in self.owners(name)}
            kind = self._level(name, groups) if variable.kind == "derived" else variable.kind
            if kind == "group" or name in dict(self.program.grouped):
                found[name] = Axis.over("group", groups)
            elif kind != "param":
                found[name] = Axis.over("experiment", {owner: owner for owner in groups})
        return found

    def _level(self, name: str, groups: dict[str, str]) -> str:
        """Whether a derived quantity is like a "param", a "nuisance" or a parameter of each "group"."""
        reach = self._reach[name]
        value = self.prototype.sites[name].value
        if any(self.variables[each].kind == "nuisance" for each in self.depends_on[name]):
            return "nuisance"
        fields = {each[1:] for each in reach if each[0] == "."}
        by_group = reach & dict(self.program.grouped).keys()
        # Two models may each derive one name in their own way.
        if not fields and not by_group and np.all(value == value[0]):
            return "param"
        # The model itself says which conditions are as good as equal, such as temperatures within 0.5 K.
        first = {group: owner for owner, group in reversed(groups.items())}
        numbers = {owner: self.experiments[owner].padded().numbers() for owner in groups}
        alike = all(
            np.array_equal(numbers[owner].get(field, ()), numbers[first[group]].get(field, ()))
            for field in fields - {each[1:] for each in self._reach["."]}
            for owner, group in groups.items()
        )
        return "group" if by_group and alike and all(groups.values()) else "nuisance"

    @property
    def _reach(self) -> _Reach:
        """The unknowns and the records' `.fields` that reach each variable, and as "." any `m.same`.

        ".priors" has those that reach any prior or constraint.
        """
        if "reach" not in self._known:
            self._known["reach"] = self._traced_reach()
        return self._known["reach"]

    def _traced_reach(self) -> _Reach:
        def values(given: dict[str, Any]) -> dict[str, Any]:
            records = [copy.copy(each) for each in self.prior.inputs.groups]
            for name in fields:
                for at, value in given[name].items():
                    vars(records[at])[name[1:]] = value
            traces = self.program.traces(self.prior.inputs._replace(groups=tuple(records)), "values", given)
            same = [each.value for trace in traces for each in trace.conditions]
            priors = [site.prior for trace in traces for site in trace.sites]
            constraints = [traces[at].requirements[key] for at, key in self.program.constraints]
            found = {name: site.value for name, site in self.program.sites(traces).items()}
            return found | {".": same, ".priors": (priors, constraints)}

        fields: dict[str, dict[int, Any]] = {}
        for at, record in enumerate(self.prior.inputs.groups):
            for name, value in record.numbers().items():
                fields.setdefault(f".{name}", {})[at] = value
        return sources(values, self.prior.typical | fields)
