"""Writing ROS 2 bags."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from sonar_perception.errors import SonarError
from sonar_perception.files import staged, staged_folder
from sonar_perception.frames import wire
from sonar_perception.labels.annotations import Annotations
from sonar_perception.labels.replay import labelled_messages
from sonar_perception.outputs.messages import boxes_message
from sonar_perception.settings import DEFAULT_IMAGE_TOPIC, REGIONS_TOPIC
from sonar_perception.sources.bag import absolute
from sonar_perception.sources.opening import Recording

Write = Callable[[str, int, wire.Message], None]  # Takes a topic, a time and a message.

BAG_VERSION: Final = 8  # The newest whose metadata Humble reads.


@contextmanager
def writing_bag(path: Path, *, overwrite: bool) -> Iterator[Write]:
    """A bag folder with sqlite3 storage, which every ROS 2 plays; or one `.mcap` file."""
    if path.suffix.lower() != ".mcap":
        with (
            staged_folder(path, marker="metadata.yaml", overwrite=overwrite) as draft,
            _writing(draft, StoragePlugin.SQLITE3) as write,
        ):
            yield write
        return
    if path.exists() and not overwrite:
        raise SonarError(f"{path} exists: choose another name, or pass --overwrite")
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

    with Writer(folder, version=BAG_VERSION, storage_plugin=storage) as writer:
        yield write


def pack(
    recording: Recording,
    annotations: Annotations | None,
    path: Path,
    topic: str = DEFAULT_IMAGE_TOPIC,
    *,
    overwrite: bool = False,
) -> int:
    """Write a source's frames unchanged, with their boxes, and return how many there were."""
    count = 0
    with writing_bag(path, overwrite=overwrite) as write:
        for time, message, boxes in labelled_messages(recording, annotations):
            if boxes is not None:
                write(REGIONS_TOPIC, time, boxes_message(message.header, boxes))
            write(topic, time, message)
            count += 1
    return count
