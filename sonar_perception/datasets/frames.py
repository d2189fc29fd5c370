"""Whole labelled frames in memory, for training the detector."""

from collections.abc import Sequence
from pathlib import Path

from sonar_perception.datasets import watertank
from sonar_perception.datasets.dataset import LabelledFrame
from sonar_perception.io.labels.lookup import find_annotations
from sonar_perception.io.sources.opening import open_source
from sonar_perception.records import BACKGROUND
from sonar_perception.settings import SensorSettings


def labelled_frames(path: Path, sensor: SensorSettings, boxes: str | None) -> list[LabelledFrame]:
    """A source's labelled frames. The Watertank folder gives its train scenes, walls aside."""
    if path.name == watertank.FRAMES and not boxes:
        return without(watertank.load_frames(path.parent, "train"), [watertank.WALL])
    recording = open_source(path, sensor, need_fan=True)
    annotations = find_annotations(recording.source, boxes)
    frames = [
        LabelledFrame(frame.image, listed, str(path), frame.name)
        for number, frame in recording.numbered()
        if (listed := annotations.of(frame, number)) is not None
    ]
    annotations.check_all_matched()
    return frames


def without(frames: Sequence[LabelledFrame], labels: Sequence[str]) -> list[LabelledFrame]:
    """Drop the boxes of these classes, and of the background."""
    dropped = {BACKGROUND, *(label.casefold() for label in labels)}
    return [
        frame._replace(boxes=[box for box in frame.boxes if box.label.casefold() not in dropped])
        for frame in frames
    ]
