"""Independent jobs, on local processes or on a Dask cluster, through the same code."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

from sonar_perception.errors import SonarError, blamed_on

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_SECONDS = 10


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    processes: int | None = None
    scheduler: str | None = None

    def run(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Iterator[tuple[Job, Result]]:
        """Yield each job with its result as it finishes. Jobs start in the order given."""
        processes = min(self.processes or cores(), len(jobs))
        if not jobs or (processes == 1 and not self.scheduler):
            yield from ((job, work(job)) for job in jobs)
            return
        with self._executor(processes) as executor:
            futures = {executor.submit(_on_one_thread, work, job): job for job in jobs}
            try:
                for future in as_completed(futures):
                    yield futures[future], future.result()
            except BrokenExecutor as error:
                raise SonarError("a worker process died: try fewer --jobs") from error
            finally:
                for future in futures:
                    future.cancel()

    @contextmanager
    def _executor(self, processes: int) -> Iterator[Executor]:
        if not self.scheduler:
            with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
                yield pool
            return
        with blamed_on(f"cannot use the Dask scheduler at {self.scheduler}"):
            from distributed import Client

            client = Client(self.scheduler, timeout=CONNECT_SECONDS)
        with client:
            yield client.get_executor(pure=False)


def _on_one_thread(work: Callable[[Job], Result], job: Job) -> Result:
    """Each core has a process already, so more threads would only fight over it."""
    with threadpool_limits(1):
        return work(job)
