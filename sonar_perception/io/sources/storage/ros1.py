"""ROS 1 bags of format 2.0, which is described at wiki.ros.org/Bags/Format/2.0."""

import io
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.storage.base import MAX_RECORD_BYTES, Channel, Entry
from sonar_perception.io.sources.storage.chunked import (
    ChunkedStorage,
    ChunkHead,
    Head,
    MessageHead,
    OtherHead,
    Stream,
    read_exactly,
    ros2_name,
    seek,
    unpack,
)
from sonar_perception.stamps import SECOND

MAGIC = b"#ROSBAG V2.0\n"
MESSAGE, CHUNK, CONNECTION = 2, 5, 7  # Opcodes.


def _block(stream: Stream) -> bytes:
    """Bytes that follow their own length."""
    return read_exactly(stream, int.from_bytes(read_exactly(stream, 4), "little"))


def _rows(stream: Stream, layout: str) -> list[tuple[int, ...]]:
    content = _block(stream)
    if len(content) % struct.calcsize(layout):
        raise SonarError("an index record is damaged")
    return list(struct.iter_unpack(layout, content))


class Fields(dict[bytes, bytes]):
    """The `name=value` pairs that a record begins with."""

    def __init__(self, stream: Stream) -> None:
        content, start = _block(stream), 0
        while start < len(content):
            end = start + 4 + int.from_bytes(content[start : start + 4], "little")
            name, _, value = content[start + 4 : end].partition(b"=")
            self[name], start = value, end

    def __missing__(self, name: bytes) -> bytes:
        raise SonarError(f"a record lacks its field {name.decode()}")

    def number(self, name: bytes) -> int:
        return int.from_bytes(self[name], "little")

    def text(self, name: bytes) -> str:
        return self[name].decode(errors="replace")


class Ros1Storage(ChunkedStorage):
    first_record = len(MAGIC)

    def __init__(self, path: Path) -> None:
        self._chunks: dict[int, set[int]] = {}  # The connections in each, by its position.
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise SonarError("it is no ROS 1 bag of format 2.0")
            self._header = Fields(file)
        if self._header.get(b"encryptor"):
            raise SonarError("it is encrypted: run `rosbag decrypt` on it")
        super().__init__(path)

    def read_head(self, stream: Stream) -> Head:
        fields = Fields(stream)
        opcode = fields.number(b"op")
        if opcode == CONNECTION:
            details = Fields(stream)
            self.channels[fields.number(b"conn")] = Channel(
                fields.text(b"topic"),
                ros2_name(details.text(b"type")),
                details.text(b"message_definition"),
            )
            return OtherHead(0)
        [size] = unpack(stream, "<I")
        if opcode == MESSAGE:
            nanoseconds, seconds = divmod(fields.number(b"time"), 1 << 32)
            return MessageHead(size, fields.number(b"conn"), seconds * SECOND + nanoseconds)
        if opcode != CHUNK:
            return OtherHead(size)
        # The chunk that was being written still has size 0. Plain, its records simply follow.
        compression = fields.text(b"compression")
        if compression == "none":
            return ChunkHead(size, "")
        return ChunkHead(size or MAX_RECORD_BYTES, compression)

    def read_summary(self, file: Stream) -> Counter[int]:
        if not (index := self._header.number(b"index_pos")):
            raise SonarError("it was not closed")
        seek(file, index)
        for _ in range(self._header.number(b"conn_count")):
            self.read_head(file)
        counts: Counter[int] = Counter()
        for _ in range(self._header.number(b"chunk_count")):
            position, held = Fields(file).number(b"chunk_pos"), _rows(file, "<II")
            self._chunks[position] = {key for key, _ in held}
            for key, count in held:
                counts[key] += count
        if file.read(1) or not counts.keys() <= self.channels.keys():
            raise SonarError("its index is damaged")
        return counts

    def read_index(self, file: Stream, keys: set[int]) -> Iterator[Entry]:
        for position, held in self._chunks.items():
            if keys.isdisjoint(held):
                continue
            seek(file, position)
            _block(file)
            file.seek(unpack(file, "<I")[0], io.SEEK_CUR)
            for _ in held:  # A record for each connection follows the chunk.
                key, rows = Fields(file).number(b"conn"), _rows(file, "<III")
                for seconds, nanoseconds, offset in rows if key in keys else ():
                    time = seconds * SECOND + nanoseconds
                    yield Entry(self.channels[key], time, offset, position)
