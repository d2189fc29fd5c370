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

import zstandard

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.sources.bag_files import (
    MCAP_MAGIC,
    ROS1_MAGIC,
    SQLITE_MAGIC,
    ZSTD_MAGIC,
    magic_of,
    missing_parts,
)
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


class Bag(Source):
    kind = "bag"

    def __init__(
        self, path: Path, files: list[Path], settings: SensorSettings, topic: str | None = None
    ) -> None:
        """`topic` must exist. Without it, the settings' topic settles a choice among several."""
        super().__init__(path)
        self._settings, self._wanted = settings, topic
        self._storages: list[Storage] = []
        self.channels: Counter[Channel] = Counter()
        for file in files:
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
        for loss in missing_parts(path, files, self.channels.total()):
            self.note_loss(loss)

    @cached_property
    def _scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix="sonar-bag-")
        weakref.finalize(self, shutil.rmtree, folder)
        return Path(folder)

    def _open(self, file: Path) -> Storage:
        if magic_of(file) == ZSTD_MAGIC:
            with file.open("rb") as packed, (self._scratch / file.stem).open("wb") as unpacked:
                zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
            file = self._scratch / file.stem
        magic = magic_of(file)
        if magic == SQLITE_MAGIC:
            return SqliteStorage(file, lambda: self._scratch)
        if magic == ROS1_MAGIC:
            return Ros1Storage(file)
        if magic == MCAP_MAGIC:
            return McapStorage(file)
        raise SonarError("it is empty or no bag file")

    @property
    def topics(self) -> dict[str, str]:
        """The type of each topic that holds messages."""
        return {c.topic: c.msgtype for c, count in self.channels.items() if count}

    @cached_property
    def topic(self) -> str:
        """The topic of the sonar's frames."""
        found = {c.topic for c, n in self.channels.items() if n and wire.carries_frames(c.msgtype)}
        # A preset's topic may have been recorded in another namespace.
        hint = absolute(self._settings.image_topic)
        same = {name for name in found if absolute(name) == hint}
        longer = {name for name in found if name.endswith(hint)}
        moved = {name for name in found if absolute(name).endswith(hint[hint.rindex("/") :])}
        hinted = same or longer or moved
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
        if not self._storages:
            raise SonarError(f"{self.path}: {self.losses[0]}")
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
