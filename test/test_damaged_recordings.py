"""Damaged recordings give sound frames or our own error. FUZZ=20000 runs these at length."""

from contextlib import suppress

import pytest

import sonar_perception as sp
from sonar_perception.messages import wire
from sonar_perception.messages.frames import portable, raw_frame
from sonar_perception.sonar.decoder import Decoder

import recorders
from recorders import SAMPLES, ddf_bytes, log_item, oculus_log, oculus_ping, ros1_header
from test_bad_input import assert_sound, damaged, fuzzed, pytestmark  # noqa: F401

HEADER = wire.new_header(1, "sonar")
MESSAGES = {
    "sonar image": recorders.sonar_image(HEADER),
    "ensta": recorders.ensta_ping(HEADER, whole=False),
    "argonaut": recorders.argonaut_ping(HEADER, compressed=False),
}
PINGS = [oculus_ping(SAMPLES, version) for version in (1, 2, "full")]
FILES = {
    "stream": b"".join(PINGS),
    "log": oculus_log(*map(log_item, PINGS), log_item(PINGS[0], compressed=True)),
    "ddf": ddf_bytes(frames=1, beams=48, file={24: ("I", 8)})[: 512 + 256 + 8 * 48],
}
OLD_RECORDS = [("/sonar", n, recorders.sonar_image(ros1_header(n))) for n in (1, 2, 3)]
BAGS = {
    "ros1": lambda path: recorders.write_ros1(path, OLD_RECORDS, chunk=1000),
    "ros1 bz2": lambda path: recorders.write_ros1(path, OLD_RECORDS, "bz2"),
    "mcap lz4": lambda path: recorders.write_mcap(path, OLD_RECORDS, "lz4", 300, ros1=True),
}


def read_every_way(path):
    with suppress(sp.SonarError):
        recording = sp.open_source(path)
        assert len(recording.stamps()) == len(recording)
        for number, frame in recording.numbered():
            assert_sound(frame)
            assert frame.stamp == recording.stamps()[number]


@pytest.mark.parametrize("kind", MESSAGES)
@fuzzed
def test_driver_messages(kind, edits):
    decoder, content = Decoder(), damaged(wire.serialise(MESSAGES[kind]), edits)
    with suppress(sp.SonarError):
        message = wire.deserialise(content, MESSAGES[kind].__msgtype__)
        wire.serialise(portable(message))
        assert_sound(decoder.decode(raw_frame(message, decoder.settings)))


@pytest.mark.parametrize("kind", FILES)
@fuzzed
def test_sonar_files(tmp_path, kind, edits):
    (tmp_path / "file").write_bytes(damaged(FILES[kind], edits))
    read_every_way(tmp_path / "file")


@pytest.fixture(scope="module", params=BAGS)
def bag_bytes(request, tmp_path_factory):
    return BAGS[request.param](tmp_path_factory.mktemp("fuzz") / "bag").read_bytes()


@fuzzed
def test_ros1_bags(tmp_path, bag_bytes, edits):
    # A ROS 1 bag's header is padded to 4 kB, which would take most of the edits.
    start, padding, rest = bag_bytes.partition(b" " * 4000)
    content = damaged(start + rest, edits)
    (tmp_path / "bag").write_bytes(content[: len(start)] + padding + content[len(start) :])
    read_every_way(tmp_path / "bag")
