"""The one thread on which lessons, corrections and saves run, in the order that they came."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from sonar_perception.errors import SonarError

Result = TypeVar("Result")

MAX_JOBS, MAX_BYTES = 100, 64 << 20  # A waiting lesson holds its frame.


class TeachingQueue:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "lessons")
        self._lock = threading.Lock()
        self._bytes_held: dict[Future[object], int] = {}

    def submit(self, job: Callable[[], Result], holding: int = 0) -> Future[Result]:
        """`holding` is the number of bytes that the job keeps in memory while it waits."""
        with self._lock:
            held = self._bytes_held = {f: n for f, n in self._bytes_held.items() if not f.done()}
            if len(held) >= MAX_JOBS or sum(held.values()) > MAX_BYTES:
                raise SonarError(f"{len(held)} lessons are waiting already: send it again later")
            future = self._pool.submit(job)
            held[future] = holding  # type: ignore[index]
        return future

    def cancel(self, seconds: float | None = None) -> bool:
        """Drop the jobs that wait, and wait for the one that runs. Whether it has ended."""
        with self._lock:
            futures = list(self._bytes_held)
        # Newest first, so that no job starts after an older one was dropped.
        running = [future for future in reversed(futures) if not future.cancel()]
        return not wait(running, seconds).not_done
