"""Finished jobs' results on disk, so that a second run repeats none of them."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec

from sonar_perception import __version__
from sonar_perception.io.files import write_whole
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.jobs import Workers
from sonar_perception.log import log
from sonar_perception.reproduce.tasks import Task, split_of

JOBS_FOLDER = "jobs"


class Repeatable(Protocol):
    def identity(self) -> object:
        """All that the result depends on."""

    def run(self) -> object:
        """A result that JSON can hold."""


Kind = TypeVar("Kind", bound=Repeatable)


@cache
def data_identity(task: Task) -> str:
    parts = [[(fingerprint(e.crop), e.label) for e in part.examples] for part in split_of(task)[:2]]
    return _digest(parts)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


def job_digest(job: Repeatable) -> str:
    return _digest((__version__, type(job).__name__, job.identity()))


def run_job(job: Repeatable) -> Any:  # noqa: ANN401
    return job.run()


def run_jobs(jobs: Sequence[Kind], folder: Path, workers: Workers) -> dict[Kind, Any]:
    paths = {job: folder / JOBS_FOLDER / f"{job_digest(job)}.json" for job in jobs}
    waiting = [job for job, path in paths.items() if not path.exists()]
    if len(waiting) < len(paths):
        log.info(f"{len(paths) - len(waiting)} of {len(paths)} jobs were done before")
    for number, (job, result) in enumerate(workers.run(run_job, waiting), 1):
        write_whole(paths[job], msgspec.json.encode(result))
        log.info(f"{number}/{len(waiting)}  {job}")
    return {job: msgspec.json.decode(path.read_bytes()) for job, path in paths.items()}
