import os
import sys
from pathlib import Path

import pytest

import sonar_perception as sp
from sonar_perception.cli.app import main
from sonar_perception.simulation.scene import simulate_dive
from sonar_perception.sonar.decoder import Decoder

from helpers import write_dive


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test reads or writes the user's cache, ROS home or working folder."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SONAR_DATA"):
        pytest.skip("SONAR_DATA does not name the folder of the public data sets")
    return Path(os.environ["SONAR_DATA"])


@pytest.fixture(scope="session")
def debris(real_data):
    from sonar_perception.datasets.public import marine_debris_root

    return marine_debris_root(real_data)


@pytest.fixture(scope="session")
def recordings(real_data):
    if not (real_data / "recordings").is_dir():
        pytest.skip("SONAR_DATA holds no recordings folder")
    return real_data / "recordings"


@pytest.fixture(scope="session")
def model():
    return sp.load_model()


@pytest.fixture(scope="session")
def dive(dive_bag):
    """Decoded frames of a simulated dive, each with its true boxes."""
    recording = sp.open_source(dive_bag)
    boxes = recording.source.boxes()
    return [(frame, boxes[frame.stamp]) for frame in recording]


@pytest.fixture(scope="session")
def examples():
    """Crops and labels from another dive."""
    from sonar_perception.sonar.crops import cut

    decoder, frames = Decoder(), list(simulate_dive(seed=1, frames=150))[::15]
    pairs = [
        (cut(decoder.decode(raw).image, b), name) for raw, boxes in frames for b, name in boxes
    ]
    return [crop for crop, _ in pairs], [label for _, label in pairs]


@pytest.fixture(scope="session")
def taught(model, examples, tmp_path_factory):
    """The path of a model that knows the simulated classes."""
    path = tmp_path_factory.mktemp("models") / "taught.sonar"
    model.teach(*examples).save(path)
    return path


@pytest.fixture(scope="session")
def dive_bag(tmp_path_factory):
    return write_dive(tmp_path_factory.mktemp("bags") / "dive", seed=2, frames=20)


@pytest.fixture(scope="session")
def lesson_bag(tmp_path_factory):
    return write_dive(tmp_path_factory.mktemp("bags") / "lessons", seed=1, frames=10, gap=15)


class Command:
    """Runs `sonar-perception` in this process."""

    def __init__(self, monkeypatch, capsys):
        self._monkeypatch, self._capsys = monkeypatch, capsys

    def _run(self, arguments):
        self._monkeypatch.setattr(sys, "argv", ["sonar-perception", *map(str, arguments)])
        self._monkeypatch.setattr("sonar_perception.log.log.handlers", [])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, self._capsys.readouterr()

    def __call__(self, *arguments):
        code, printed = self._run(arguments)
        assert not code, (code, printed.err)
        self.stderr = printed.err
        return printed.out

    def fails(self, *arguments):
        code, printed = self._run(arguments)
        assert code, printed.out
        return f"{code} {printed.err}"


@pytest.fixture
def run(monkeypatch, capsys):
    return Command(monkeypatch, capsys)
