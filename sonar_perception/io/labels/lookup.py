"""Finding the boxes that belong to a source."""

from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.labels.formats import read_annotations
from sonar_perception.io.sources.bag import Bag
from sonar_perception.io.sources.source import Source


def has_boxes(source: Source, boxes: str | None) -> bool:
    return bool(boxes or (isinstance(source, Bag) and source.box_topics))


def find_annotations(source: Source, boxes: str | None) -> Annotations:
    """`boxes` is a label file, a folder of them or a topic. A bag's only one needs no name."""
    if not has_boxes(source, boxes):
        raise SonarError(f"{source.path} carries no boxes: name a label file with --boxes")
    if isinstance(source, Bag) and source.box_topics and not (boxes and Path(boxes).exists()):
        return Annotations(f"the boxes of {source.path}", dict(source.boxes(boxes).items()))
    return read_annotations(Path(boxes or "").expanduser())
