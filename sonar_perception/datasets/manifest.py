"""What a data set records of its crops and frames: in `manifest.json`, and again in each PNG.

The copy in the PNG file goes along when a user moves it to another data set. It names its source
by a hash, so that a crop that is passed on does not give away a path.
"""

import hashlib
import json
import os
import struct
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.versions import decode_versioned
from sonar_perception.records import Box
from sonar_perception.sonar.fan import Fan

FORMAT = 2
MANIFEST = "manifest.json"
FRAMES = ".frames"  # Hidden, so that nobody takes it for a class.
PNG_KEYWORD = b"sonar_perception\0"
PNG_END = b"\0\0\0\0IEND\xaeB`\x82"


class CropRecord(msgspec.Struct):
    source: str
    stamp: int  # Nanoseconds.
    box: Box  # In the frame's pixels.
    group: str
    fingerprints: tuple[str, ...] = ()  # Of its frame and its recording. Since format 2.


class Region(msgspec.Struct, omit_defaults=True):
    """A box on a stored frame. The folder that its crop lies in gives its label."""

    box: Box
    crop: str = ""  # The file's name, or nothing for an ignored region.
    is_patch: bool = False  # We drew it at random as background, and nobody labelled it.


class FrameRecord(msgspec.Struct):
    source: str
    stamp: int
    name: str
    timed: bool
    complete: bool  # Every object in it has a box.
    regions: list[Region]
    fan: Fan | None = None  # In the stored picture. Crops are turned by their bearing in it.


class Manifest(msgspec.Struct):
    format: int
    crops: dict[str, CropRecord] = {}  # By file name, in recording order.
    sources: dict[str, list[str]] = {}  # Fingerprints of each source's frames.
    frames: dict[str, FrameRecord] = {}  # By file name in FRAMES. Since format 2.


Record = TypeVar("Record", CropRecord, FrameRecord)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.exists():
        return Manifest(FORMAT)
    with blamed_on(f"{path} is not a readable manifest", msgspec.DecodeError, UnicodeDecodeError):
        return decode_versioned(inside(folder, path).read_bytes(), Manifest, FORMAT)


def inside(folder: Path, path: Path) -> Path:
    if path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
        raise SonarError(f"{path} is a link that leads out of the data set: copy it in instead")
    return path


def source_alias(source: str) -> str:
    return f"recording-{hashlib.sha256(source.encode()).hexdigest()[:12]}"


def embed(file: Path, record: Record) -> None:
    """Add the record to a PNG file that we wrote, as a text chunk after its pixels."""
    fields = msgspec.to_builtins(record) | {"format": FORMAT, "source": source_alias(record.source)}
    chunk = b"tEXt" + PNG_KEYWORD + json.dumps(fields).encode()
    length, checksum = (struct.pack(">I", value) for value in (len(chunk) - 4, zlib.crc32(chunk)))
    with file.open("rb+") as png:
        png.seek(-len(PNG_END), os.SEEK_END)
        png.write(length + chunk + checksum + PNG_END)


def embedded(file: Path, kind: type[Record]) -> Record | None:
    """The record in a file that `embed` wrote to, or None for any other picture."""
    if file.suffix.lower() != ".png":
        return None
    content = file.read_bytes()
    if (start := content.rfind(b"tEXt" + PNG_KEYWORD)) < 4:
        return None
    [length] = struct.unpack_from(">I", content, start - 4)
    text = content[start + 4 + len(PNG_KEYWORD) : start + 4 + length]
    with blamed_on(f"the record in {file} is unreadable", msgspec.DecodeError, UnicodeDecodeError):
        return decode_versioned(text, kind, FORMAT)
