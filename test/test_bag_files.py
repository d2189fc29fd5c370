"""ROS 1 and MCAP files: by number, with and without their index, whole and damaged."""

import struct
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from mcap.writer import IndexType
from rosbags.rosbag2 import CompressionMode, StoragePlugin

from sonar_perception import SonarError, open_source
from sonar_perception.io.sources.storage.chunked import ChunkedStorage
from sonar_perception.messages import wire
from sonar_perception.messages.frames import image_message

from recorders import ROS1, SECOND, as_ros1, ros1_header, write_mcap, write_ros1
from test_sources import write_bag

IMAGES = [np.random.default_rng(n).integers(256, size=(30, 40), dtype="u1") for n in range(12)]
STAMPS = [1_700_000_000 * SECOND + n * 250_000_001 for n in range(12)]
LATE = 1234  # Each message is recorded this long after its stamp.
THREE_FRAMES = 3500  # A chunk's size.


def records(header, numbers=range(12)):
    for n in numbers:
        yield "/sonar", STAMPS[n] + LATE, image_message(IMAGES[n], header(STAMPS[n], "head"))
        if n % 6 == 0:
            yield "/note", STAMPS[n] + LATE + 1, wire.new("std_msgs/msg/String", f"note {n}")


def ros1_bag(path, compression=None, chunk=THREE_FRAMES, numbers=range(12)):
    return write_ros1(path, records(ros1_header, numbers), compression, chunk)


def mcap_bag(path, compression=None, chunk=THREE_FRAMES, numbers=range(12), ros1=False, **options):
    listed = records(ros1_header if ros1 else wire.new_header, numbers)
    return write_mcap(path, listed, compression, chunk, ros1=ros1, **options)


INDEXED = {
    "ros1": ros1_bag,
    "ros1 lz4": partial(ros1_bag, compression="lz4"),
    "ros1 bz2": partial(ros1_bag, compression="bz2"),
    "mcap": mcap_bag,
    "mcap lz4": partial(mcap_bag, compression="lz4"),
    "mcap zstd": partial(mcap_bag, compression="zstd"),
    "mcap of ros1": partial(mcap_bag, compression="zstd", ros1=True),
}
NO_SUMMARY = dict.fromkeys(
    ("use_statistics", "repeat_channels", "repeat_schemas", "use_summary_offsets"), False
)
UNINDEXED = {
    "no chunks": partial(mcap_bag, use_chunking=False),
    "no message index": partial(mcap_bag, index_types=IndexType.CHUNK),
    "no statistics": partial(mcap_bag, use_statistics=False),
    "no channels at the end": partial(mcap_bag, repeat_channels=False),
    "no schemas at the end": partial(mcap_bag, repeat_schemas=False),
    "no summary": partial(mcap_bag, index_types=IndexType.NONE, **NO_SUMMARY),
}


def numbers_in(recording):
    """Which of the images it gives, each checked whole."""
    raws = [raw for raw in recording.source.raw_frames() if not isinstance(raw, SonarError)]
    numbers = [STAMPS.index(raw.stamp) for raw in raws]
    np.testing.assert_array_equal([raw.pixels for raw in raws], [IMAGES[n] for n in numbers])
    return numbers


def changed(path, change):
    path.write_bytes(change(path.read_bytes()))
    return open_source(path)


@pytest.mark.parametrize("kind", INDEXED | UNINDEXED)
def test_a_whole_file_gives_any_frame_and_every_topic(tmp_path, kind, monkeypatch):
    if kind in INDEXED:
        monkeypatch.delattr(ChunkedStorage, "_walk")  # It must not be read from front to back.
    recording = open_source((INDEXED | UNINDEXED)[kind](tmp_path / "bag"))
    bag = recording.source
    assert len(recording) == 12
    assert recording.stamps() == STAMPS
    assert recording.rate() == pytest.approx(4)
    for number in (11, 0, 7, 6, 7):
        np.testing.assert_array_equal(bag.raw_frame(number).pixels, IMAGES[number])
        frame = recording.frame(number)
        assert (frame.stamp, frame.frame_id) == (STAMPS[number], "head")
    assert {(c.topic, n) for c, n in bag.channels.items()} == {("/sonar", 12), ("/note", 2)}
    assert bag.topics == {"/sonar": wire.IMAGE, "/note": "std_msgs/msg/String"}
    notes = [(time, note.data) for time, note in bag.read("note")]
    assert notes == [(STAMPS[0] + LATE + 1, "note 0"), (STAMPS[6] + LATE + 1, "note 6")]
    order = [topic for _, topic, _ in bag.read_together(["/note", "/sonar"])]
    assert [n for n, topic in enumerate(order) if topic == "/note"] == [1, 8]
    assert bag.losses == []


@pytest.mark.parametrize("kind", ["ros1", "mcap"])
def test_frames_come_in_the_order_of_their_times(tmp_path, kind):
    path = INDEXED[kind](tmp_path / "bag", numbers=[4, 5, 6, 7, 0, 1])
    assert numbers_in(open_source(path)) == [0, 1, 4, 5, 6, 7]


@pytest.mark.parametrize("storage", StoragePlugin)
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_threads_get_the_frames_that_they_ask_for(tmp_path, storage, compression):
    recording = open_source(write_bag(tmp_path / "bag", storage, compression, images=IMAGES))
    numbers = np.random.default_rng(0).integers(12, size=60).tolist()
    with ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(recording.frame, numbers))
    np.testing.assert_array_equal([f.image for f in frames], [IMAGES[n] for n in numbers])
    assert recording.stamps() == list(range(1, 13))
    for number in (-1, 12):
        with pytest.raises(IndexError, match=f"no frame {number} among 12"):
            recording.frame(number)


@pytest.mark.parametrize("kind", INDEXED)
def test_a_file_without_its_last_bytes_loses_no_message(tmp_path, kind):
    recording = changed(INDEXED[kind](tmp_path / "bag"), lambda content: content[:-3])
    assert numbers_in(recording) == list(range(12))
    assert recording.source.losses == ["bag is cut off or damaged: only 14 messages are readable"]
    assert recording.source.channels.total() == 14


@pytest.mark.parametrize("kind", ["ros1", "mcap"])
@pytest.mark.parametrize(("kept", "frames"), [(1200 + 8, 8), (1199, 7), (0, 7)])
def test_a_cut_inside_a_chunk_keeps_each_whole_message(tmp_path, kind, kept, frames):
    path = INDEXED[kind](tmp_path / "bag")
    recording = changed(path, lambda c: c[: c.index(IMAGES[7].tobytes()) + kept])
    assert len(recording) == frames
    assert numbers_in(recording) == list(range(frames))
    assert recording.frame(frames - 1).stamp == recording.stamps()[-1] == STAMPS[frames - 1]


def test_a_tail_of_zeros_ends_an_mcap_file(tmp_path):
    path = mcap_bag(tmp_path / "bag", use_chunking=False)
    recording = changed(path, lambda c: c[: c.index(IMAGES[4].tobytes()) + 1200] + bytes(900))
    assert numbers_in(recording) == [0, 1, 2, 3, 4]
    assert "only 6 messages" in recording.source.losses[0]


@pytest.mark.parametrize("compression", [None, "lz4", "bz2"])
def test_a_ros1_bag_that_was_never_closed(tmp_path, compression):
    """Its header points to no index, and its last chunk still claims no size."""
    content = bytearray(ros1_bag(tmp_path / "a.bag", compression).read_bytes())
    field = content.index(b"index_pos=") + 10
    content[field : field + 8] = bytes(8)
    header = content.rindex(b"\x04\0\0\0op=\x05") - 4
    size_at = header + 4 + struct.unpack_from("<I", content, header)[0]
    end = size_at + 4 + struct.unpack_from("<I", content, size_at)[0]
    content[size_at : size_at + 4] = bytes(4)
    (tmp_path / "a.bag.active").write_bytes(content[:end])
    recording = open_source(tmp_path / "a.bag.active")
    assert numbers_in(recording) == list(range(12))
    assert "only 14 messages" in recording.source.losses[0]


@pytest.mark.parametrize("kind", ["ros1", "mcap"])
def test_a_damaged_message_index_is_replaced_by_a_scan(tmp_path, kind):
    def damage(content):
        if kind == "ros1":  # The first chunk's index now names another connection.
            at = content.index(b"conn=", content.index(b"op=\x04")) + 5
        else:  # The first chunk's index now claims no entries.
            at = content.index(b"\x07" + struct.pack("<QHI", 54, 1, 48)) + 11
        return content[:at] + bytes([9 * (kind == "ros1")]) + content[at + 1 :]

    recording = changed(INDEXED[kind](tmp_path / "bag"), damage)
    assert numbers_in(recording) == list(range(12))
    assert "damaged" in recording.source.losses[0]


def test_an_index_that_points_at_another_message_gives_no_wrong_frame(tmp_path):
    time = struct.pack("<Q", STAMPS[1] + LATE)
    recording = changed(mcap_bag(tmp_path / "bag"), lambda c: c.replace(time, bytes(8), 1))
    with pytest.raises(SonarError, match="the index and the message disagree"):
        recording.frame(1)
    assert recording.stamps()[:3] == [STAMPS[0], 0, STAMPS[2]]


@pytest.mark.parametrize("cut", [0, 3])
@pytest.mark.parametrize(
    ("kind", "magic"),
    [("mcap zstd", b"\x28\xb5\x2f\xfd"), ("mcap lz4", b"\x04\x22\x4d\x18"), ("ros1 bz2", b"BZh9")],
)
def test_a_damaged_chunk_costs_only_its_own_frames(tmp_path, kind, magic, cut):
    def damage(content):
        at = content.index(magic, content.index(magic) + 1)
        return content[:at] + b"????" + content[at + 4 : len(content) - cut]

    recording = changed(INDEXED[kind](tmp_path / "bag"), damage)
    found = numbers_in(recording)
    lost = sorted(set(range(12)) - set(found))
    assert found[0] == 0
    assert found[-1] == 11
    assert lost == list(range(lost[0], lost[0] + 3))
    if not cut:
        with pytest.raises(SonarError, match=f"a chunk's {kind[5:]} data is damaged"):
            recording.frame(lost[0])


def test_an_unknown_compression_is_named(tmp_path):
    recording = changed(mcap_bag(tmp_path / "bag", "zstd"), lambda c: c.replace(b"zstd", b"brot"))
    with pytest.raises(SonarError, match="unknown compression 'brot'"):
        list(recording)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (b"V2.0", b"V1.2", "no ROS 1 bag of format 2.0"),
        (b"index_pos=", b"encryptor=", "it is encrypted"),
        (b"uint32 height", b"uint32 rows__", "damaged|lacks Image.height"),
        (b"uint32 step", b"uint16 step", "another layout .* lacks Image.step"),
        (b"uint32 step", b"uint32 ,,,,", "definition of sensor_msgs/msg/Image is damaged"),
        (b"uint32 step", b"Absent step", "definition of sensor_msgs/msg/Image is damaged"),
    ],
)
def test_a_ros1_bag_that_cannot_be_read_says_why(tmp_path, old, new, reason):
    with pytest.raises(SonarError, match=reason):
        list(changed(ros1_bag(tmp_path / "bag"), lambda content: content.replace(old, new)))


def split_bag(folder, parts):
    folder.mkdir()
    for part in parts:
        ending = ".bag.active" if part == 11 else ".bag"
        ros1_bag(folder / f"dive_{part}{ending}", numbers=[part])
    return folder


@pytest.mark.parametrize("pattern", ["", "dive_*"])
def test_a_split_ros1_bag_is_read_in_order(tmp_path, pattern):
    folder = split_bag(tmp_path / "split", range(12))
    (folder / "notes.txt").write_text("calm sea")
    recording = open_source(folder / pattern)
    assert numbers_in(recording) == list(range(12))
    assert recording.source.losses == []


def test_a_split_ros1_bag_says_which_parts_are_missing(tmp_path):
    recording = open_source(split_bag(tmp_path / "split", [1, 2, 4]))
    assert numbers_in(recording) == [1, 2, 4]
    assert recording.source.losses == ["the bag's parts between 2 and 4 are missing"]


def test_separate_bags_in_one_folder_are_not_joined(tmp_path):
    ros1_bag(tmp_path / "harbour.bag")
    ros1_bag(tmp_path / "lake.bag")
    with pytest.raises(SonarError, match=r"name one recording in it, such as .*harbour\.bag"):
        open_source(tmp_path)


def test_a_ros2_bag_is_compared_with_its_metadata(tmp_path):
    bag = write_bag(tmp_path / "bag", images=IMAGES)
    assert open_source(bag / "metadata.yaml").source.losses == []
    text = (bag / "metadata.yaml").read_text().replace("message_count: 12", "message_count: 13")
    (bag / "metadata.yaml").write_text(text.replace("- bag.db3", "- bag/bag.db3\n  - bag_1.db3"))
    assert open_source(bag).source.losses == [
        "these files of the bag are missing: bag_1.db3",
        "only 12 of its 13 messages are there",
    ]
    for text in ("", "a: [", "rosbag2_bagfile_information: 3", "a: 2020-13-45"):
        (bag / "metadata.yaml").write_text(text)
        [loss] = open_source(bag).source.losses
        assert loss.startswith("metadata.yaml is missing or damaged")


def test_a_range_is_read_with_or_without_its_variance():
    header = wire.new_header(5, "altimeter")
    humble = wire.serialise(wire.new(wire.RANGE, header, 0, 0.5, 0.25, 50.0, 3.5))
    for data in (humble, humble + struct.pack("<f", 0.01)):
        assert wire.deserialise(data, wire.RANGE).range == 3.5


def test_ros1_transforms_become_ros2_ones():
    new = ROS1.types
    place = new["geometry_msgs/msg/Transform"](
        new["geometry_msgs/msg/Vector3"](1.0, 2.0, 3.0),
        new["geometry_msgs/msg/Quaternion"](0.0, 0.0, 0.0, 1.0),
    )
    link = new["geometry_msgs/msg/TransformStamped"](ros1_header(9, "map"), "base", place)
    text, data = as_ros1(wire.new("tf2_msgs/msg/TFMessage", [link]))
    old = wire.deserialise(data, "tf/msg/tfMessage", text)
    [found] = wire.deserialise(wire.serialise(old), "tf2_msgs/msg/TFMessage").transforms
    assert (wire.stamp_of(found), found.child_frame_id) == (9, "base")
    assert found.transform.translation.z == 3


def test_an_unknown_type_is_named():
    with pytest.raises(SonarError, match="the layout of dvl/msg/Beam is not known"):
        wire.deserialise(b"\0\1\0\0", "dvl/msg/Beam")
