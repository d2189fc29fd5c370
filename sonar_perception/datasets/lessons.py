"""Labelled frames to teach from: out of a source, into a data set, and out of it again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sonar_perception.datasets.building import Cutter, cut_lessons
from sonar_perception.datasets.class_folders import class_files
from sonar_perception.datasets.crop_reader import CropReader
from sonar_perception.datasets.store import Records
from sonar_perception.datasets.writer import writing_dataset
from sonar_perception.io.labels.annotations import IGNORED, Annotations, usable_boxes
from sonar_perception.io.labels.lookup import find_annotations
from sonar_perception.io.sources.opening import Recording, open_source
from sonar_perception.models.lessons import Lesson
from sonar_perception.records import BACKGROUND, LabelledBox
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.frame import Frame


def source_lessons(
    path: Path, sensor: SensorSettings, boxes: str | None, ignored: Sequence[str] = ()
) -> Iterator[Lesson]:
    """A lesson for each labelled frame. The boxes of the `ignored` classes count neither way."""
    recording = open_source(path, sensor, need_fan=True)
    return recording_lessons(recording, find_annotations(recording.source, boxes).ignoring(ignored))


def recording_lessons(recording: Recording, annotations: Annotations) -> Iterator[Lesson]:
    source = str(recording.source.path.resolve())
    for number, frame in recording.numbered():
        if (listed := annotations.of(frame, number)) is not None:
            usable = usable_boxes(listed, frame, number)
            objects = [one for one in usable if one.label != IGNORED]
            ignored = [box for box, label in usable if label == IGNORED]
            yield Lesson(frame, objects, ignored=ignored, source=source)
    annotations.check_all_matched()


def write_lessons(folder: Path, lessons: Iterable[Lesson]) -> Counter[str]:
    """Write the lessons as a new data set, and count its crops by class."""
    with writing_dataset(folder) as writer:
        cutter = Cutter(writer)
        cut_lessons(cutter, lessons)
        cutter.finish()
    return writer.counts


def stored_lessons(folder: Path) -> list[Lesson]:
    """The upright frames that a data set holds, with the labels that their crops have now.

    The box of a crop that was deleted becomes an ignored region.
    """
    frames = list(Records(folder).frames()) if folder.is_dir() else []
    labels = {file.name: label for file, label, _ in class_files(folder)} if frames else {}
    reader, lessons = CropReader(), []
    for file, record in frames:
        boxes, ignored = [], []
        for region in record.regions:
            label = labels.get(region.crop)
            if region.is_patch and label == BACKGROUND:
                continue
            if label:
                boxes.append(LabelledBox(region.box, label))
            elif not region.is_patch:
                ignored.append(region.box)
        frame = Frame(
            reader.read(file), record.stamp, name=record.name, timed=record.timed, fan=record.fan
        )
        lessons.append(
            Lesson(frame, boxes, complete=record.complete, ignored=ignored, source=record.source)
        )
    return lessons
