"""What MCAP and ROS 1 files share: records in chunks, and an index at the end.

The libraries for them read by time, not by number. They also refuse a file whose index a power
cut has cost, or drop its last chunk, and a short bag is one chunk. So the records are walked here.
"""

import bz2
import io
import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import lz4.frame
import zstandard

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.storage.base import MAX_RECORD_BYTES, Channel, Entry, cut_off

Stream = IO[bytes]


# Each head is followed by `size` bytes of its record.
class MessageHead(NamedTuple):
    size: int
    key: int  # Its channel's.
    time: int


class ChunkHead(NamedTuple):
    size: int
    compression: str  # Empty for none.


class OtherHead(NamedTuple):
    size: int


Head = MessageHead | ChunkHead | OtherHead


def read_exactly(stream: Stream, size: int) -> bytes:
    if not 0 <= size <= MAX_RECORD_BYTES:
        raise SonarError(f"a record claims {size} bytes, and the limit is 1 GiB")
    if len(content := stream.read(size)) < size:
        raise SonarError("a record is cut off")
    return content


def unpack(stream: Stream, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, read_exactly(stream, struct.calcsize(layout)))


def seek(stream: Stream, position: int) -> None:
    """As `stream.seek`, for a position that a damaged file may have given."""
    try:
        stream.seek(position)
    except (OSError, OverflowError, ValueError) as error:
        raise SonarError("a record lies outside the file") from error


def ros2_name(msgtype: str) -> str:
    """`sensor_msgs/Image` as `sensor_msgs/msg/Image`."""
    return msgtype.replace("/", "/msg/") if msgtype.count("/") == 1 else msgtype


def _decompress(compression: str, content: bytes) -> bytes:
    """As much as there is, if the content is cut off."""
    try:
        if compression == "zstd":
            return zstandard.ZstdDecompressor().stream_reader(content).read(MAX_RECORD_BYTES)
        if compression == "lz4":
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(content, MAX_RECORD_BYTES))
        if compression == "bz2":
            return bz2.BZ2Decompressor().decompress(content, MAX_RECORD_BYTES)
    except (zstandard.ZstdError, RuntimeError, OSError) as error:  # In the order of the three.
        raise SonarError(f"a chunk's {compression} data is damaged") from error
    raise SonarError(f"a chunk has the unknown compression {compression!r}")


class ChunkedStorage(ABC):
    """A file that is read through its index or, where that fails, from front to back."""

    first_record: int  # Its position.

    def __init__(self, path: Path) -> None:
        self.path, self._size = path, path.stat().st_size
        self.channels: dict[int, Channel] = {}
        self.counts: Counter[Channel] = Counter()
        self.damage: str | None = None
        self._scanned: list[Entry] | None = None
        self._decompressed = 0, b""  # The latest chunk, by its position.
        with path.open("rb") as file:
            try:
                counts = self.read_summary(file)
            except SonarError:
                self._scan(file, damaged=True)
            else:
                if counts is None:
                    self._scan(file, damaged=False)
                else:
                    for key, channel in self.channels.items():
                        self.counts[channel] += counts[key]

    @abstractmethod
    def read_head(self, stream: Stream) -> Head:
        """Read a record up to its payload. One that declares a channel adds it to `channels`."""

    @abstractmethod
    def read_summary(self, file: Stream) -> Counter[int] | None:
        """Each channel's number of messages; None for a whole file that has no index."""

    @abstractmethod
    def read_index(self, file: Stream, keys: set[int]) -> Iterator[Entry]:
        """The messages of some channels."""

    def entries(self, topic: str) -> list[Entry]:
        if self._scanned is None:
            keys = {key for key, channel in self.channels.items() if channel.topic == topic}
            listed = sum(count for channel, count in self.counts.items() if channel.topic == topic)
            with self.path.open("rb") as file:
                try:
                    found = sorted(self.read_index(file, keys), key=lambda entry: entry.time)
                except SonarError:
                    found = []
                if len(found) == listed:
                    return found
                self._scan(file, damaged=True)
        return [entry for entry in self._scanned or () if entry.channel.topic == topic]

    def read(self, entry: Entry, limit: int = MAX_RECORD_BYTES) -> bytes:
        with self.path.open("rb") as file:
            stream = self._open_chunk(file, entry.chunk)[0] if entry.chunk else file
            seek(stream, stream.tell() + entry.offset)
            head = self.read_head(stream)
            while isinstance(head, OtherHead):  # An index may point at the channel's declaration.
                seek(stream, stream.tell() + head.size)
                head = self.read_head(stream)
            if not isinstance(head, MessageHead) or head.time != entry.time:
                raise SonarError("the index and the message disagree")
            return read_exactly(stream, min(head.size, limit))

    def _open_chunk(self, file: Stream, position: int) -> tuple[Stream, int]:
        """A stream at the chunk's first record, and the position at which its records end."""
        latest, content = self._decompressed
        if position != latest:
            seek(file, position)
            if not isinstance(head := self.read_head(file), ChunkHead):
                raise SonarError("the index points at no chunk")
            size = min(head.size, self._size - file.tell())
            if not head.compression:
                return file, file.tell() + size
            content = _decompress(head.compression, read_exactly(file, size))
            self._decompressed = position, content
        return io.BytesIO(content), len(content)

    def _scan(self, file: Stream, *, damaged: bool) -> None:
        found: list[Entry] = []
        file.seek(self.first_record)
        whole = self._walk(file, self._size, 0, found)
        self._scanned = found
        self.counts = Counter(dict.fromkeys(self.channels.values(), 0))
        self.counts.update(entry.channel for entry in found)
        if damaged or not whole:
            self.damage = cut_off(self.path.name, self.counts)

    def _walk(self, stream: Stream, end: int, chunk: int, found: list[Entry]) -> bool:
        """Add the messages up to `end` to `found`, and say whether that was all of them."""
        start, whole = stream.tell() if chunk else 0, True
        try:
            while (position := stream.tell()) < end:
                head = self.read_head(stream)
                following = stream.tell() + head.size
                if isinstance(head, ChunkHead) and not chunk:
                    whole &= self._walk_chunk(stream, position, found)
                if following > end:
                    return False
                if isinstance(head, MessageHead):
                    if channel := self.channels.get(head.key):
                        found.append(Entry(channel, head.time, position - start, chunk))
                    else:
                        whole = False
                stream.seek(following)
        except SonarError:
            return False
        return whole

    def _walk_chunk(self, file: Stream, position: int, found: list[Entry]) -> bool:
        try:
            stream, end = self._open_chunk(file, position)
        except SonarError:  # A damaged chunk must not cost those after it.
            return False
        return self._walk(stream, end, position, found)
