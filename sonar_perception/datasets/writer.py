"""Writing a data set: a folder of PNG crops for each class, labelled frames and a manifest."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from sonar_perception.datasets.manifest import (
    FORMAT,
    FRAMES,
    MANIFEST,
    CropRecord,
    FrameRecord,
    Manifest,
    embed,
    read_manifest,
)
from sonar_perception.errors import SonarError
from sonar_perception.io.files import staged_folder
from sonar_perception.io.outputs import Inputs, check_output_folder
from sonar_perception.records import Grey, Spellings, checked_label
from sonar_perception.sonar.pictures import encode_png

UNSAFE = re.compile(r'[\x00-\x1f/\\%:*?"<>|]|^\.|^_(?=_MACOSX)|\.$|\.(?=json$)')
MAX_NAME_BYTES = 255
MAX_FRAMES = 400  # About as many as `teach` uses of a recording.


def folder_name(label: str) -> str:
    """Percent-encode what a file system would misread. Spaces and accents stay as they are."""
    name = UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", checked_label(label))
    if len(name.encode()) > MAX_NAME_BYTES:
        raise SonarError(f"the class name {label!r} is too long for a folder")
    return name


class DatasetWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.manifest = Manifest(FORMAT)
        self.counts: Counter[str] = Counter()
        self._spelt = Spellings()
        self._folders: list[str] = []  # Of each crop.
        self._frames_offered, self._frame_step = 0, 1

    def add(self, crop: Grey, label: str, record: CropRecord) -> str:
        """Return the file's name. The record may be changed until the data set is closed."""
        label = self._spelt(label)
        self._folders.append(folder_name(label))
        name = self._write(self._folders[-1], len(self.manifest.crops), crop)
        self.manifest.crops[name] = record
        self.counts[label] += 1
        return name

    def add_frame(self, image: Grey, record: FrameRecord) -> None:
        """Past MAX_FRAMES, every second frame goes, so that the rest stay evenly spread."""
        frames, number = self.manifest.frames, self._frames_offered
        self._frames_offered += 1
        if number % self._frame_step:
            return
        frames[self._write(FRAMES, number, image)] = record
        if len(frames) > MAX_FRAMES:
            self._frame_step *= 2
            for name in list(frames)[1::2]:
                (self._folder / FRAMES / name).unlink()
                del frames[name]

    def close(self) -> None:
        if not self.manifest.crops:
            raise SonarError("no crop was cut, so no data set was written")
        for folder, (name, crop) in zip(self._folders, self.manifest.crops.items(), strict=True):
            embed(self._folder / folder / name, crop)
        for name, frame in self.manifest.frames.items():
            embed(self._folder / FRAMES / name, frame)
        (self._folder / MANIFEST).write_bytes(msgspec.json.encode(self.manifest))

    def _write(self, folder: str, number: int, image: Grey) -> str:
        content = encode_png(image)
        # The hash keeps names apart when a user pours two data sets together.
        name = f"{number:06d}-{hashlib.sha256(content).hexdigest()[:8]}.png"
        (self._folder / folder).mkdir(exist_ok=True)
        (self._folder / folder / name).write_bytes(content)
        return name


def _own_names(folder: Path) -> list[str]:
    """The files that the manifest lists, wherever they were sorted to."""
    with suppress(SonarError):  # Many programs write some manifest.json.
        if (manifest := read_manifest(folder)).crops:
            return [MANIFEST, *manifest.crops, *manifest.frames]
    return []


def check_dataset_output(folder: Path, inputs: Inputs, *, overwrite: bool) -> None:
    check_output_folder(folder, inputs, own_names=_own_names, overwrite=overwrite)


@contextmanager
def writing_dataset(folder: Path, *, overwrite: bool = False) -> Iterator[DatasetWriter]:
    """The data set appears under its name only once it is whole."""
    check_dataset_output(folder, (), overwrite=overwrite)
    with staged_folder(folder) as draft:
        draft.mkdir()
        writer = DatasetWriter(draft)
        yield writer
        writer.close()
