"""What the page needs from a worker. Each answer is kept until its question changes."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from mechfit import InputError
from mechfit.app.workers import Job, Worker


class Answer[T](NamedTuple):
    value: T | None = None
    error: InputError | None = None
    current: bool = False  # if not, it is that to an earlier question, and a new one is on its way


class _Waiting(NamedTuple):
    turn: int
    job: Job


class Questions:
    def __init__(self, worker: Worker, answered: Callable[[], None]) -> None:
        self._worker = worker
        self._answered = answered
        self._answers: dict[Hashable, tuple[Job, Answer]] = {}
        self._waiting: dict[Hashable, _Waiting] = {}
        self._asked = asyncio.Event()

    def ask(self, topic: Hashable, job: Job, *, turn: int = 0) -> Answer[Any]:
        """Those with the lowest `turn` are answered first."""
        asked, answer = self._answers.get(topic, (None, Answer()))
        if asked == job:
            self._waiting.pop(topic, None)
            return answer
        if topic in self._waiting:
            turn = min(turn, self._waiting[topic].turn)
        self._waiting[topic] = _Waiting(turn, job)
        self._asked.set()
        return answer._replace(current=False)

    def know(self, topic: Hashable, job: Job, value: object) -> None:
        self._answers[topic] = job, Answer(value, current=True)

    def forget_waiting(self) -> None:
        """The page asks again for what it still needs."""
        self._waiting.clear()

    async def answer_forever(self) -> None:
        while await self._asked.wait():
            if not self._waiting:
                self._asked.clear()
                continue
            topic = min(self._waiting, key=lambda each: self._waiting[each].turn)
            job = self._waiting[topic].job
            try:
                answer = Answer(await self._worker.call(job), current=True)
            except InputError as error:
                answer = Answer(error=error, current=True)
            self._answers[topic] = job, answer
            if topic in self._waiting and self._waiting[topic].job == job:
                del self._waiting[topic]
            self._answered()
