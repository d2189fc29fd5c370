"""SIGKILL or a full disk while writing leaves the old file or the new one, whole."""

import resource
import subprocess
import sys
import time

import pytest

import sonar_perception as sp
from sonar_perception.datasets.store import read_dataset

from helpers import FIXTURES

SAVE_FOR_EVER = """
import sys, sonar_perception as sp
model = sp.load_model()
while True:
    model.save("mine")
    print(flush=True)
"""


@pytest.mark.parametrize("delay", [0, 0.02, 0.05])
def test_a_kill_while_saving_a_model(model, delay):
    with subprocess.Popen([sys.executable, "-c", SAVE_FOR_EVER], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(delay)
        process.kill()
    assert sp.load_model("mine").digest == model.digest


def test_a_kill_while_building_leaves_the_old_data_set(run, tmp_path, dive_bag):
    run("dataset", dive_bag, "--label", "old", "-o", "set")
    command = [
        sys.executable,
        "-m",
        "sonar_perception",
        "dataset",
        *[dive_bag] * 50,
        "--label",
        "new",
    ]
    with subprocess.Popen([*command, "-o", "set", "--overwrite"]) as process:
        while not any(tmp_path.glob(".partial-*/*/set/new")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert read_dataset(tmp_path / "set").labels == ["old"] * 20


def test_a_write_that_fails_half_way_keeps_the_old_model(tmp_path):
    (tmp_path / "mine").write_text("old")
    result = subprocess.run(
        [sys.executable, "-m", "sonar_perception", "teach", FIXTURES / "dataset-v1", "-o", "mine"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2),
        capture_output=True,
        text=True,
    )
    assert result.stderr.startswith("error:")
    assert [path.read_text() for path in tmp_path.iterdir() if path.name != "cache"] == ["old"]
