import os
import shutil
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from sonar_perception import Pipeline, SonarError, open_source
from sonar_perception.messages import wire
from sonar_perception.messages.frames import image_message
from sonar_perception.settings import SensorSettings

from helpers import aris_bytes, write_images

IMAGES = [np.random.default_rng(n).integers(256, size=(200, 300), dtype="u1") for n in range(40)]


def write_bag(
    path, storage=StoragePlugin.SQLITE3, compression=None, topics=("/sonar",), images=IMAGES
):
    writer = Writer(path, version=9, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        for topic in topics:
            link = writer.add_connection(topic, wire.IMAGE, typestore=wire.typestore())
            for stamp, image in enumerate(images, 1):
                writer.write(
                    link, stamp, wire.serialise(image_message(image, wire.new_header(stamp, "")))
                )
    return path


def pixels_of(path, **settings):
    return [frame.image for frame in open_source(path, SensorSettings(**settings))]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("storage", StoragePlugin)
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_every_kind_of_ros2_bag_is_read_whole_and_left_unchanged(tmp_path, storage, compression):
    bag = write_bag(tmp_path / "bag", storage, compression)
    before = contents(bag)
    np.testing.assert_array_equal(pixels_of(bag), IMAGES)
    assert contents(bag) == before


@pytest.mark.parametrize("storage", StoragePlugin)
def test_a_cut_off_bag_gives_what_is_readable_and_says_so(tmp_path, storage):
    bag = write_bag(tmp_path / "bag", storage)
    (bag / "metadata.yaml").unlink()
    [file] = bag.iterdir()
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * 0.7)])
    recording = open_source(bag)
    found = [frame.image for frame in recording]
    assert 15 < len(found) < len(IMAGES)
    np.testing.assert_array_equal(found, IMAGES[: len(found)])
    assert len(recording.source.losses) >= 2


def test_a_database_is_read_with_its_write_ahead_log(tmp_path):
    file = write_bag(tmp_path / "bag", images=IMAGES[:2]) / "bag.db3"
    with closing(sqlite3.connect(file, isolation_level=None)) as recorder:
        recorder.execute("PRAGMA journal_mode = WAL")
        recorder.execute("INSERT INTO messages SELECT 3, topic_id, 3, data FROM messages LIMIT 1")
        shutil.copytree(file.parent, tmp_path / "killed")
    before = contents(tmp_path / "killed")
    np.testing.assert_array_equal(pixels_of("killed"), [*IMAGES[:2], IMAGES[0]])
    assert open_source("killed").source.losses == []
    assert contents(tmp_path / "killed") == before


@pytest.mark.parametrize(("page", "cut"), [(4096, 1), (4096, 4096), (65536, 1)])
def test_a_database_that_lacks_its_last_page_loses_one_message(tmp_path, page, cut):
    images = [np.tile(image, (2, 1)) for image in IMAGES[:5]]  # Each is larger than a page.
    file = write_bag(tmp_path / "bag", images=images) / "bag.db3"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript(f"DROP INDEX timestamp_idx; PRAGMA page_size = {page}; VACUUM")
    assert open_source(file).source.losses == []
    file.write_bytes(file.read_bytes()[:-cut])
    recording = open_source(file)
    assert len(recording) == 4
    np.testing.assert_array_equal(recording.frame(3).image, images[3])
    [loss] = recording.source.losses
    assert loss == "bag.db3 is cut off or damaged: only 4 messages are readable"


def test_a_cut_off_database_counts_only_whole_messages(tmp_path):
    """Small rows share a page, which outlasts the later pages that hold their pixels."""
    images = [image.ravel()[: 2 * 4092 + 600].reshape(8, -1) for image in IMAGES[:4]]
    file = write_bag(tmp_path / "bag", images=images) / "bag.db3"
    file.write_bytes(file.read_bytes()[: -3 * 4096])
    bag = open_source(file).source
    assert bag.count == 2
    assert [(time, wire.stamp_of(image)) for time, image in bag.read("sonar")] == [(1, 1), (2, 2)]


def test_one_image_or_a_pattern_of_them(tmp_path):
    folder = write_images(tmp_path / "images", IMAGES[:12])
    np.testing.assert_array_equal(pixels_of(folder / "frame3.png"), IMAGES[3:4])
    np.testing.assert_array_equal(pixels_of(folder / "frame1*"), [IMAGES[n] for n in (1, 10, 11)])
    with pytest.raises(SonarError, match=r"other\* does not exist$"):
        open_source(folder / "other*")


def test_an_unreadable_file_of_a_bag_costs_only_its_own_frames(tmp_path):
    bag = write_bag(tmp_path / "bag", images=IMAGES[:2])
    (bag / "bag_1.db3").write_bytes(b"")
    (bag / "bag_2.mcap.zstd").write_bytes(b"\x28\xb5\x2f\xfd" + b"\xff" * 40)
    (bag / "bag_3.db3").write_bytes(b"SQLite format 3" + bytes(200))
    (bag / "bag.db3.zstd").write_bytes(b"part of a compressed twin")
    recording = open_source(bag)
    assert len(recording) == 2
    empty, packed, database = recording.source.losses
    assert empty == "bag_1.db3 cannot be read: it is empty or no bag file"
    assert packed.startswith("bag_2.mcap.zstd cannot be read: zstd")
    assert database.startswith("bag_3.db3 cannot be read: its table of topics is damaged")


def test_a_name_that_is_not_utf8_is_read_or_refused_in_one_line(tmp_path, run):
    folder = tmp_path / os.fsdecode(b"plong\xe9e")
    folder.mkdir()
    write_bag(tmp_path / "bag", images=IMAGES[:2]).rename(folder / "bag")
    write_images(tmp_path / "images", IMAGES[:2]).rename(folder / "images")
    (folder / "a.aris").write_bytes(aris_bytes(frames=2))
    for name in ("bag", "images", "a.aris"):
        assert len(pixels_of(folder / name)) == 2
    (folder / "a.avi").write_bytes(b"RIFF")
    assert r"plong\xe9e/a.avi is not UTF-8: rename it" in run.fails("inspect", folder / "a.avi")


def test_a_split_bag_is_read_in_order(tmp_path):
    (tmp_path / "split").mkdir()
    for number in range(11):
        part = write_bag(tmp_path / f"part{number}", images=IMAGES[number : number + 1])
        shutil.move(next(part.glob("*.db3")), tmp_path / "split" / f"split_{number}.db3")
    np.testing.assert_array_equal(pixels_of(tmp_path / "split"), IMAGES[:11])


def test_several_topics_are_listed(tmp_path):
    bag = write_bag(tmp_path / "bag", topics=("/front", "/down"))
    with pytest.raises(SonarError, match=r"/down.*/front"):
        pixels_of(bag)
    assert len(pixels_of(bag, image_topic="down")) == len(IMAGES)


def test_a_folder_is_read_in_natural_order_past_a_damaged_file(tmp_path, caplog):
    folder = write_images(tmp_path / "images", IMAGES[:12])
    (folder / "frame5a.png").write_text("no picture")
    np.testing.assert_array_equal(pixels_of(folder), IMAGES[:12])
    assert "skipped 1" in caplog.text


def test_a_picture_that_may_be_polar_opens_but_does_not_reach_the_detector(tmp_path, model):
    [frame] = open_source(write_images(tmp_path / "polar", IMAGES[:1]))
    with pytest.raises(SonarError, match="has no fan outline"):
        Pipeline(model).process(frame)
    assert len(Pipeline(model, regions="frame").process(frame)) == 1


def test_a_video(tmp_path, dive):
    fan = dive[0][0].image
    writer = cv2.VideoWriter(
        str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, fan.shape[::-1], False
    )
    for _ in range(4):
        writer.write(fan)
    writer.release()
    frames = list(open_source(tmp_path / "a.avi"))
    assert np.diff([frame.stamp for frame in frames]).tolist() == [200_000_000] * 3
    assert np.abs(frames[0].image.astype(int) - fan).mean() < 4


def test_an_aris_file_with_a_cut_off_end(tmp_path):
    (tmp_path / "a.aris").write_bytes(aris_bytes()[:-10])
    recording = open_source(tmp_path / "a.aris")
    first, _ = recording
    assert np.argwhere(first.image > 200)[:, 1].min() > first.geometry.apex_x
    assert first.geometry.range_max == pytest.approx(3, abs=0.01)
    assert "cut off" in recording.source.losses[0]


def test_files_from_real_recorders(recordings):
    frames = list(open_source(recordings / "aris/sample.aris"))
    assert len(frames) == 6
    assert frames[0].geometry.range_max > frames[0].geometry.range_min > 0
    assert pixels_of(recordings / "ros2-dot-bag/images.bag", colormap="luminance")
    for name in ("raw.bag", "compressed.bag"):
        source = open_source(recordings / "ros1-images" / name).source
        for channel, count in source.channels.items():
            if wire.carries_frames(channel.msgtype):
                assert (
                    sum(not isinstance(m, SonarError) for _, m in source.read(channel.topic))
                    == count
                )
    for name in ("mcap", "sqlite3"):
        with pytest.raises(SonarError, match="no image topic"):
            pixels_of(recordings / "ros2-talker" / name)
