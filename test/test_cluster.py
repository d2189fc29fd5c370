"""The same jobs on local processes and on a real two-worker Dask cluster on loopback."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from distributed import LocalCluster

from sonar_perception import SonarError
from sonar_perception.jobs import Workers, in_order
from sonar_perception.reproduce.ledger import run_jobs

from helpers import write_classes


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


@dataclass(frozen=True)
class Square:
    """Leaves a mark for each attempt. Number 4 kills its process the first time."""

    number: int
    folder: Path

    def identity(self):
        return self.number

    def run(self):
        first = not any(self.folder.glob(f"{self.number}-*"))
        (self.folder / f"{self.number}-{time.time_ns()}").touch()
        if self.number == 4 and first:
            time.sleep(1)
            os.kill(os.getpid(), signal.SIGKILL)
        return self.number**2


def test_a_cluster_gives_the_local_results(run, tmp_path, scheduler, examples, dive_bag, taught):
    write_classes(tmp_path / "set", *examples)
    transfer = ("transfer", "set", "--model", taught, "--draws", 2)
    assert run(*transfer, "--scheduler", scheduler) == run(*transfer, "--jobs", 1)
    (tmp_path / "mine").write_bytes(taught.read_bytes())
    run("classify", dive_bag, "--model", "mine", "--scheduler", scheduler, "-o", "results")
    assert (tmp_path / "results/dive.csv").read_text() == run(
        "classify", dive_bag, "--model", "mine"
    )


def test_a_killed_worker_loses_no_finished_job(tmp_path, scheduler):
    jobs = [Square(number, tmp_path) for number in range(6)]
    assert list(run_jobs(jobs, tmp_path / "out", Workers(scheduler=scheduler)).values()) == [
        0,
        1,
        4,
        9,
        16,
        25,
    ]
    assert [len(list(tmp_path.glob(f"{number}-*"))) for number in range(6)] == [1, 1, 1, 1, 2, 1]


def test_a_local_run_resumes_and_repeats_nothing(tmp_path):
    jobs = [Square(number, tmp_path) for number in range(6)]
    with pytest.raises(SonarError, match="died"):
        run_jobs(jobs, tmp_path / "out", Workers(2))
    assert list(run_jobs(jobs, tmp_path / "out", Workers(2)).values()) == [0, 1, 4, 9, 16, 25]
    assert len(list(tmp_path.glob("0-*"))) == 1


def test_forked_workers_keep_the_order():
    assert list(in_order(lambda n: n * n, range(30), 2)) == [(n, n * n) for n in range(30)]


def test_workers_end_with_a_killed_parent():
    program = (
        "import itertools, os; from sonar_perception.jobs import in_order\n"
        "for _, pid in in_order(lambda _: os.getpid(), itertools.count(), 2): print(pid)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        parent.communicate(timeout=20)  # The pipe stays open for as long as a worker lives.
