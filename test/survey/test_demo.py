import re
import subprocess
import sys
from importlib.util import find_spec

import cv2
import pytest

from sonar_perception.commands.demo.outputs import check_demo_folder
from sonar_perception.evaluation.simulated_survey import CLASSES


@pytest.mark.skipif(not find_spec("rclpy"), reason="there is no ROS 2")
def test_the_demo_flies_a_survey_through_the_node(tmp_path):
    command = [sys.executable, "-m", "sonar_perception", "demo"]
    printed = subprocess.check_output(command, text=True, timeout=200)
    names = re.findall(r"alert: #\d+ (\S+) .* in map", printed)
    assert set(names) - {"unknown"} == set(CLASSES)
    assert int(re.search(r"Of the 12 objects in view, (\d+) were found", printed)[1]) >= 11
    folder = tmp_path / "demo-output"
    assert (folder / "demo.html").read_text().count('<article class="card"') >= 11
    assert cv2.imread(str(folder / "demo.png")).any()
    check_demo_folder(folder, [], simulated=True, overwrite=True)  # It can be run again.


def test_the_demo_shows_a_recording_without_ros(run, monkeypatch, dive_bag, taught, tmp_path):
    monkeypatch.setattr("sonar_perception.commands.demo.running.find_spec", lambda _: None)
    printed = run("demo", dive_bag, "--model", taught)
    assert "20 frames answered" in printed
    assert re.search(r"#\d+ (ring|crate|wheel) ", printed)
    assert [path.name for path in (tmp_path / "demo-output").iterdir()] == ["demo.png"]


@pytest.mark.parametrize("name", ["demo.html", "demo.sonar", "simulated-objects.csv"])
def test_the_demo_replaces_no_file_of_the_users(run, tmp_path, name):
    (tmp_path / "demo-output").mkdir()
    (tmp_path / "demo-output" / name).write_text("mine")
    assert "not an earlier result of ours" in run.fails("demo")
    assert (tmp_path / "demo-output" / name).read_text() == "mine"
