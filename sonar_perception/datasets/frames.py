"""Whole labelled frames in memory, for training the detector."""

from collections.abc import Sequence
from pathlib import Path

from sonar_perception.datasets import watertank
from sonar_perception.datasets.dataset import LabelledFrame
from sonar_perception.datasets.lessons import source_lessons
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.io.labels.annotations import IGNORED
from sonar_perception.models.lessons import Lesson
from sonar_perception.records import BACKGROUND, Box, LabelledBox
from sonar_perception.settings import SensorSettings


def labelled_frames(path: Path, sensor: SensorSettings, boxes: str | None) -> list[LabelledFrame]:
    """A source's labelled frames. The Watertank folder gives its train scenes, walls aside."""
    if path.name == watertank.FRAMES and not boxes:
        return without(watertank.load_frames(path.parent, "train"), [watertank.WALL])
    return [_upright(lesson) for lesson in source_lessons(path, sensor, boxes)]


def _upright(lesson: Lesson) -> LabelledFrame:
    frame, view = lesson.frame, lesson.frame.upright()
    listed = [*lesson.boxes, *(LabelledBox(box, IGNORED) for box in lesson.ignored)]
    boxes = [LabelledBox(Box(*view.from_frame(box)[0].tolist()), label) for box, label in listed]
    return LabelledFrame(view.image, boxes, lesson.source, frame.name, fingerprint(frame.image))


def without(frames: Sequence[LabelledFrame], labels: Sequence[str]) -> list[LabelledFrame]:
    """Drop the boxes of these classes, of the background and of ignored regions."""
    dropped = {BACKGROUND, IGNORED, *(label.casefold() for label in labels)}
    return [
        frame._replace(boxes=[box for box in frame.boxes if box.label.casefold() not in dropped])
        for frame in frames
    ]
