"""Reading MCAP and ROS 1 files from front to back.

Both keep their index at the end, where a power cut loses it. The libraries drop a chunk that is
cut short, and a short bag is one chunk, so these scans also read the part of it that is there.
"""

import bz2
import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard
from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from rosbags.rosbag1.reader import Header, RecordType, normalize, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from sonar_perception.io.sources.storage.base import MAX_RECORD_BYTES, Channel, Record


def _read(stream: IO[bytes], size: int, *, whole: bool = True) -> bytes:
    if size > MAX_RECORD_BYTES or (len(content := stream.read(size)) < size and whole):
        raise EOFError
    return content


def _inflate(compression: str, content: bytes) -> IO[bytes]:
    if compression == "zstd":
        content = zstandard.ZstdDecompressor().stream_reader(content).read(MAX_RECORD_BYTES)
    elif compression == "lz4":
        content = lz4.frame.LZ4FrameDecompressor().decompress(content, MAX_RECORD_BYTES)
    elif compression == "bz2":
        content = bz2.BZ2Decompressor().decompress(content, MAX_RECORD_BYTES)
    return io.BytesIO(content)


def scan_mcap(path: Path) -> Iterator[Record]:
    schemas: dict[int, str] = {}
    channels: dict[int, Channel] = {}

    def walk(stream: IO[bytes]) -> Iterator[Record]:
        while prefix := stream.read(9):
            opcode, size = struct.unpack("<BQ", prefix)
            if opcode in (0, Opcode.DATA_END):  # A power cut can leave a tail of zeros.
                return
            content = io.BytesIO(_read(stream, size, whole=opcode != Opcode.CHUNK))
            fields = ReadDataStream(content)
            if opcode == Opcode.SCHEMA:
                schema = mcap.Schema.read(fields)
                schemas[schema.id] = schema.name
            elif opcode == Opcode.CHANNEL:
                channel = mcap.Channel.read(fields)
                channels[channel.id] = Channel(channel.topic, schemas.get(channel.schema_id, ""))
            elif opcode == Opcode.MESSAGE:
                message = mcap.Message.read(fields, size)
                yield channels[message.channel_id], message.log_time, message.data
            elif opcode == Opcode.CHUNK:
                content.seek(28)  # Two times, the unpacked size and a checksum.
                compression = fields.read_prefixed_string()
                yield from walk(_inflate(compression, content.read(fields.read8())))

    with path.open("rb") as file:
        file.seek(8)
        yield from walk(file)


def scan_ros1(path: Path) -> Iterator[Record]:
    channels: dict[int, Channel] = {}

    def walk(stream: IO[bytes]) -> Iterator[Record]:
        while stream.read(1):
            stream.seek(-1, io.SEEK_CUR)
            header = Header.read(stream)  # type: ignore[arg-type]
            opcode = header.get_uint8("op")
            if opcode == RecordType.CONNECTION:
                details = Header.read(stream)  # type: ignore[arg-type]
                channels[header.get_uint32("conn")] = Channel(
                    normalize(header.get_string("topic")),
                    normalize_msgtype(details.get_string("type")),
                    details.get_string("message_definition"),
                )
                continue
            size = read_uint32(stream)  # type: ignore[arg-type]
            if opcode == RecordType.MSGDATA:
                channel = channels[header.get_uint32("conn")]
                yield channel, header.get_time("time"), _read(stream, size)
            elif opcode != RecordType.CHUNK:
                stream.seek(size, io.SEEK_CUR)
            elif (compression := header.get_string("compression")) != "none":
                # The chunk that was being written still has size 0.
                content = _read(stream, size or MAX_RECORD_BYTES, whole=False)
                yield from walk(_inflate(compression, content))

    with path.open("rb") as file:
        file.readline(32)
        yield from walk(file)
