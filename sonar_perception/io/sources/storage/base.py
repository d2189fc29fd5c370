"""What every storage file offers."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from rosbags import rosbag1, rosbag2

MAX_RECORD_BYTES = 1 << 30


class Channel(NamedTuple):
    topic: str
    msgtype: str
    ros1_definition: str = ""


Record = tuple[Channel, int, bytes]  # With the time at which it was recorded.


class Storage(Protocol):
    counts: Counter[Channel]
    damage: str | None  # What is wrong with the file, if it is not whole.

    def records(self, topic: str) -> Iterator[Record]: ...


class IndexedStorage:
    """A whole ROS 1 or MCAP file, read through its index by rosbags."""

    damage: str | None = None

    def __init__(self, path: Path, *, ros1: bool) -> None:
        self._reader: Callable[[], rosbag1.Reader | rosbag2.Reader]
        self._reader = lambda: rosbag1.Reader(path) if ros1 else rosbag2.Reader(path)
        self._channels = {}
        self.counts: Counter[Channel] = Counter()
        with self._reader() as reader:
            for link in reader.connections:
                channel = Channel(link.topic, link.msgtype, link.msgdef.data if ros1 else "")
                self._channels[link.id] = channel
                self.counts[channel] += link.msgcount

    def records(self, topic: str) -> Iterator[Record]:
        with self._reader() as reader:
            if links := [link for link in reader.connections if link.topic == topic]:
                for link, time, data in reader.messages(links):
                    yield self._channels[link.id], time, data


class ScannedStorage:
    """A file with no usable index, read from its start up to where it breaks off."""

    def __init__(self, path: Path, scan: Callable[[Path], Iterator[Record]]) -> None:
        self._path, self._scan = path, scan
        self.counts = Counter(channel for channel, _, _ in self._readable())
        self.damage: str | None = (
            f"{path.name} is cut off or has no index: {self.counts.total()} messages are "
            "readable, and whatever followed them is missing"
        )

    def _readable(self) -> Iterator[Record]:
        try:
            yield from self._scan(self._path)
        except Exception:  # Each parser fails in its own way at the break, which `damage` reports.
            return

    def records(self, topic: str) -> Iterator[Record]:
        return (record for record in self._readable() if record[0].topic == topic)
