"""Independent jobs, on local processes or on a Dask cluster, through the same code."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from sonar_perception.errors import SonarError, blamed_on

Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
JOBS_AHEAD = 2  # For each process of `in_order`.

_inherited: list[Callable[[Any], Any]] = []  # In a forked process, its work.


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    processes: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.processes and self.scheduler:
            raise SonarError("--jobs has no effect with --scheduler, whose own workers do the jobs")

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


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], processes: int
) -> Iterator[tuple[Job, Result]]:
    """A stream of short jobs, in forks that share what `work` has loaded. It may use no threads."""
    if processes == 1 or sys.platform != "linux":
        yield from ((job, work(job)) for job in jobs)
        return
    waiting: deque[tuple[Job, Future[Result]]] = deque()
    with _pool(processes, "fork", work) as pool:
        for job in jobs:
            waiting.append((job, pool.submit(_do_inherited, job)))
            if len(waiting) > JOBS_AHEAD * processes:
                oldest, future = waiting.popleft()
                yield oldest, future.result()
        yield from ((job, future.result()) for job, future in waiting)


def _do_inherited(job: object) -> Any:  # noqa: ANN401
    return _inherited[0](job)


def _start_worker(work: Callable[[Any], Any] | None) -> None:
    def leave_with_parent() -> None:
        """A pool's workers would wait for ever for a parent that was killed."""
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    if work:
        _inherited.append(work)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Its jobs are short, and the parent ends it.


@contextmanager
def _pool(
    processes: int, method: str, work: Callable[[Any], Any] | None = None
) -> Iterator[ProcessPoolExecutor]:
    context = multiprocessing.get_context(method)
    pool = ProcessPoolExecutor(processes, context, _start_worker, (work,))
    try:
        yield pool
    except BrokenExecutor as error:
        raise SonarError("a worker process died: try fewer --jobs") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _in_processes(
    processes: int, work: Callable[[Job], Result], jobs: Sequence[Job]
) -> Iterator[tuple[Job, Result]]:
    with _pool(processes, "spawn") as pool:
        futures = {pool.submit(_on_one_thread, work, job): job for job in jobs}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()


def _on_cluster(
    scheduler: str, work: Callable[[Job], Result], jobs: Sequence[Job]
) -> Iterator[tuple[Job, Result]]:
    with blamed_on(
        f"cannot use the Dask scheduler at {scheduler}", ImportError, OSError, ValueError
    ):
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
