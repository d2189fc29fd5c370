"""Opening a long bag and reading any frame of it, beside rosbags' search by time."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rosbags import rosbag1
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from sonar_perception import open_source
from sonar_perception.evaluation.timing import time_sides
from sonar_perception.io.bags import writing_bag
from sonar_perception.messages import wire
from sonar_perception.messages.frames import image_message
from sonar_perception.reports.tables import Table

FRAMES, PERIOD = 20_000, 10**8
PIXELS = np.random.default_rng(0).integers(64, size=(256, 128), dtype=np.uint8)
COLUMNS = ["bag", "open ms", "rosbags", "frame ms", "p99", "rosbags", "all stamps ms"]


def _write_ros2(path: Path) -> None:
    with writing_bag(path, overwrite=False) as write:
        for stamp in range(0, FRAMES * PERIOD, PERIOD):
            write("/sonar/image", stamp, image_message(PIXELS, wire.new_header(stamp, "sonar")))


def _write_ros1(path: Path) -> None:
    store = get_typestore(Stores.ROS1_NOETIC)
    with rosbag1.Writer(path) as writer:
        link = writer.add_connection("/sonar/image", wire.IMAGE, typestore=store)
        for stamp in range(0, FRAMES * PERIOD, PERIOD):
            header = store.types["std_msgs/msg/Header"](0, wire.new_header(stamp, "").stamp, "")
            writer.write(
                link, stamp, store.serialize_ros1(image_message(PIXELS, header), wire.IMAGE)
            )


def _row(path: Path) -> list[str | float]:
    started = time.perf_counter()
    recording = open_source(path)
    recording.source.raw_frame(len(recording) - 1)
    opened = time.perf_counter()
    with AnyReader([path], default_typestore=wire.typestore()) as reader:

        def by_time(number: int) -> object:
            link, _, data = next(reader.messages(start=number * PERIOD, stop=number * PERIOD + 1))
            return reader.deserialize(data, link.msgtype)

        by_time(FRAMES - 1)
        also_opened = time.perf_counter()
        numbers = np.random.default_rng(1).integers(FRAMES, size=1000).tolist()
        sides = {"ours": recording.source.raw_frame, "rosbags": by_time}
        ours, theirs = time_sides(sides, numbers, 1).values()
    listing = time.perf_counter()
    recording.stamps()
    waits = (opened - started, also_opened - opened, time.perf_counter() - listing)
    our_open, their_open, stamps = (round(1000 * seconds) for seconds in waits)
    return [path.name, our_open, their_open, *np.round([*ours, theirs.median], 2).tolist(), stamps]


def tables() -> Iterator[Table]:
    rows = []
    for name, write in (("sqlite3", _write_ros2), ("a.mcap", _write_ros2), ("a.bag", _write_ros1)):
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, name))
            rows.append(_row(Path(folder, name)))
    yield Table("", f"A bag of {FRAMES:,} frames of 32 kB, by frame number", COLUMNS, rows)
