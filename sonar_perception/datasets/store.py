"""Reading a data set from its folder.

The folder decides a crop's label, and the manifest knows it by file name alone. So a crop that is
moved takes the new label and keeps its source, stamp, box and group.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sonar_perception.datasets.class_folders import class_files, part_folders
from sonar_perception.datasets.crop_reader import CropReader
from sonar_perception.datasets.dataset import Dataset, Example
from sonar_perception.datasets.manifest import (
    FRAMES,
    CropRecord,
    FrameRecord,
    Manifest,
    Record,
    embedded,
    inside,
    read_manifest,
    source_alias,
)
from sonar_perception.io.fingerprints import telling_fingerprints
from sonar_perception.io.listing import image_files
from sonar_perception.io.picture_files import pages_of
from sonar_perception.settings import SensorSettings

LAZY_FROM_BYTES = 16 << 20  # A lazy data set keeps this much in memory: some 4,000 crops.


class Records:
    """The records of a data set's files: from its manifests, or else from the file itself."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._roots = folder, [folder, *part_folders(folder)]
        self.manifest = Manifest(0)
        for manifest in map(read_manifest, self._roots):
            self.manifest.crops |= manifest.crops
            self.manifest.frames |= manifest.frames
            self.manifest.sources |= manifest.sources
        self._sources = {source_alias(source): source for source in self.manifest.sources}

    def of_crop(self, file: Path) -> CropRecord | None:
        return self.manifest.crops.get(file.name) or self._embedded(file, CropRecord)

    def frames(self) -> Iterator[tuple[Path, FrameRecord]]:
        for folder in (root / FRAMES for root in self._roots if (root / FRAMES).is_dir()):
            for file in image_files(inside(self._folder, folder)):
                inside(self._folder, file)
                if record := self.manifest.frames.get(file.name) or self._embedded(
                    file, FrameRecord
                ):
                    yield file, record

    def _embedded(self, file: Path, kind: type[Record]) -> Record | None:
        if record := embedded(file, kind):
            record.source = self._sources.get(record.source, record.source)
        return record


def read_dataset(
    folder: Path, sensor: SensorSettings | None = None, *, lazy: bool = False
) -> Dataset:
    """Read a folder per class, with or without a manifest.

    Every file is checked now. With `lazy`, the pixels of a large set are left on the disk.
    """
    files, records = class_files(folder), Records(folder)
    as_given, as_cut = CropReader(sensor), CropReader()
    places = {name: place for place, name in enumerate(records.manifest.crops)}
    files.sort(key=lambda entry: places.get(entry.file.name, len(places)))
    examples, held_bytes = [], 0
    for file, label, part in files:
        record = records.of_crop(file)
        for page in pages_of([file]):
            read = partial((as_cut if record else as_given).read_page, page)
            crop = read()
            held_bytes += crop.nbytes
            example = Example(
                read if lazy and held_bytes > LAZY_FROM_BYTES else crop,
                label,
                group=record.group if record else "",
                recording=record.source if record else "",
                fingerprints=(record and record.fingerprints) or telling_fingerprints(crop),
                part=part,
                moved_in=record is not None and file.name not in places,
            )
            examples.append(example)
    as_given.check_settings_were_used(all_decoded=all(example.recording for example in examples))
    return Dataset(folder.resolve().name, tuple(examples), recordings=records.manifest.sources)
