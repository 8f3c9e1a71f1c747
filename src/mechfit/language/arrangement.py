"""How the experiments of a fit are grouped, and so which of them share each value of a variable."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mechfit.errors import InputError, unknown
from mechfit.language.program import Program
from mechfit.language.trace import Site, Trace, Variable
from mechfit.remedies import DropArgument, Remedy

type PointNumbers = Mapping[tuple[str, str], Sequence[int]]  # from 1, by experiment and observation


class Qualifiers(NamedTuple):
    """For each value of one observation; see `censored.qualified`."""

    side: np.ndarray | None = None
    count: np.ndarray | None = None  # type: ignore[assignment]
    spread: np.ndarray | None = None
    dropped: np.ndarray | None = None  # it is shown, but not fitted


@dataclass(frozen=True)
class Arrangement:
    groups: Mapping[str, str] = field(default_factory=dict)  # by experiment; a control is in none
    shared: Sequence[str] = ()  # the parameters that the groups have in common
    qualifiers: Mapping[str, Mapping[str, Qualifiers]] = field(default_factory=dict)  # by experiment and name
    set_aside: PointNumbers = field(default_factory=dict)  # which are shown, but not fitted

    def briefly(self, names: Sequence[str]) -> list[str]:
        """The experiments' names, with a group's in place of its members' where all of them are meant."""
        partly = {group for name, group in self.groups.items() if name not in names}
        groups = ((name, self.groups.get(name)) for name in names)
        return list(dict.fromkeys(group if group and group not in partly else name for name, group in groups))

    def sharing(self, names: Sequence[str]) -> list[list[int]]:
        """Sets of experiments, by their places, whose conditions must agree. Separate groups' need not."""
        groups = ["" if self.shared else self.groups.get(name, "") for name in names]
        return [[at for at, own in enumerate(groups) if own == group] for group in dict.fromkeys(groups)]


class Axis(NamedTuple):
    """Along which a variable has one value for each experiment, or for each group."""

    kind: str  # "experiment" or "group"
    labels: list[str]
    rows: dict[str, int]  # each experiment's

    @classmethod
    def over(cls, kind: str, labelled: Mapping[str, str]) -> "Axis":
        labels = list(dict.fromkeys(labelled.values()))
        return cls(kind, labels, {name: labels.index(label) for name, label in labelled.items()})


def grouped(program: Program, names: Sequence[str], arrangement: Arrangement) -> Program:
    """With a value of each parameter for each group, but for those that are common to all."""
    parameters = [each.name for each in program.variables if each.kind == "param"]
    stray = [name for name in arrangement.shared if name not in parameters]
    if stray:
        raise unknown("parameter to share", stray[0], parameters)

    def rows(variable: Variable) -> tuple[int, ...]:
        groups = {names[at]: arrangement.groups.get(names[at], "") for at in program.owners[variable.name]}
        common = variable.common or variable.name in arrangement.shared or variable.free_shape is None
        if variable.kind != "param" or common or not all(groups.values()):
            return ()
        return tuple(Axis.over("group", groups).rows.values())

    by_name = {each.name: rows(each) for each in program.variables}
    found = tuple((name, own) for name, own in by_name.items() if own)
    if arrangement.groups and not any(by_name[each.name] for each in program.variables if not each.artefact):
        raise InputError(
            "The groups would have no parameter of their own. Share fewer.",
            Remedy.of("To fit them as one group", DropArgument("by"), DropArgument("shared")),
        )
    return dataclasses.replace(program, grouped=found)


def by_group(program: Program, sites: Mapping[str, Site]) -> dict[str, Site]:
    """These sites, which have an entry for every experiment, with one for each group in its place."""
    return {
        name: program.firsts(name, site) if name in dict(program.grouped) else site
        for name, site in sites.items()
    }


def with_dropped(
    program: Program, names: Sequence[str], traces: Sequence[Trace], arrangement: Arrangement
) -> dict[str, dict[str, Qualifiers]]:
    """The qualifiers, with a mask for the measurements that are set aside, padded as their stack is.

    The mask is there even if it is empty, so that a refit without some points needs no compilation.
    """
    found: dict[str, dict[str, Qualifiers]] = {}
    for members, trace in zip(program.members, traces, strict=True):
        for at, observation in itertools.product(members, trace.observations):
            name = observation.observable.name
            shape = observation.use.shape[1 if program.experiments > 1 else 0 :]
            said = arrangement.qualifiers.get(names[at], {}).get(name, Qualifiers())
            said = Qualifiers(*(_lengthened(each, shape) for each in said))
            numbers = arrangement.set_aside.get((names[at], name), ())
            if numbers or observation.value is not None:
                dropped = np.zeros(shape, bool)
                dropped.flat[np.array(numbers, int) - 1] = True
                said = said._replace(dropped=dropped)
            if any(each is not None for each in said):
                found.setdefault(names[at], {})[name] = said
    return found


def _lengthened(values: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray | None:
    """With its last row repeated, as that of a padded table is."""
    if values is None or not shape:
        return values
    return np.take(values, np.arange(shape[0]), axis=0, mode="clip")


def stacked_qualifiers(
    program: Program, names: Sequence[str], qualifiers: Mapping[str, Mapping[str, Qualifiers]]
) -> tuple[dict, ...]:
    """As the experiments are stacked. One that lacks what its neighbour has gets plain values."""

    def stack(own: list[Qualifiers]) -> Qualifiers:
        def part(arrays: Sequence[np.ndarray | None], plain: float) -> np.ndarray | None:
            like = next((each for each in arrays if each is not None), None)
            if like is None or program.experiments == 1:
                return like
            return np.stack([np.full_like(like, plain) if each is None else each for each in arrays])

        return Qualifiers(*map(part, zip(*own, strict=True), (0, 1, 0, 0)))

    stacks = ([qualifiers.get(names[at], {}) for at in members] for members in program.members)
    return tuple(
        {name: stack([each.get(name, Qualifiers()) for each in own]) for name in set().union(*own)}
        for own in stacks
    )
