"""Labels in and out, and the saved model. Nothing that exists is ever replaced."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from filelock import FileLock

from sonar_perception.datasets.lessons import write_lessons
from sonar_perception.errors import SonarError
from sonar_perception.io.labels.annotations import IGNORED, usable_boxes
from sonar_perception.io.labels.lookup import find_annotations, labelled_numbers
from sonar_perception.io.labels.writing import picture_name, write_coco, write_yolo
from sonar_perception.io.outputs import check_output
from sonar_perception.log import log
from sonar_perception.records import BACKGROUND, UNKNOWN, Grey, LabelledBox
from sonar_perception.review.coach import lesson_of, syllabus_of
from sonar_perception.review.editing import label_over, new_id, spelled
from sonar_perception.review.entries import Change, Complete, Edit, Label, Snapshot
from sonar_perception.review.project import Project
from sonar_perception.review.recordings import Library, Place
from sonar_perception.review.tasks import Tasks
from sonar_perception.sonar.crops import visible_part

LabelFormat = Literal["coco", "yolo", "dataset"]


class Exported(NamedTuple):
    path: Path
    frames: int
    frames_left_out: int


@contextmanager
def new_output(project: Project, library: Library, pattern: str) -> Iterator[Path]:
    """The first free name for a pattern such as "models/model-{}.sonar", held for this writer."""
    sources = [recording.path for recording in library.recordings.values()]
    with FileLock(project.folder / f".{PurePosixPath(pattern).parent}.lock"):
        names = (project.folder / pattern.format(number) for number in count(1))
        target = next(name for name in names if not (name.exists() or name.is_symlink()))
        check_output(target, sources, overwrite=False)
        yield target


def export_labels(
    form: LabelFormat, project: Project, library: Library, tasks: Tasks, *, partial: bool
) -> Exported:
    """COCO and YOLO cannot say that a frame is partly labelled, so those frames need `partial`."""
    syllabus = syllabus_of(project.snapshot(), library)
    places = [
        p for p, (_, complete) in syllabus.items() if complete or partial or form == "dataset"
    ]
    if not places:
        raise SonarError(
            "no frame is marked complete: mark some, or include the others in the export"
            if syllabus
            else "there is nothing to export yet: draw a box first"
        )
    frames = ((place, library.read(place)) for place in tasks.through("Exporting", places))

    def pictures() -> Iterator[tuple[str, Grey, list[LabelledBox]]]:
        for place, frame in frames:
            folder = f"{library[place.source].name}/" if len(library.recordings) > 1 else ""
            boxes = [box for box in syllabus[place][0] if box.label != BACKGROUND]
            yield folder + picture_name(frame, place.number), frame.image, boxes

    with new_output(project, library, f"exports/{form}-{{}}") as target:
        if form == "dataset":
            write_lessons(target, (lesson_of(*framed, syllabus, library) for framed in frames))
        else:
            (write_coco if form == "coco" else write_yolo)(target, pictures())
    return Exported(target, len(places), len(syllabus) - len(places))


def importing(
    location: str,
    source: int,
    library: Library,
    snapshot: Snapshot,
    tasks: Tasks,
    *,
    complete: bool,
) -> Edit:
    """Add the boxes that a file, folder or topic lists, where no box means that object yet.

    A complete frame stays as it is, so importing again does not bring back a deleted box.
    """
    recording = library[source].recording
    annotations = find_annotations(recording.source, location)
    changes: list[Change] = []
    spelt = cache(lambda name: IGNORED if name == UNKNOWN else spelled(name, snapshot))
    numbers, unusable = labelled_numbers(recording, annotations), 0
    for number in tasks.through("Importing", numbers):
        place = Place(source, number)
        if (key := library.key(place)) in snapshot.complete:
            continue
        try:
            frame = library.read(place)
        except SonarError as error:
            log.warning(f"left out the boxes of a frame: {error}")
            unusable += 1
            continue
        listed = annotations.of(frame, number) or []
        usable = usable_boxes(listed, frame, number)
        unusable += len(usable) < len(listed)
        for box, name in usable:
            if not label_over(box, snapshot.labels.get(key, ())):
                inside = visible_part(box, frame.image.shape)
                changes.append(Change(None, Label(new_id(), *key, inside, spelt(name), "imported")))
        if complete:
            changes.append(Change(None, Complete(*key)))
    annotations.check_all_matched()
    boxes = sum(isinstance(change.after, Label) for change in changes)
    note = f" (in {unusable}, a box lies outside or the picture is damaged)" if unusable else ""
    return Edit(f"import {boxes} new boxes from {len(numbers)} frames{note}", changes)


@contextmanager
def uploaded(files: Mapping[str, bytes]) -> Iterator[str]:
    """Where the files that the browser sent can be read. The page names no path on this machine."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [PurePosixPath(name) for name in files]
        for path, content in zip(paths, files.values(), strict=True):
            if path.is_absolute() or ".." in path.parts or not path.name or "\0" in str(path):
                raise SonarError(f"{str(path)!r} is no file name")
            Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, path).write_bytes(content)
        tops = {path.parts[0] for path in paths}
        try:
            yield str(Path(scratch, *tops)) if len(tops) == 1 else scratch
        except SonarError as error:
            message = str(error).replace(f"{scratch}/", "").replace(scratch, "the upload")
            raise SonarError(message) from error
