"""Finding the boxes that belong to a source."""

from dataclasses import replace
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.labels.formats import read_annotations
from sonar_perception.io.sources.bag import Bag
from sonar_perception.io.sources.folder import ImageFiles
from sonar_perception.io.sources.opening import Recording
from sonar_perception.io.sources.source import Source
from sonar_perception.io.sources.video import Video
from sonar_perception.messages import wire


def has_boxes(source: Source, boxes: str | None) -> bool:
    return bool(boxes or (isinstance(source, Bag) and source.box_topics))


def is_label_file(boxes: str | None) -> bool:
    """Otherwise `boxes` may name a topic."""
    return bool(boxes) and Path(boxes or "").expanduser().exists()


def check_boxes_suit(sources: int, boxes: str | None) -> None:
    """Frame numbers and file names repeat, so one source's labels would fit the others too."""
    if sources > 1 and is_label_file(boxes):
        raise SonarError("a label file belongs to one source: `pack` each with its own first")


def annotations_if_any(source: Source, boxes: str | None) -> Annotations | None:
    return find_annotations(source, boxes) if has_boxes(source, boxes) else None


def find_annotations(source: Source, boxes: str | None) -> Annotations:
    """`boxes` is a label file, a folder of them or a topic. A bag's only one needs no name."""
    if not has_boxes(source, boxes):
        raise SonarError(f"{source.path} carries no boxes: name a label file with --boxes")
    if isinstance(source, Bag) and source.box_topics and not is_label_file(boxes):
        recorded = Annotations(f"the boxes of {source.path}", dict(source.boxes(boxes).items()))
        return replace(recorded, on_fan=True).with_checked_labels()
    annotations = read_annotations(Path(boxes or "").expanduser())
    return annotations if _holds_pictures(source) else replace(annotations, on_fan=True)


def labelled_numbers(recording: Recording, annotations: Annotations) -> list[int]:
    """The places of the labelled frames, found without decoding any."""
    source = recording.source
    return [
        number
        for number, stamp in enumerate(recording.stamps())
        if annotations.lists(
            stamp, source.name(number) if isinstance(source, ImageFiles) else "", number
        )
    ]


def _holds_pictures(source: Source) -> bool:
    """A labelling tool opens those as they are. Of a sonar's own data it has seen only our fan."""
    if isinstance(source, Bag):
        return source.topics[source.topic] in (wire.IMAGE, wire.COMPRESSED)
    return isinstance(source, ImageFiles | Video)
