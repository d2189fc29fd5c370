"""A thread with a short queue, which gives up old work rather than fall behind."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

Job = TypeVar("Job")


class Worker(Generic[Job]):
    def __init__(self, work: Callable[[Job], None], depth: int) -> None:
        self._work = work
        self._waiting: deque[Job] = deque(maxlen=depth)
        self._changed = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def put(self, job: Job) -> bool:
        """Whether this job pushed an older one out."""
        with self._changed:
            full = len(self._waiting) == self._waiting.maxlen
            self._waiting.append(job)
            self._changed.notify()
        return full

    def stop(self) -> None:
        """Finish what is waiting, and end."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stopping)
                if not self._waiting:
                    return
                job = self._waiting.popleft()
            self._work(job)
