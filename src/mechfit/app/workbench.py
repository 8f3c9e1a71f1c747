"""An open project: its changes, its fit, and whether the results still belong to it."""

import asyncio
import copy
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from mechfit.app import changes, drops
from mechfit.app import study as studies
from mechfit.app.answers import Declared, Recognised, Shown
from mechfit.app.changes import Change
from mechfit.app.project import COMPARED, RESULTS, Project
from mechfit.app.questions import Answer, Questions
from mechfit.app.study import Run, Study
from mechfit.app.workers import Worker
from mechfit.errors import InputError, listed
from mechfit.runtime.progress import Progress

_MOST_RUNS = 500
_BETWEEN_NEWS = 0.25  # seconds; progress is announced far more often than a page can be drawn


@dataclass
class Work:
    """A fit or a comparison that is going on, or that ended without a result."""

    folder: str
    digest: str
    progress: Progress
    task: asyncio.Task | None = None
    early: Shown | None = None
    error: str = ""


class Workbench:
    def __init__(self, project: Project, own_models: Sequence[str]) -> None:
        self.project, self._own = project, list(own_models)
        self.reader, self._fitter = Worker(project.folder), Worker(project.folder)
        self.questions = Questions(self.reader, self.announce)
        self.models: dict[str, Declared] = {}
        self.work: Work | None = None
        self.following = False  # from Fit to Cancel, every change is fitted
        self.tick, self._news, self._soon = 0, asyncio.Event(), False
        self._tasks: list[asyncio.Task] = []

    async def start(self) -> None:
        drops.discard_unfinished(self.project.folder)
        self.models = await self.reader.call("declaring:models", self._own)
        starting = self.questions.answer_forever(), self._fitter.call("fitting:warm_up")
        self._tasks = [*map(asyncio.create_task, starting)]

    def close(self) -> None:
        for task in [*self._tasks, self.work and self.work.task]:
            if task:
                task.cancel()
        self.reader.stop()
        self._fitter.stop()

    def announce(self) -> None:
        """Have every page drawn again."""
        self.tick, self._soon = self.tick + 1, False
        self._news.set()
        self._news = asyncio.Event()

    async def news_since(self, tick: int) -> None:
        if tick == self.tick:
            await self._news.wait()

    @property
    def study(self) -> Study:
        return self.project.study

    def text(self, study: Study) -> str:
        """Its study file, or nothing if it has none."""
        try:
            return studies.as_toml(studies.tables(study, self.models))
        except InputError:
            return ""

    @property
    def digest(self) -> str:
        runs = self.study.fitted(self.models)
        own = [m.reference.rpartition(":")[0] for r in runs if (m := self.models.get(r.model)) and m.own]
        paths = [*(each.path for each in runs), *self.study.serving(self.models), *filter(None, own)]
        return self.project.digest(self.text(self.study), paths)

    def change(self, asked: Sequence[Change]) -> None:
        """They are one step to undo, and are made all or not at all."""
        study = copy.deepcopy(self.study)
        for each in asked:
            changes.apply(study, each, self.models)
        self._record(study)

    def _record(self, study: Study) -> None:
        if study != self.study:
            self.project.record(study, self.text(study))
            self._changed()

    def step(self, steps: int) -> None:
        if study := self.project.beside(steps):
            self.project.step(steps, self.text(study))
            self._changed()

    def _changed(self) -> None:
        self.questions.forget_waiting()
        if self.work and self.work.digest != self.digest:
            self._stop()
        if (
            self.following
            and not self.work
            and self.text(self.study)
            and self.project.fitted(RESULTS) != self.digest
        ):
            self.fit()
        self.announce()

    async def add(self, paths: Sequence[str]) -> tuple[str, list[str]]:
        """Files that have come into the project's folder. Returns the first one's name, and any remarks."""
        preferred = [
            *(e.model for e in reversed(self.study.fitted(self.models))),
            *(n for n, m in self.models.items() if m.own),
        ]
        found, said = list[Recognised](), list[str]()
        for path in paths:  # one at a time, so that a file which ends the worker harms no other
            try:
                found += await self.reader.call("recognising:files", path, self._own, preferred)
            except InputError as error:
                found.append(Recognised(path, (), "", str(error)))
        study, known = copy.deepcopy(self.study), {each.path for each in self.study.runs}
        if again := [PurePosixPath(each.path).name for each in found if each.path in known]:
            said.append(f"The project has {listed(again, 4)} already.")
        new = [each for each in found if each.path not in known]
        for run in (run for run in study.runs if run.simulated and any(each.model for each in new)):
            run.ticked = False
        # Instruments are joined only on request: a stray table must not slip into a fit.
        usual = statistics.mode([e.model for e in study.fitted(self.models) or new if e.model] or [""])
        for each in new:
            name, ticked = _name(study, each.path), bool(each.model) and each.model == usual
            study.runs.append(Run(name, each.path, each.model, [*each.models], each.refusal, ticked))
        if len(study.runs) > _MOST_RUNS:
            raise InputError(f"A project holds up to {_MOST_RUNS} files. For more, use mechfit batch.")
        added = sorted(study.runs[len(self.study.runs) :], key=lambda each: not each.ticked)
        self._record(study)
        return added[0].name if added else "", said

    async def add_example(self, model: str) -> str:
        if model not in self.models:
            raise InputError(f"There is no model {model}.")
        path, settings = await self.reader.call("declaring:example", self.models[model].reference)
        study = copy.deepcopy(self.study)
        for run in study.runs:  # made-up data are never fitted together with measured ones
            run.ticked = run.path == path
        if not any(run.ticked for run in study.runs):
            like = [name for name, each in self.models.items() if each.record == self.models[model].record]
            study.runs.append(Run(_name(study, path), path, model, like, settings=settings, simulated=True))
        self._record(study)
        return next(run.name for run in study.runs if run.ticked)

    def result(self, folder: str) -> Answer:
        """What is stored in that folder, whether or not it is stale."""
        if not (digest := self.project.fitted(folder)):
            return Answer(current=True)
        return self.questions.ask(folder, "fitting:opened", folder, digest)

    def fit(self) -> None:
        studies.tables(self.study, self.models)
        self.following = True
        self._start(RESULTS, "fitting:fit")

    def compare(self, rivals: Sequence[Change]) -> None:
        """The present study is always one of them."""
        if not rivals or any(each.do not in ("model", "option") for each in rivals):
            raise InputError("Tick at least one model to set against the present one.")
        first = next(iter(self.study.fitted(self.models)), Run("", "")).model
        stated = ", ".join(f"{name}={value}" for name, value in self.study.options.get(first, {}).items())
        found = {f"{first} {stated}".strip(): studies.tables(self.study, self.models, "../")}
        for each in rivals:
            changes.apply(study := copy.deepcopy(self.study), each, self.models)
            name = each.value if each.do == "model" else f"{each.run} {each.name}={each.value}"
            found[name] = studies.tables(study, self.models, "../")
        self._start(
            COMPARED, "fitting:compare", {re.sub(r"[^\w =,+-]", "_", n)[:80]: t for n, t in found.items()}
        )

    def cancel(self) -> None:
        self.following = False
        self._stop()
        self.announce()

    def _stop(self) -> None:
        if self.work and self.work.task:
            self.work.task.cancel()
        self.work = None

    def _start(self, folder: str, job: str, *arguments: object) -> None:
        self._stop()
        self.work = work = Work(folder, self.digest, Progress("Starting"))
        work.task = asyncio.create_task(self._do(work, job, *arguments))
        self.announce()

    async def _do(self, work: Work, job: str, *arguments: object) -> None:
        def hear(news: Progress | Shown) -> None:
            if isinstance(news, Shown):
                work.early = news
                self.announce()
            else:
                work.progress = news
                if not self._soon:
                    self._soon = True
                    asyncio.get_running_loop().call_later(_BETWEEN_NEWS, self.announce)

        try:
            shown = await self._fitter.call(job, work.digest, *arguments, hear=hear)
        except InputError as error:
            work.error, work.task, work.early = str(error), None, None
        else:
            self.questions.know(work.folder, "fitting:opened", work.folder, work.digest, value=shown)
            self.work = None
        self.announce()


def _name(study: Study, path: str) -> str:
    """Brackets would be taken for part of a setting's name."""
    name = stem = PurePosixPath(path).stem.translate(str.maketrans("[]", "()")).strip() or "file"
    taken, number = {each.name for each in study.runs}, 1
    while name in taken:
        name = f"{stem} ({(number := number + 1)})"
    return name
