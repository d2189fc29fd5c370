"""Writing ROS 2 bags."""

import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

from mcap.exceptions import McapError
from mcap.reader import make_reader
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from sonar_perception.io.files import staged, staged_folder
from sonar_perception.io.listing import BAG_METADATA
from sonar_perception.io.outputs import SIGNATURE, Inputs, check_output, check_output_folder
from sonar_perception.io.sources.bag import absolute
from sonar_perception.messages import wire

Write = Callable[[str, int, wire.Message], None]  # Takes a topic, a time and a message.

BAG_VERSION: Final = 8  # The newest whose metadata Humble reads.
WRITER_KEY = "writer"  # In a bag's custom data.


def _is_one_file(path: Path) -> bool:
    return path.suffix.lower() == ".mcap"


def _own_names(folder: Path) -> list[str]:
    """The files of a bag folder that we wrote; none of any other recorder's."""
    metadata = folder / BAG_METADATA
    if metadata.is_file() and SIGNATURE.encode() in metadata.read_bytes():
        return [BAG_METADATA, *(file.name for file in folder.glob("*.db3"))]
    return []


def is_own_mcap(path: Path) -> bool:
    with path.open("rb") as file, suppress(McapError, struct.error, OSError):
        records = make_reader(file).iter_metadata()
        return any(SIGNATURE in text for record in records for text in record.metadata.values())
    return False


def check_bag_output(path: Path, inputs: Inputs, *, overwrite: bool) -> None:
    if _is_one_file(path):
        check_output(path, inputs, overwrite=overwrite)
    else:
        check_output_folder(path, inputs, own_names=_own_names, overwrite=overwrite)


@contextmanager
def writing_bag(path: Path, *, overwrite: bool) -> Iterator[Write]:
    """A bag folder with sqlite3 storage, which every ROS 2 plays; or one `.mcap` file."""
    check_bag_output(path, (), overwrite=overwrite)
    if not _is_one_file(path):
        with staged_folder(path) as draft, _writing(draft, StoragePlugin.SQLITE3) as write:
            yield write
        return
    with staged(path) as draft:
        folder = draft.with_name("bag")
        with _writing(folder, StoragePlugin.MCAP) as write:
            yield write
        next(folder.glob("*.mcap")).rename(draft)


@contextmanager
def _writing(folder: Path, storage: StoragePlugin) -> Iterator[Write]:
    links: dict[tuple[str, str], Connection] = {}

    def write(topic: str, time: int, message: wire.Message) -> None:
        key = (absolute(topic), wire.current_name(message.__msgtype__))
        if key not in links:
            links[key] = writer.add_connection(*key, typestore=wire.typestore())
        writer.write(links[key], time, wire.serialise(message))

    try:
        with Writer(folder, version=BAG_VERSION, storage_plugin=storage) as writer:
            writer.set_custom_data(WRITER_KEY, SIGNATURE)
            yield write
    except sqlite3.OperationalError as error:
        raise OSError(f"the bag {folder.name} cannot be written: {error}") from error
