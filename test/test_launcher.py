"""The command as a plain `colcon build` leaves it: run by a Python without our libraries."""

import os
import subprocess
import sys

import pytest

from helpers import ROOT

pytestmark = pytest.mark.skipif(sys.prefix == sys.base_prefix, reason="this Python is no venv's")


def run_without_libraries(home, **variables):
    script = home / "sonar-perception"
    script.write_text("from sonar_perception.cli.launcher import main\nmain()\n")
    environment = os.environ | {"HOME": str(home), "PYTHONPATH": str(ROOT), "SONAR_VENV": ""}
    return subprocess.run(
        [os.path.realpath(sys.executable), "-S", script, "--help"],
        env=environment | variables,
        capture_output=True,
        text=True,
        check=False,
    )


def test_it_finds_the_virtual_environment_or_says_that_there_is_none(tmp_path):
    ended = run_without_libraries(tmp_path)
    assert ended.returncode == 1
    assert ended.stderr.startswith("error: there is no virtual environment at")
    assert "Usage:" in run_without_libraries(tmp_path, SONAR_VENV=sys.prefix).stdout
    (tmp_path / "sonar-venv").symlink_to(sys.prefix)
    assert "Usage:" in run_without_libraries(tmp_path).stdout
