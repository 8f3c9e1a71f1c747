"""Divide files into the samples of a batch. What is wrong with one sample, or one file, costs only that."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from mechfit.data.layout import items
from mechfit.data.reading import Reading
from mechfit.errors import InputError, unknown
from mechfit.inputs import controls, experiments, grouping, setup, sources
from mechfit.inputs.addresses import Address, plain_names
from mechfit.inputs.experiments import Experiment
from mechfit.inputs.grouping import Stated
from mechfit.inputs.settings import reaching
from mechfit.keys import Key
from mechfit.language.model import Model
from mechfit.runtime.authorship import blamed
from mechfit.runtime.executor import Executor
from mechfit.runtime.progress import announce, check_cancelled

_ENOUGH_TO_SHUFFLE = 5  # rows; so many show whether a model takes its rows in turn


@dataclass(frozen=True)
class Sample:
    name: str
    files: tuple[str, ...]
    experiments: dict[str, Experiment] = field(default_factory=dict)  # with their controls
    settings: dict[str, object] = field(default_factory=dict)  # those that reach it
    refusal: InputError | None = None  # why it cannot be fitted

    @property
    def names(self) -> set[str]:
        """By which a setting or a prior reaches it."""
        return {n for name, each in self.experiments.items() for n in (*each.aliases, name)}


@dataclass
class _Read:
    """One sample as it was read."""

    files: list[str] = field(default_factory=list)
    stated: dict[str, Stated] = field(default_factory=dict)
    refusal: InputError | None = None


def as_refusal(error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    return InputError(f"{error!r}. Fit it alone to see where.")


def usual_labels(model: Model, files: Mapping[str, Path], settings: Mapping[str, object]) -> str:
    """What tells samples apart if the user does not say. The first file that can be read settles it."""
    refusals = []
    for name, path in files.items():
        try:
            titles = sources.sample_labels(model, path, reaching((Address.of(name), name), model, settings))
        except Exception as error:  # its row will say what is wrong
            refusals.append((path, error))
            continue
        if len(files) == 1 or titles == ["file"]:
            titles = [each for each in titles if each != "file"]
        return ",".join(titles)
    # Read as one sample, a screen's file could be refused for another reason than the true one.
    path, first = refusals[0]
    if isinstance(first, InputError) and all(str(each) == str(first) for _, each in refusals):
        raise first.within(path)
    return ""


class Samples:
    """`by` names the labels that tell samples apart. Without any, each file is one."""

    def __init__(
        self,
        model: Model,
        files: Mapping[str, Path],
        settings: Mapping[str, object],
        by: str,
        tasks: Executor | None = None,
    ) -> None:
        self.model = model
        self.tasks = tasks
        self.files = files
        self.by = by or "file"
        models = dict.fromkeys(files, model)
        self.settings, self.groups = grouping.groups_of(models, settings, self.by)
        if "file" in items(self.by):
            self.groups = {name: name for name in files}
        experiments.check_names(models, self.settings)
        self._read: dict[tuple, dict[str, _Read]] = {}
        self._in_turn: dict[tuple, bool] = {}
        self.names = list(self._divided({}))
        for key in self.settings:
            self.check_label(Key(key))

    def check_label(self, key: Key) -> None:
        """Refuse a setting or a prior whose brackets name no sample and no file."""
        if key.label and key.label not in self._labels:
            raise unknown("sample or file", key.label, plain_names(self._labels))

    @functools.cached_property
    def _labels(self) -> dict[str, None]:
        stated = (pair for each in self._divided({}).values() for pair in each.stated.items())
        aliases = (n for name, each in stated for n in (name, *each.aliases))
        return dict.fromkeys([*self.names, *self.files, *aliases])

    def __getitem__(self, name: str) -> Sample:
        read = self._divided({})[name]
        names = {"", *(n for own, each in read.stated.items() for n in (own, *each.aliases))}
        settings = {key: value for key, value in self.settings.items() if Key(key).label in names}

        def gather(more: dict[str, str]) -> dict[str, Experiment]:
            own = self._divided(more)[name]
            if own.refusal:
                raise own.refusal
            return experiments.built(own.stated, *controls.named({name: self.model}, settings | more))

        try:
            found = setup.as_the_model_allows(gather, self._takes_rows_in_turn)
        except Exception as error:
            return Sample(name, tuple(read.files), refusal=as_refusal(error))
        return Sample(name, tuple(read.files), {n: _light(each) for n, each in found.items()}, settings)

    def readings(self, name: str) -> list[tuple[str, Reading]]:
        """A sample's experiments as they were read, each with its file's path."""
        opened = (each.source for each in self._divided({})[name].stated.values())
        return [(each.files[0], each.reading) for each in opened if isinstance(each, sources.Opened)]

    def labels(self, file: str, reading: Reading) -> dict[str, str]:
        """What is said of an experiment of the file of this name. The labels of `by` come first."""
        whole = {key: self.groups[file] for key in items(self.by) if key in ("file", "group") and self.groups}
        return whole | (reading.part.grouped_by if reading.part else {}) | reading.labels

    def _takes_rows_in_turn(self, found: Mapping[str, Experiment]) -> bool:
        """That is a property of the model, and costs more to find than a short curve does to fit."""
        kind = tuple(each.applied for each in found.values())
        if kind in self._in_turn:
            return self._in_turn[kind]
        if self.tasks is None:
            answer = setup.takes_rows_in_turn(found)
        else:  # what it compiles is needed by the workers, and not here
            (answer,) = self.tasks.map(setup.takes_rows_in_turn, [{n: _light(e) for n, e in found.items()}])
        if answer or all((each.record.rows or 0) >= _ENOUGH_TO_SHUFFLE for each in found.values()):
            self._in_turn[kind] = answer
        return answer

    def _divided(self, more: Mapping[str, str]) -> dict[str, _Read]:
        """The files are read once for each set of further settings."""
        key = tuple(more.items())
        if key not in self._read:
            found: dict[str, _Read] = {}
            for at, name in enumerate(self.files):
                announce("Reading the data", at / len(self.files))
                check_cancelled()
                self._add(found, name, self.settings | dict(more))
            self._read[key] = found
        return self._read[key]

    def _add(self, found: dict[str, _Read], name: str, settings: Mapping[str, object]) -> None:
        """Enter the samples of one file."""
        path = self.files[name]
        whole = self.groups.get(name, "")
        is_divided = not {*items(self.by)} <= ({"file", "group"} if self.groups else set())
        refused: dict[str, InputError] = {}
        try:
            with blamed("The model's record"):
                stated = grouping.divided(
                    {name: self.model},
                    {name: path},
                    settings,
                    self.by,
                    self.groups,
                    refused if is_divided else None,
                )
        except Exception as error:
            if is_divided and len(self.files) == 1:
                raise
            own = found.setdefault(str(path) if is_divided else whole, _Read())
            own.files.append(str(path))
            own.refusal = as_refusal(error)
            return
        for part, each in stated.items():
            own = found.setdefault(each.group, _Read())
            own.files += [] if str(path) in own.files else [str(path)]
            title = f"{name} {part}" if is_divided and len(self.files) > 1 else part
            own.stated[title] = each._replace(group="")  # alone, a sample is in no group
        for group, refusal in refused.items():
            own = found.setdefault(f"{whole} {group}".strip(), _Read())
            own.files += [] if str(path) in own.files else [str(path)]
            own.refusal = refusal.within(path)


def _light(experiment: Experiment) -> Experiment:
    """Without the rest of its file, which would travel to a worker with every sample."""
    if experiment.part is None:
        return experiment
    return replace(
        experiment, part=replace(experiment.part, readings=None, curves=(), controls=(), whole=None)
    )
