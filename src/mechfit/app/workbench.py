"""An open project: its changes, its fit, and whether the results still belong to it."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from mechfit import Finding, InputError, Progress
from mechfit.app import adding, changes, drops, rivals, study_file
from mechfit.app.answers import Recognised
from mechfit.app.changes import Change
from mechfit.app.plan import Plan, work_out
from mechfit.app.project import COMPARED, RESULTS, STUDY, Project
from mechfit.app.questions import Answer, Questions
from mechfit.app.study import Study
from mechfit.app.workers import Job, Worker
from mechfit.views import ModelForm, ResultView

_BETWEEN_NEWS = 0.25  # seconds; progress is announced far more often than a page can be drawn
_PAUSE = 1.0  # seconds without a change, after which a study is compiled
_MOST_NAMED = 4  # files in one remark

type Hearer = Callable[[Progress | ResultView], None]


@dataclass
class Work:
    """A fit or a comparison that is going on, or that ended without a result."""

    folder: str
    digest: str
    progress: Progress
    task: asyncio.Task | None = None
    early: ResultView | None = None
    error: InputError | None = None


class _Compiling(NamedTuple):
    digest: str
    task: asyncio.Task


class Workbench:
    def __init__(self, project: Project, own_models: Sequence[str], prepare: Callable[[], None]) -> None:
        """`prepare` is for each worker's process."""
        self.project = project
        self.reader = Worker(project.folder, prepare)
        self.questions = Questions(self.reader, self.announce)
        self.models: dict[str, ModelForm] = {}
        self.work: Work | None = None
        self.following = False  # from Fit to Cancel, every change is fitted
        self.tick = 0  # rises whenever the page would look different
        self._own_models = list(own_models)
        self._fitter = Worker(project.folder, prepare)
        self._news = asyncio.Event()
        self._news_is_due = False
        self._tasks: list[asyncio.Task] = []
        self._compiling: _Compiling | None = None

    async def start(self) -> None:
        drops.discard_unfinished(self.project.folder)
        self.models = await self.reader.call(Job("reading:models", (self._own_models,)))
        self._tasks = [
            asyncio.create_task(self.questions.answer_forever()),
            asyncio.create_task(self._fitter.call(Job("fitting:warm_up"))),
        ]
        self._compile_meanwhile()

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._compiling:
            self._compiling.task.cancel()
        self._stop()
        self.reader.stop()
        self._fitter.stop()

    def announce(self) -> None:
        """Have every page drawn again."""
        self.tick += 1
        self._news_is_due = False
        self._news.set()
        self._news = asyncio.Event()

    async def news_since(self, tick: int) -> None:
        if tick == self.tick:
            await self._news.wait()

    @property
    def plan(self) -> Plan:
        return work_out(self.project.study, self.models)

    def digest(self, plan: Plan) -> str:
        own_models = [self.models[name].file for name in plan.options if self.models[name].file]
        return self.project.digest(_text_if_any(plan), [*plan.files, *own_models])

    def change(self, asked: Sequence[Change]) -> None:
        """They are one step to undo, and are made all or not at all."""
        self._record(changes.changed(self.project.study, asked, self.models))

    def _record(self, study: Study) -> None:
        if study != self.project.study:
            self.project.record(study, _text_if_any(work_out(study, self.models)))
            self._follow_change()

    def step(self, steps: int) -> None:
        study = self.project.beside(steps)
        if study:
            self.project.step(steps, _text_if_any(work_out(study, self.models)))
            self._follow_change()

    def _follow_change(self) -> None:
        self.questions.forget_waiting()
        plan = self.plan
        digest = self.digest(plan)
        if self.work and self.work.digest != digest:
            self._stop()
        if self.following and not self.work and not plan.obstacle and self.project.fitted(RESULTS) != digest:
            self.fit()
        self._compile_meanwhile()
        self.announce()

    def _compile_meanwhile(self) -> None:
        """The fitting worker has nothing else to do while the user looks at the data."""
        plan = self.plan
        digest = self.digest(plan)
        if self._compiling and self._compiling.digest == digest:
            return
        if self._compiling:
            self._compiling.task.cancel()
            self._compiling = None
        has_started = bool(self._tasks)
        if has_started and not (self.work or plan.obstacle or self.project.fitted(RESULTS) == digest):
            self._compiling = _Compiling(digest, asyncio.create_task(self._compile(study_file.text(plan))))

    async def _compile(self, text: str) -> None:
        await asyncio.sleep(_PAUSE)
        if not self.work:
            with contextlib.suppress(InputError):  # the page shows it already
                await self._fitter.call(Job("fitting:compile_study", (text,)))

    async def add(self, paths: Sequence[str]) -> tuple[str, list[str]]:
        """Files that have come into the project. Returns the path of one to show, and any remarks."""
        found = await self._recognise(paths)
        known = self.plan.entries
        again = [PurePosixPath(each.path).name for each in found if each.path in known]
        remarks = [f"The project has {_some(again)} already."] if again else []
        new = [each for each in found if each.path not in known]
        self._record(adding.with_files(self.project.study, new, self.models))
        added = [each for path, each in self.plan.entries.items() if path not in known]
        first = [each for each in added if each.used] or added
        return first[0].path if first else "", remarks

    async def _recognise(self, paths: Sequence[str]) -> list[Recognised]:
        references = {name: each.reference for name, each in self.models.items()}
        preferred = [each.model for each in reversed(self.plan.experiments)]
        preferred += [name for name, each in self.models.items() if each.file]
        found = []
        for path in paths:  # one at a time, so that a file which ends the worker harms no other
            try:
                found += await self.reader.call(Job("recognising:files", (path, references, preferred)))
            except InputError as error:
                found.append(Recognised(path, (), "", error.message))
        return found

    async def add_example(self, model: str) -> str:
        """Returns its path."""
        if model not in self.models:
            raise InputError(f"There is no model {model}.")
        table, settings = await self.reader.call(Job("reading:example", (self.models[model].reference,)))
        path = drops.keep(self.project.folder, f"simulated {model}.csv", table.encode())
        self._record(adding.with_example(self.project.study, path, model, settings, self.models))
        return path

    def result(self, folder: str) -> Answer[ResultView]:
        """What is stored in that folder, whether or not it is stale."""
        digest = self.project.fitted(folder)
        return self.questions.ask(folder, _opening(folder, digest)) if digest else Answer(current=True)

    def fit(self) -> None:
        plan = self.plan
        text = study_file.text(plan)
        self.project.write_studies({STUDY: text})
        self.following = True
        digest = self.digest(plan)
        self._start(RESULTS, digest, functools.partial(self._fitter.call, Job("fitting:fit", (text, digest))))

    def compare(self, asked: Sequence[Change]) -> None:
        plans = rivals.plans(self.project.study, asked, self.models)
        digest = self.digest(self.plan)
        self._start(COMPARED, digest, functools.partial(self._compare, plans, digest))

    async def _compare(self, plans: Mapping[str, Plan], digest: str, hear: Hearer) -> ResultView:
        texts = {}
        notes = []
        for name, plan in plans.items():
            unknowns = await self._fitter.call(
                Job("fitting:unknowns", (name, study_file.text(rivals.bare(plan))))
            )
            confined = rivals.confined(plan, unknowns)
            texts[name] = study_file.text(confined, up="../")
            for key in plan.priors:
                if key not in confined.priors:
                    notes.append(Finding("info", "input", f"{name} has no {key}, so its prior is not used."))
        self.project.write_studies({f"{COMPARED}/{name}.toml": text for name, text in texts.items()})
        shown = await self._fitter.call(Job("fitting:compare", (texts, digest)), hear)
        return shown._replace(findings=[*shown.findings, *notes])

    def cancel(self) -> None:
        self.following = False
        self._stop()
        self.announce()

    def _stop(self) -> None:
        if self.work and self.work.task:
            self.work.task.cancel()
        self.work = None

    def _start(self, folder: str, digest: str, job: Callable[[Hearer], Awaitable[ResultView]]) -> None:
        self._stop()
        self.work = Work(folder, digest, Progress("Starting"))
        self.work.task = asyncio.create_task(self._do(self.work, job))
        self.announce()

    async def _do(self, work: Work, job: Callable[[Hearer], Awaitable[ResultView]]) -> None:
        try:
            shown = await job(functools.partial(self._hear, work))
        except (InputError, OSError) as error:
            work.error = error if isinstance(error, InputError) else unwritable(error)
            work.task = None
            work.early = None
        else:
            self.questions.know(work.folder, _opening(work.folder, work.digest), shown)
            self.work = None
        self.announce()

    def _hear(self, work: Work, news: Progress | ResultView) -> None:
        if isinstance(news, ResultView):
            work.early = news
            self.announce()
            return
        work.progress = news
        if not self._news_is_due:
            self._news_is_due = True
            asyncio.get_running_loop().call_later(_BETWEEN_NEWS, self.announce)


def unwritable(error: OSError) -> InputError:
    return InputError(f"The project's folder cannot be written: {error.strerror}.")


def _text_if_any(plan: Plan) -> str:
    return "" if plan.obstacle else study_file.text(plan)


def _opening(folder: str, digest: str) -> Job:
    return Job("fitting:opened", (folder,), digest)


def _some(names: Sequence[str]) -> str:
    named = ", ".join(names[:_MOST_NAMED])
    return f"{named} and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else named
