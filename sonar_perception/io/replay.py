"""A recording as the messages that a driver would publish, for packing and playing."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from sonar_perception.errors import SonarError
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.sources.bag import Bag
from sonar_perception.io.sources.opening import Recording
from sonar_perception.messages.frames import frame_message, portable, raw_frame
from sonar_perception.messages.wire import Message, stamp_of
from sonar_perception.records import LabelledBox
from sonar_perception.sonar.frame import Frame, RawFrame


class Replayed(NamedTuple):
    time: int  # When it was recorded.
    message: Message
    boxes: list[LabelledBox] | None  # None where the frame is not labelled.


def labelled_messages(recording: Recording, annotations: Annotations | None) -> Iterator[Replayed]:
    """A bag's samples pass as they are, so that the node sees what it would have seen live."""
    source, count = recording.source, 0
    entries = _recorded(source) if isinstance(source, Bag) else _unrecorded(recording)
    for number, (time, entry) in enumerate(entries):
        if isinstance(entry, SonarError):
            source.note_loss(f"skipped a frame: {entry}")
            continue
        is_raw = isinstance(entry, RawFrame)
        message, boxes = frame_message(entry) if is_raw else entry, None
        if annotations:
            name, decode = entry.name if is_raw else "", partial(_decoded, recording, entry)
            boxes = annotations.for_topic(stamp_of(message), name, number, decode)
        count += 1
        yield Replayed(time, message, boxes)
    if not count:
        raise SonarError(f"{source.path} has no usable frame")
    if annotations:
        annotations.check_all_matched()


def _decoded(recording: Recording, entry: RawFrame | Message) -> Frame:
    is_raw = isinstance(entry, RawFrame)
    return recording.decode(entry if is_raw else raw_frame(entry, recording.decoder.settings))


def _recorded(bag: Bag) -> Iterator[tuple[int, Message | SonarError]]:
    for time, message in bag.read(bag.topic):
        try:
            yield time, message if isinstance(message, SonarError) else portable(message)
        except SonarError as error:
            yield time, error


def _unrecorded(recording: Recording) -> Iterator[tuple[int, RawFrame | SonarError]]:
    for raw in recording.source.raw_frames():
        yield 0 if isinstance(raw, SonarError) else raw.stamp, raw
