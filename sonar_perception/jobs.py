"""Independent jobs, on local processes or on a Dask cluster, through the same code."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial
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
        if self.scheduler:
            return _on_cluster(self.scheduler, work, jobs)
        return (
            _in_processes(processes, work, jobs) if processes > 1 else ((j, work(j)) for j in jobs)
        )


def _in_processes(
    processes: int, work: Callable[[Job], Result], jobs: Sequence[Job]
) -> Iterator[tuple[Job, Result]]:
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        futures = {pool.submit(_on_one_thread, work, job): job for job in jobs}
        try:
            for future in as_completed(futures):
                yield futures.pop(future), future.result()
        except BrokenExecutor as error:
            raise SonarError("a worker process died: try fewer --jobs") from error
        finally:
            pool.shutdown(cancel_futures=True)


def _on_cluster(
    scheduler: str, work: Callable[[Job], Result], jobs: Sequence[Job]
) -> Iterator[tuple[Job, Result]]:
    with blamed_on(f"cannot use the Dask scheduler at {scheduler}"):
        import distributed

        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS)
    with client:
        # Bound in a partial, or Dask would take a job that is a tuple for a task of its own.
        calls = (partial(_on_one_thread, work, job) for job in jobs)
        futures = {
            client.submit(call, pure=False): job for call, job in zip(calls, jobs, strict=True)
        }
        for future in distributed.as_completed(futures):
            result = future.result()
            future.release()  # Or it would be run again if its worker died.
            yield futures.pop(future), result


def _on_one_thread(work: Callable[[Job], Result], job: Job) -> Result:
    """Each core has a process already, so more threads would only fight over it."""
    with threadpool_limits(1):
        return work(job)
