"""A data set on disk: a folder of PNG crops for each class, and a manifest.

The folder decides a crop's label, and the manifest knows it by file name alone. So a crop that is
moved takes the new label and keeps its source, stamp, box and group.
"""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import msgspec

from sonar_perception.datasets.dataset import Dataset, Example, read_crop
from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.files import staged_folder
from sonar_perception.io.listing import image_files, visible_entries
from sonar_perception.io.outputs import Inputs, check_output_folder
from sonar_perception.io.versions import decode_versioned
from sonar_perception.records import Box, Grey, checked_label
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.pictures import encode_png

FORMAT = 1
MANIFEST = "manifest.json"
UNSAFE = re.compile(r'[\x00-\x1f/\\%:*?"<>|]|^\.|^_(?=_MACOSX)|\.$|\.(?=json$)')


class CropRecord(msgspec.Struct):
    source: str
    stamp: int  # Nanoseconds.
    box: Box
    group: str


class Manifest(msgspec.Struct):
    format: int
    crops: dict[str, CropRecord] = {}  # By file name, in recording order.
    sources: dict[str, list[str]] = {}  # Fingerprints of each source's frames.


def folder_name(label: str) -> str:
    """Percent-encode what a file system would misread. Spaces and accents stay as they are."""
    name = UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", checked_label(label))
    if len(name.encode()) > 255:
        raise SonarError(f"the class name {label!r} is too long for a folder")
    return name


class DatasetWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.manifest = Manifest(FORMAT)
        self.counts: Counter[str] = Counter()

    def add(self, crop: Grey, label: str, record: CropRecord) -> None:
        content = encode_png(crop)
        # The hash keeps names apart when a user pours two data sets together.
        name = f"{len(self.manifest.crops):06d}-{hashlib.sha256(content).hexdigest()[:8]}.png"
        folder = self._folder / folder_name(label)
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
        self.manifest.crops[name] = record
        self.counts[label] += 1


def _own_names(folder: Path) -> list[str]:
    """The crops that the manifest lists, wherever they were sorted to."""
    with suppress(SonarError):  # Many programs write some manifest.json.
        if crops := read_manifest(folder).crops:
            return [MANIFEST, *crops]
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
        if not writer.manifest.crops:
            raise SonarError("no crop was cut, so no data set was written")
        (draft / MANIFEST).write_bytes(msgspec.json.encode(writer.manifest))


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.exists():
        return Manifest(FORMAT)
    with blamed_on(f"{path} is not a readable manifest", msgspec.DecodeError, UnicodeDecodeError):
        return decode_versioned(_inside(folder, path).read_bytes(), Manifest, FORMAT)


def _inside(folder: Path, path: Path) -> Path:
    if path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
        raise SonarError(f"{path} is a link that leads out of the data set: copy it in instead")
    return path


def read_dataset(folder: Path) -> Dataset:
    """Read a folder per class, with or without a manifest."""
    if not folder.is_dir():
        raise SonarError(f"{folder} is no folder")
    manifest, decoder = read_manifest(folder), Decoder()
    places = {name: place for place, name in enumerate(manifest.crops)}
    files = [
        (_inside(folder, file), unicodedata.normalize("NFC", unquote(child.name)))
        for child in visible_entries(folder)
        if child.is_dir()
        for file in image_files(_inside(folder, child))
    ]
    if not files:
        raise SonarError(f"{folder} has no class folders with images in them")
    files.sort(key=lambda entry: places.get(entry[0].name, len(places)))
    examples = []
    for file, label in files:
        record = manifest.crops.get(file.name)
        group, recording = (record.group, record.source) if record else ("", "")
        examples.append(Example(read_crop(file, decoder), label, group, recording))
    sources = tuple(print_ for prints in manifest.sources.values() for print_ in prints)
    return Dataset(folder.resolve().name, tuple(examples), sources=sources)
