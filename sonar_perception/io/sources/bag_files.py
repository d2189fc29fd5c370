"""The files that make up a bag, and whether they are all there."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import msgspec
import yaml

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.listing import BAG_METADATA, visible_entries

ROS2_ENDINGS = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
ROS1_ENDINGS = (".bag", ".bag.active")  # The recorder drops `.active` when it closes a file.
ROS1_PART = re.compile(r"_([0-9]+)\.bag(\.active)?$")  # As `rosbag record --split` names them.
ROS1_MAGIC, MCAP_MAGIC, SQLITE_MAGIC, ZSTD_MAGIC = b"#ROS", b"\x89MCA", b"SQLi", b"\x28\xb5\x2f\xfd"


class _Information(msgspec.Struct):
    message_count: int
    relative_file_paths: list[str]


class _Metadata(msgspec.Struct):
    rosbag2_bagfile_information: _Information


def magic_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def storage_files(path: Path) -> list[Path]:
    """The files of the bag at `path`, in order; none if it is no bag."""
    if not path.is_dir():
        magics = (ROS1_MAGIC, MCAP_MAGIC, SQLITE_MAGIC, ZSTD_MAGIC)
        is_bag = path.is_file() and path.suffix.lower() != ".oculus" and magic_of(path) in magics
        return [path] if is_bag else []
    entries = visible_entries(path)
    files = [entry for entry in entries if entry.name.endswith(ROS2_ENDINGS)]
    # A recorder that died while compressing leaves a file and part of its compressed twin.
    files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
    return files or [entry for entry in entries if ROS1_PART.search(entry.name) and entry.is_file()]


def missing_parts(path: Path, files: list[Path], messages: int) -> Iterator[str]:
    """What a ROS 1 bag's numbering, or a ROS 2 bag's metadata, shows to be missing."""
    numbers = [int(match[1]) for file in files if (match := ROS1_PART.search(file.name))]
    for before, after in pairwise(numbers):
        if after > before + 1:
            yield f"the bag's parts between {before} and {after} are missing"
    if numbers or not path.is_dir():
        return
    subject = "metadata.yaml is missing or damaged, so the bag may not be whole"
    try:
        # PyYAML raises ValueError on an impossible date.
        with blamed_on(subject, OSError, yaml.YAMLError, ValueError, msgspec.ValidationError):
            text = (path / BAG_METADATA).read_bytes()
            loaded = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            listed = msgspec.convert(loaded, _Metadata).rosbag2_bagfile_information
    except SonarError as error:
        yield str(error)
        return
    names = [Path(name).name for name in listed.relative_file_paths]
    present = {entry.name for entry in path.iterdir()}
    if missing := [name for name in names if name not in present]:
        yield f"these files of the bag are missing: {', '.join(missing)}"
    if messages < listed.message_count:
        yield f"only {messages} of its {listed.message_count} messages are there"
