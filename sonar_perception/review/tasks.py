"""Long work, and how far it has come."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from sonar_perception.errors import SonarError

Item = TypeVar("Item")


@dataclass(eq=False)
class Task:
    title: str
    total: int
    done: int = 0


class Tasks:
    def __init__(self) -> None:
        self.active: list[Task] = []
        self.stopping = threading.Event()

    @contextmanager
    def running(self, title: str, total: int) -> Iterator[Task]:
        task = Task(title, total)
        self.active.append(task)
        try:
            yield task
        finally:
            self.active.remove(task)

    def advance(self, task: Task, done: int) -> None:
        """Record progress. It ends the work when the server stops, so drafts are cleared away."""
        if self.stopping.is_set():
            raise SonarError("the server is stopping")
        task.done = done

    def through(self, title: str, items: Sequence[Item]) -> Iterator[Item]:
        with self.running(title, len(items)) as task:
            for done, item in enumerate(items):
                self.advance(task, done)
                yield item
