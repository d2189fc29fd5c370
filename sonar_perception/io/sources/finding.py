"""Which kind of recording a path names."""

from os import PathLike
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.listing import (
    BAG_METADATA,
    IMAGE_SUFFIXES,
    image_files,
    is_image,
    matching_files,
    visible_entries,
)
from sonar_perception.io.sources import aris, didson, oculus
from sonar_perception.io.sources.bag import Bag
from sonar_perception.io.sources.bag_files import ROS1_ENDINGS, magic_of, storage_files
from sonar_perception.io.sources.folder import ImageFiles
from sonar_perception.io.sources.source import Source
from sonar_perception.io.sources.video import VIDEO_SUFFIXES, Video
from sonar_perception.messages.frames import READER_SETTINGS
from sonar_perception.settings import SensorSettings

RECORDING_ENDINGS = (*ROS1_ENDINGS, ".aris", ".ddf", ".oculus", ".raw", *VIDEO_SUFFIXES)


def find_source(
    location: str | PathLike[str], settings: SensorSettings, *, any_topic: bool = False
) -> Source:
    path = Path(location).expanduser()
    if path.name == BAG_METADATA:
        path = path.parent
    matches = [] if path.exists() else matching_files(path)
    parts = [file for file in matches if file.name.endswith(ROS1_ENDINGS)]
    pictures = list(filter(is_image, matches))
    if not (path.exists() or parts or pictures):
        raise SonarError(f"{path} does not exist")
    if not pictures and (files := parts or storage_files(path)):
        return Bag(path, files, settings.with_preset(), None if any_topic else settings.image_topic)
    source = ImageFiles(path, pictures) if pictures else _other_source(path, settings)
    is_didson = isinstance(source, didson.DidsonFile)
    unused = [name for name in READER_SETTINGS if not (is_didson and name == "sound_speed")]
    settings.refuse_unused(
        unused if any_topic else ["image_topic", *unused], f"{path} is no bag ({source.kind})"
    )
    return source


def _other_source(path: Path, settings: SensorSettings) -> Source:
    if path.is_dir():
        return _folder(path)
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        return ImageFiles(path, [path])
    if suffix in VIDEO_SUFFIXES:
        return Video(path)
    if not (magic := magic_of(path) if path.is_file() else b""):
        raise SonarError(f"{path} is empty, or no regular file")
    return _sonar_file(path, magic, suffix, settings)


def _sonar_file(path: Path, magic: bytes, suffix: str, settings: SensorSettings) -> Source:
    """Its first bytes decide. The name only picks the reader that says what is wrong with it."""
    if magic == aris.MAGIC:
        return aris.ArisFile(path)
    if magic.startswith(didson.MAGIC) or suffix == ".ddf":
        return didson.DidsonFile(path, settings.with_preset().sound_speed)
    # A capture of the socket may begin in the middle of a ping.
    is_stream = magic.startswith(oculus.OculusStream.magic) or suffix == ".raw"
    if magic == oculus.LOG_MAGIC or (suffix == ".oculus" and not is_stream):
        return oculus.OculusLog(path)
    if is_stream:
        return oculus.OculusStream(path)
    if suffix == ".aris":
        return aris.ArisFile(path)
    raise SonarError(f"{path} is not a bag, an ARIS, DIDSON or Oculus file, a video or an image")


def _folder(path: Path) -> Source:
    if files := image_files(path):
        return ImageFiles(path, files)
    names = [e.name for e in visible_entries(path) if e.name.lower().endswith(RECORDING_ENDINGS)]
    advice = f": name one recording in it, such as {path / names[0]}" if names else ""
    raise SonarError(f"{path} holds neither a ROS 2 bag's files nor images{advice}")
