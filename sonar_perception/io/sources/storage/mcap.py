"""MCAP files with the ROS 2 or the ROS 1 profile. The format is described at mcap.dev/spec."""

import io
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from sonar_perception.errors import SonarError
from sonar_perception.io.sources.storage.base import Channel, Entry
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

MAGIC = b"\x89MCAP0\r\n"
PREFIX = "<BQ"  # Every record's opcode and size.
FOOTER = "<BQQ12x"  # The prefix, and the summary's position.
MESSAGE = "<H4xQ8x"  # The channel and the log time, among a sequence number and the publish time.
CHUNK = "<28xI"  # After two times, the unpacked size and a checksum: the compression's length.

Record = TypeVar("Record")


def _parse(read: Callable[[ReadDataStream], Record], stream: Stream, size: int) -> Record:
    try:
        return read(ReadDataStream(io.BytesIO(read_exactly(stream, size))))
    except (McapError, struct.error, UnicodeDecodeError) as error:
        raise SonarError("a record is damaged") from error


class McapStorage(ChunkedStorage):
    first_record = len(MAGIC)

    def __init__(self, path: Path) -> None:
        self._schemas: dict[int, tuple[str, str]] = {}  # Each one's type and ROS 1 definition.
        self._chunks: list[records.ChunkIndex] = []
        self._statistics: records.Statistics | None = None
        super().__init__(path)

    def read_head(self, stream: Stream) -> Head:
        opcode, size = unpack(stream, PREFIX)
        if opcode == Opcode.MESSAGE and size >= struct.calcsize(MESSAGE):
            return MessageHead(size - struct.calcsize(MESSAGE), *unpack(stream, MESSAGE))
        if opcode == Opcode.CHUNK:
            compression = read_exactly(stream, *unpack(stream, CHUNK)).decode(errors="replace")
            return ChunkHead(unpack(stream, "<Q")[0], compression)
        if opcode in (0, Opcode.MESSAGE):  # A power cut can leave a tail of zeros.
            raise SonarError("a record is damaged")
        if opcode == Opcode.SCHEMA:
            schema = _parse(records.Schema.read, stream, size)
            definition = schema.data if schema.encoding == "ros1msg" else b""
            self._schemas[schema.id] = ros2_name(schema.name), definition.decode(errors="replace")
        elif opcode == Opcode.CHANNEL:
            channel = _parse(records.Channel.read, stream, size)
            described = self._schemas.get(channel.schema_id, ("", ""))
            self.channels[channel.id] = Channel(channel.topic, *described)
        elif opcode == Opcode.CHUNK_INDEX:
            self._chunks.append(_parse(records.ChunkIndex.read, stream, size))
        elif opcode == Opcode.STATISTICS:
            self._statistics = _parse(records.Statistics.read, stream, size)
        else:
            return OtherHead(size + len(MAGIC) * (opcode == Opcode.FOOTER))
        return OtherHead(0)

    def read_summary(self, file: Stream) -> Counter[int] | None:
        footer = file.seek(0, io.SEEK_END) - len(MAGIC) - struct.calcsize(FOOTER)
        seek(file, footer)
        opcode, _, summary = unpack(file, FOOTER)
        if opcode != Opcode.FOOTER or file.read() != MAGIC:
            raise SonarError("it has no footer")
        seek(file, summary or footer)
        while file.tell() < footer:
            size = self.read_head(file).size
            seek(file, file.tell() + size)
        # Every part of the summary is optional.
        counts = Counter(self._statistics.channel_message_counts if self._statistics else {})
        indexed = self._chunks and all(chunk.message_index_offsets for chunk in self._chunks)
        typed = {key for key, channel in self.channels.items() if channel.msgtype}
        return counts if indexed and counts and counts.keys() <= typed else None

    def read_index(self, file: Stream, keys: set[int]) -> Iterator[Entry]:
        for chunk in self._chunks:
            for key in keys.intersection(chunk.message_index_offsets):
                seek(file, chunk.message_index_offsets[key])
                _, size = unpack(file, PREFIX)
                for time, offset in _parse(records.MessageIndex.read, file, size).records:
                    yield Entry(self.channels[key], time, offset, chunk.chunk_start_offset)
