"""ROS 1 and ROS 2 bags.

A ROS 2 bag is read by its storage files. Its metadata only says what should be there, because a
power cut leaves none and rosbags yields nothing when it disagrees with the files.
"""

import heapq
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import msgspec
import yaml
import zstandard

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.listing import visible_entries
from sonar_perception.io.sources.source import Source
from sonar_perception.io.sources.storage.base import MAX_RECORD_BYTES, Channel, Entry, Storage
from sonar_perception.io.sources.storage.mcap import McapStorage
from sonar_perception.io.sources.storage.ros1 import Ros1Storage
from sonar_perception.io.sources.storage.sqlite import SqliteStorage
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import message_boxes
from sonar_perception.messages.frames import raw_frame
from sonar_perception.records import LabelledBox
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.frame import RawFrame

STORAGE_ENDINGS = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
ROS1_MAGIC, MCAP_MAGIC, SQLITE_MAGIC, ZSTD_MAGIC = b"#ROS", b"\x89MCA", b"SQLi", b"\x28\xb5\x2f\xfd"


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def storage_files(path: Path) -> list[Path]:
    """The files of the bag at `path`; none if it is no bag."""
    if path.is_file():
        is_bag = _magic(path) in (ROS1_MAGIC, MCAP_MAGIC, SQLITE_MAGIC, ZSTD_MAGIC)
        return [path] if is_bag else []
    files = [entry for entry in visible_entries(path) if entry.name.endswith(STORAGE_ENDINGS)]
    # A recorder that died while compressing leaves a file and part of its compressed twin.
    return [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]


class _Information(msgspec.Struct):
    message_count: int
    relative_file_paths: list[str]


class _Metadata(msgspec.Struct):
    rosbag2_bagfile_information: _Information


class Bag(Source):
    kind = "bag"

    def __init__(self, path: Path, settings: SensorSettings, topic: str | None = None) -> None:
        """`topic` must exist. Without it, the settings' topic settles a choice among several."""
        super().__init__(path)
        self._settings, self._wanted = settings, topic
        self._storages: list[Storage] = []
        self.channels: Counter[Channel] = Counter()
        for file in storage_files(path):
            try:
                with blamed_on(f"{file.name} cannot be read", OSError, zstandard.ZstdError):
                    storage = self._open(file)
            except SonarError as error:
                self.note_loss(str(error))
                continue
            self._storages.append(storage)
            self.channels.update(storage.counts)
            if storage.damage:
                self.note_loss(storage.damage)
        if path.is_dir():
            self._compare_with_metadata()

    @cached_property
    def _scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix="sonar-bag-")
        weakref.finalize(self, shutil.rmtree, folder)
        return Path(folder)

    def _open(self, file: Path) -> Storage:
        if _magic(file) == ZSTD_MAGIC:
            with file.open("rb") as packed, (self._scratch / file.stem).open("wb") as unpacked:
                zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
            file = self._scratch / file.stem
        magic = _magic(file)
        if magic == SQLITE_MAGIC:
            return SqliteStorage(file, lambda: self._scratch)
        if magic == ROS1_MAGIC:
            return Ros1Storage(file)
        if magic == MCAP_MAGIC:
            return McapStorage(file)
        raise SonarError("it is empty or no bag file")

    def _compare_with_metadata(self) -> None:
        subject = "metadata.yaml is missing or damaged, so the bag may not be whole"
        try:
            # PyYAML raises ValueError on an impossible date.
            with blamed_on(subject, OSError, yaml.YAMLError, ValueError, msgspec.ValidationError):
                text = (self.path / "metadata.yaml").read_bytes()
                loaded = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
                metadata = msgspec.convert(loaded, _Metadata).rosbag2_bagfile_information
        except SonarError as error:
            self.note_loss(str(error))
            return
        listed, names = metadata.message_count, [Path(n).name for n in metadata.relative_file_paths]
        if missing := [name for name in names if not (self.path / name).exists()]:
            self.note_loss(f"these files of the bag are missing: {', '.join(missing)}")
        if self.channels.total() < listed:
            self.note_loss(f"only {self.channels.total()} of its {listed} messages are there")

    @property
    def topics(self) -> dict[str, str]:
        """The type of each topic that holds messages."""
        return {c.topic: c.msgtype for c, count in self.channels.items() if count}

    @cached_property
    def topic(self) -> str:
        """The topic of the sonar's frames."""
        found = {c.topic for c, n in self.channels.items() if n and wire.carries_frames(c.msgtype)}
        hinted = {name for name in found if name.endswith(absolute(self._settings.image_topic))}
        wanted = self._wanted or (hinted.pop() if len(hinted) == 1 else None)
        return self._choose(found, wanted, "image", "--image-topic")

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self._frames)

    @cached_property
    def _frames(self) -> list[tuple[Storage, Entry]]:
        return self._entries(self.topic)

    def _entries(self, topic: str) -> list[tuple[Storage, Entry]]:
        names = sorted({c.topic for c in self.channels if absolute(c.topic) == absolute(topic)})
        found = []
        for storage in self._storages:
            found += [(storage, entry) for name in names for entry in storage.entries(name)]
            if storage.damage:  # Reading the index can bring it to light.
                self.note_loss(storage.damage)
        return found

    def _choose(self, found: set[str], wanted: str | None, what: str, option: str) -> str:
        if named := [name for name in found if absolute(name) == absolute(wanted)]:
            return named[0]
        if len(found) == 1 and not wanted:
            return found.pop()
        if not found:
            held = ", ".join(f"{c.topic} ({c.msgtype}, {n})" for c, n in self.channels.items())
            raise SonarError(f"{self.path} has no {what} topic; it holds {held or 'nothing'}")
        problem = f"no {what} topic {wanted}" if wanted else f"several {what} topics"
        raise SonarError(f"{self.path} has {problem}: set {option} to one of {sorted(found)}")

    def read(self, topic: str) -> Iterator[tuple[int, wire.Message | SonarError]]:
        """Each message of a topic with its recording time, or the reason why it is unreadable."""
        for storage, entry in self._entries(topic):
            try:
                yield entry.time, _message(storage, entry)
            except SonarError as error:
                yield entry.time, error

    def read_together(
        self, topics: Iterable[str]
    ) -> Iterator[tuple[int, str, wire.Message | SonarError]]:
        """As `read`, for several topics in the order of their recording, each with its topic."""

        def named(topic: str) -> Iterator[tuple[int, str, wire.Message | SonarError]]:
            return ((time, topic, message) for time, message in self.read(topic))

        return heapq.merge(*map(named, topics), key=lambda record: record[0])

    def raw_frame(self, number: int) -> RawFrame:
        return raw_frame(_message(*self._frames[number]), self._settings)

    def stamp(self, number: int) -> int:
        storage, entry = self._frames[number]
        start = storage.read(entry, wire.STAMP_END)
        if _is_compressed(entry.channel, start):
            return wire.stamp_of(_message(storage, entry))
        return wire.peek_stamp(start, ros1=bool(entry.channel.ros1_definition))

    @property
    def box_topics(self) -> set[str]:
        return {c.topic for c, n in self.channels.items() if n and c.msgtype == wire.DETECTIONS}

    def boxes(self, topic: str | None = None) -> dict[int, list[LabelledBox]]:
        """The boxes of a `Detection2DArray` topic, by the stamp of their frame."""
        topic = self._choose(self.box_topics, topic, "Detection2DArray", "--boxes")
        boxes: dict[int, list[LabelledBox]] = {}
        for _, message in self.read(topic):
            if isinstance(message, SonarError):
                self.note_loss(f"skipped messages on {topic}: {message}")
            else:
                boxes.setdefault(wire.stamp_of(message), []).extend(message_boxes(message))
        return boxes


def absolute(topic: str | None) -> str:
    return "/" + (topic or "").lstrip("/")


def _is_compressed(channel: Channel, data: bytes) -> bool:
    return not channel.ros1_definition and data.startswith(ZSTD_MAGIC)


def _message(storage: Storage, entry: Entry) -> wire.Message:
    channel, data = entry.channel, storage.read(entry)
    if _is_compressed(channel, data):
        with blamed_on("a compressed message is damaged", zstandard.ZstdError):
            data = zstandard.ZstdDecompressor().stream_reader(data).read(MAX_RECORD_BYTES)
    return wire.deserialise(data, channel.msgtype, channel.ros1_definition)
