"""Damaged input gives a sound result or our own error. FUZZ=20000 runs these at length."""

import os
import shutil
import zipfile
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sonar_perception as sp
from sonar_perception.datasets.spans import read_spans
from sonar_perception.datasets.store import read_dataset
from sonar_perception.io.labels.formats import read_annotations
from sonar_perception.messages import wire
from sonar_perception.messages.frames import frame_message, raw_frame
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Beams, RawFrame

from helpers import FIXTURES, aris_bytes
from test_labels import SAME_BOX
from test_sources import IMAGES, write_bag

pytestmark = pytest.mark.timeout(0 if "FUZZ" in os.environ else 240)

# Each edit overwrites, inserts or cuts off at a share of the length. Headers get most of them.
SHARES = st.floats(0, 1).map(lambda share: share**2)
NASTY = st.sampled_from(
    [b"\xff" * 4, b"\0" * 4, b"\0\0\xc0\x7f", b"\xff\xff\x7f\x7f", b"1e999", b"-", b"\n", b"null"]
)
EDITS = st.lists(
    st.tuples(st.sampled_from("ooooic"), SHARES, st.binary(min_size=1, max_size=4) | NASTY),
    min_size=1,
    max_size=3,
)


def fuzzed(test):
    limits = {"max_examples": int(os.environ.get("FUZZ", "60")), "deadline": None, "database": None}
    return settings(**limits, derandomize=True, suppress_health_check=list(HealthCheck))(
        given(edits=EDITS)(test)
    )


def damaged(content, edits):
    for kind, share, new in edits:
        at = int(share * len(content))
        content = (
            content[:at]
            + {"o": new + content[at + len(new) :], "i": new + content[at:], "c": b""}[kind]
        )
    return content


def assert_sound(frame):
    assert frame.image.dtype == np.uint8
    assert frame.image.ndim == 2
    assert frame.image.size
    if frame.geometry:
        assert np.isfinite(
            [frame.geometry.metres_per_pixel, frame.geometry.apex_x, frame.geometry.apex_y]
        ).all()


SMALL = IMAGES[0][:8, :6]
SONAR = frame_message(RawFrame(SMALL, beams=Beams(np.linspace(1, 2, 8), np.linspace(-0.3, 0.3, 6))))
ANGLES = np.linspace(-0.3, 0.3, 6, dtype="f4")
PING = wire.new("marine_acoustic_msgs/msg/PingInfo", 1e6, 1500.0, ANGLES, ANGLES)
MESSAGES = {
    "image": frame_message(RawFrame((SMALL / 255).astype("f4"))),
    "png": wire.new(wire.COMPRESSED, SONAR.header, "png", cv2.imencode(".png", SMALL)[1].ravel()),
    "projected": SONAR,
    "raw": wire.new(
        wire.RAW_SONAR, SONAR.header, PING, 1e4, 8, 2, ANGLES, ANGLES, ANGLES, SONAR.image
    ),
}


@pytest.mark.parametrize("kind", MESSAGES)
@fuzzed
def test_messages(kind, edits):
    decoder, content = Decoder(), damaged(wire.serialise(MESSAGES[kind]), edits)
    with suppress(sp.SonarError):
        assert_sound(
            decoder.decode(
                raw_frame(wire.deserialise(content, MESSAGES[kind].__msgtype__), decoder.settings)
            )
        )


@fuzzed
def test_aris_files(tmp_path, edits):
    content = aris_bytes(frames=2, samples=120)
    (tmp_path / "a.aris").write_bytes(
        content[:1450] + damaged(content[1450:1550], edits) + content[1550:]
    )
    with suppress(sp.SonarError):
        for frame in sp.open_source(tmp_path / "a.aris"):
            assert_sound(frame)


@pytest.fixture(scope="module", params=["SQLITE3", "MCAP"])
def storage_bytes(request, tmp_path_factory):
    from rosbags.rosbag2 import StoragePlugin

    bag = write_bag(
        tmp_path_factory.mktemp("fuzz") / "bag", StoragePlugin[request.param], images=[SMALL] * 3
    )
    return next(bag.glob("bag*")).read_bytes()


@fuzzed
def test_bags(tmp_path, storage_bytes, edits):
    (tmp_path / "bag").write_bytes(damaged(storage_bytes, edits))
    with suppress(sp.SonarError):
        for frame in sp.open_source(tmp_path / "bag"):
            assert_sound(frame)


@pytest.mark.parametrize("kind", SAME_BOX)
@fuzzed
def test_label_files(tmp_path, kind, edits):
    for number, (name, text) in enumerate(SAME_BOX[kind].items()):
        (tmp_path / name).write_bytes(text.encode() if number else damaged(text.encode(), edits))
    with suppress(sp.SonarError):
        for boxes in read_annotations(next(tmp_path.glob("boxes.*"), tmp_path)).boxes.values():
            assert all(np.isfinite(box).all() and isinstance(label, str) for box, label in boxes)


@fuzzed
def test_span_lists(tmp_path, edits):
    (tmp_path / "a.yaml").write_bytes(
        damaged(b"- {source: dive, label: a, start: 1:05, roi: [1, 2, 3, 4]}", edits)
    )
    with suppress(sp.SonarError):
        assert all(span.start < span.end for span in read_spans(tmp_path / "a.yaml"))


@fuzzed
def test_manifests(tmp_path, edits):
    folder = shutil.copytree(FIXTURES / "dataset-v1", tmp_path / "set", dirs_exist_ok=True)
    (folder / "manifest.json").write_bytes(damaged((folder / "manifest.json").read_bytes(), edits))
    with suppress(sp.SonarError):
        assert len(read_dataset(folder)) == len(list(folder.glob("*/*.png")))


@pytest.mark.parametrize("part", ["card.json", "encoder.onnx", "head.safetensors", "the zip"])
@fuzzed
def test_model_files(tmp_path, part, edits):
    path = tmp_path / "model"
    with zipfile.ZipFile(FIXTURES / "model-v1.sonar") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), edits if name == part else []))
    if part == "the zip":
        path.write_bytes(damaged(path.read_bytes(), edits))
    with suppress(sp.SonarError):
        model = sp.load_model(path)
        assert np.isfinite(model.embed([IMAGES[0]])).all()
        assert np.isfinite(model.probabilities([cv2.blur(IMAGES[0], (9, 9))])).all()
