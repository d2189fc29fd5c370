"""ROS 1 and ROS 2 bags.

A ROS 2 bag is read by its storage files. Its metadata only says what should be there, because a
power cut leaves none and rosbags yields nothing when it disagrees with the files.
"""

import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import yaml
import zstandard

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.listing import visible_entries
from sonar_perception.io.sources.source import Source
from sonar_perception.io.sources.storage import salvage
from sonar_perception.io.sources.storage.base import (
    MAX_RECORD_BYTES,
    Channel,
    IndexedStorage,
    ScannedStorage,
    Storage,
)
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
                with blamed_on(f"{file.name} cannot be read", Exception):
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
        if magic not in (ROS1_MAGIC, MCAP_MAGIC):
            raise SonarError("it is empty or no bag file")
        ros1 = magic == ROS1_MAGIC
        try:
            return IndexedStorage(file, ros1=ros1)
        except Exception:  # rosbags fails in many ways on a file without its end.
            return ScannedStorage(file, salvage.scan_ros1 if ros1 else salvage.scan_mcap)

    def _compare_with_metadata(self) -> None:
        try:
            with blamed_on(
                "metadata.yaml is missing or damaged, so the bag may not be whole", Exception
            ):
                text = (self.path / "metadata.yaml").read_bytes()
                loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
                metadata = yaml.load(text, loader)["rosbag2_bagfile_information"]
                listed = int(metadata["message_count"])
                names = [Path(name).name for name in metadata["relative_file_paths"]]
        except SonarError as error:
            self.note_loss(str(error))
            return
        if missing := [name for name in names if not (self.path / name).exists()]:
            self.note_loss(f"these files of the bag are missing: {', '.join(missing)}")
        if self.channels.total() < listed:
            self.note_loss(f"only {self.channels.total()} of its {listed} messages are there")

    @cached_property
    def topic(self) -> str:
        """The topic of the sonar's frames."""
        found = {c.topic for c, n in self.channels.items() if n and wire.carries_frames(c.msgtype)}
        hinted = {name for name in found if name.endswith(absolute(self._settings.image_topic))}
        wanted = self._wanted or (hinted.pop() if len(hinted) == 1 else None)
        return self._choose(found, wanted, "image", "--image-topic")

    @property
    def count(self) -> int:  # type: ignore[override]
        return self._count(self.topic)

    def _count(self, topic: str) -> int:
        return sum(count for channel, count in self.channels.items() if channel.topic == topic)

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
        """Each message of a topic with its recording time."""
        number = 0
        for storage in self._storages:
            try:
                for channel, time, data in storage.records(topic):
                    number += 1
                    yield time, _message(channel, data)
            except Exception as error:  # A damaged chunk must not cost the files after it.
                self.note_loss(f"a file is damaged after message {number} of {topic}: {error}")
        if number < self._count(topic):
            self.note_loss(f"only {number} of the {self._count(topic)} on {topic} can be read")

    def raw_frames(self) -> Iterator[RawFrame | SonarError]:
        for _, message in self.read(self.topic):
            try:
                is_error = isinstance(message, SonarError)
                yield message if is_error else raw_frame(message, self._settings)
            except SonarError as error:
                yield error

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


def _message(channel: Channel, data: bytes) -> wire.Message | SonarError:
    try:
        if not channel.ros1_definition and data[:4] == ZSTD_MAGIC:
            if zstandard.frame_content_size(data) > MAX_RECORD_BYTES:
                raise SonarError("a compressed message is past the limit of 1 GiB")
            data = zstandard.decompress(data, MAX_RECORD_BYTES)
        return wire.deserialise(data, channel.msgtype, channel.ros1_definition)
    except (SonarError, zstandard.ZstdError) as error:
        return SonarError(str(error))
