"""What the page needs from a worker. Each answer is kept until its question changes."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from mechfit.app.workers import Worker
from mechfit.errors import InputError


class Answer(NamedTuple):
    value: Any = None
    error: str = ""
    current: bool = False  # if not, it is that to an earlier question, and a new one is on its way


class Questions:
    def __init__(self, worker: Worker, answered: Callable[[], None]) -> None:
        self._worker, self._answered = worker, answered
        self._answers: dict[Hashable, tuple[tuple, Answer]] = {}
        self._waiting: dict[Hashable, tuple[int, tuple]] = {}
        self._asked = asyncio.Event()

    def ask(self, topic: Hashable, job: str, *arguments: object, wait: int = 0) -> Answer:
        """Those with the least `wait` are answered first."""
        question, answer = self._answers.get(topic, ((), Answer()))
        if question == (job, *arguments):
            self._waiting.pop(topic, None)
            return answer
        self._waiting[topic] = min(wait, self._waiting.get(topic, (wait,))[0]), (job, *arguments)
        self._asked.set()
        return answer._replace(current=False)

    def know(self, topic: Hashable, job: str, *arguments: object, value: object) -> None:
        self._answers[topic] = (job, *arguments), Answer(value, current=True)

    def forget_waiting(self) -> None:
        """The page asks again for what it still needs."""
        self._waiting.clear()

    async def answer_forever(self) -> None:
        while await self._asked.wait():
            if not self._waiting:
                self._asked.clear()
                continue
            topic = min(self._waiting, key=lambda each: self._waiting[each][0])
            question = self._waiting[topic][1]
            try:
                answer = Answer(await self._worker.call(*question), current=True)
            except InputError as error:
                answer = Answer(error=str(error), current=True)
            self._answers[topic] = question, answer
            if self._waiting.get(topic, (0, ()))[1] == question:
                del self._waiting[topic]
            self._answered()
