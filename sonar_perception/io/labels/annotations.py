"""The labelled boxes of a recording, and the one place that puts them into a frame's pixels."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.labels.classes import IGNORED, UNLABELLED, one_spelling
from sonar_perception.io.labels.matching import FrameIndex, Key
from sonar_perception.log import log
from sonar_perception.records import Box, LabelledBox, checked_label
from sonar_perception.sonar.crops import visible_part
from sonar_perception.sonar.frame import Frame

__all__ = ["IGNORED", "Annotations", "Size", "usable_boxes"]

Size = tuple[float, float]  # Height and width, in the order of an array's shape.


@dataclass
class Annotations:
    """Boxes by frame. A frame with an empty list is known to hold nothing."""

    origin: str
    boxes: dict[Key, list[LabelledBox]] = field(default_factory=dict)
    sizes: dict[Key, Size] = field(default_factory=dict)  # Of the pictures, where the file says.
    relative: bool = False  # The boxes are shares of the picture's size.
    on_fan: bool = False  # For polar data: drawn on our fan, not on the source's own picture.
    _matched: dict[Key, str] = field(default_factory=dict, init=False)

    def relabelled(self, rename: Callable[[str], str]) -> "Annotations":
        boxes = {
            key: [LabelledBox(box, rename(label)) for box, label in listed]
            for key, listed in self.boxes.items()
        }
        return replace(self, boxes=boxes)

    def with_checked_labels(self) -> "Annotations":
        """Each class in one spelling. A box may have no label."""
        checked = {label: label and checked_label(label) for label in set(self.labels)}
        spellings = one_spelling(checked[label] for label in self.labels)
        return self.relabelled(lambda label: spellings[checked[label]])

    def ignoring(self, labels: Iterable[str]) -> "Annotations":
        """The boxes of these classes, in any letter case, become ignored regions."""
        ignored = {label.strip().casefold() for label in labels}
        for absent in sorted(ignored - {label.casefold() for label in self.labels}):
            log.warning(f"{self.origin} has no class {absent!r} to ignore")
        return self.relabelled(lambda label: IGNORED if label.casefold() in ignored else label)

    @property
    def labels(self) -> list[str]:
        return [label for listed in self.boxes.values() for _, label in listed]

    def lists(self, stamp: int, name: str, number: int) -> bool:
        """Whether a frame is labelled, without decoding it."""
        return self._key(stamp, name, number) is not None

    def of(self, frame: Frame, number: int) -> list[LabelledBox] | None:
        """The boxes in the pixels of `frame.image`, or None if the frame is not labelled.

        `number` is the frame's place in its source, from 0.
        """
        key = self._key(frame.stamp, frame.name, number)
        return None if key is None else self._in_pixels(key, frame)

    def for_topic(
        self, stamp: int, name: str, number: int, decode: Callable[[], Frame]
    ) -> list[LabelledBox] | None:
        """As `of`, for a frame that is passed on undecoded. Boxes on topics are in fan pixels."""
        if (key := self._key(stamp, name, number)) is None:
            return None
        if self.on_fan and not self.relative and key not in self.sizes:
            return self.boxes[key]
        frame = decode()
        # On a topic, a box that was drawn on a polar picture would pass for one on the fan.
        with blamed_on(f"cannot place the boxes of {name or f'frame {number}'}"):
            frame.require_fan()
        return self._in_pixels(key, frame)

    def check_all_matched(self) -> None:
        """Call after the last frame, so that no label is dropped unnoticed."""
        if not self._matched:
            raise SonarError(
                f"no entry of {self.origin} names a frame of the source. Entries name an image "
                "file, a frame number from 0 (12, frame_000012), or a stamp in seconds"
            )
        if unmatched := len(self.boxes) - len(self._matched):
            log.warning(
                f"{unmatched} of the {len(self.boxes)} entries in {self.origin} match no frame"
            )

    @cached_property
    def _index(self) -> FrameIndex:
        return FrameIndex(self.boxes)

    def _key(self, stamp: int, name: str, number: int) -> Key | None:
        with blamed_on(self.origin):
            key = self._index.find(stamp, name, number)
            if key is not None and self._matched.setdefault(key, name) != name:
                raise SonarError(f"one entry fits both {self._matched[key]} and {name}")
        return key

    def _in_pixels(self, key: Key, frame: Frame) -> list[LabelledBox]:
        listed, declared = self.boxes[key], self.sizes.get(key)
        if not listed:
            return []
        on_fan = self._is_on_fan(declared, frame)
        height, width = frame.image.shape if on_fan else frame.source_shape
        drawn_height, drawn_width = (1, 1) if self.relative else declared or (height, width)
        scale = (width / drawn_width, height / drawn_height)
        rows = np.array([box for box, _ in listed], np.float64) * np.tile(scale, 2)
        rows = rows if on_fan else frame.from_source(rows)
        return [
            LabelledBox(Box(*row), label)
            for row, (_, label) in zip(rows.tolist(), listed, strict=True)
        ]

    def _is_on_fan(self, declared: Size | None, frame: Frame) -> bool:
        """A declared size tells which picture was labelled, and may be a scaled copy's."""
        if not declared:
            return self.on_fan
        shapes = {True: frame.image.shape, False: frame.source_shape}
        for on_fan in (self.on_fan, not self.on_fan):
            if _same_proportions(declared, shapes[on_fan]):
                return on_fan
        height, width = frame.source_shape
        raise SonarError(
            f"{self.origin}: the boxes of {frame.name or 'a frame'} were drawn on a picture of "
            f"{declared[1]:g}x{declared[0]:g}, and the frame is {width}x{height}. That picture "
            "may have been stretched, padded, cut or turned: export the labels without resizing"
        )


def usable_boxes(boxes: Sequence[LabelledBox], frame: Frame, number: int) -> list[LabelledBox]:
    """Those that show in the frame, each with a name. A warning tells of the others."""
    view, usable = frame.upright(), []
    for box, label in boxes:
        try:
            visible_part(Box(*view.from_frame(box)[0].tolist()), view.image.shape)
        except SonarError as error:
            log.warning(f"left out a box of frame {frame.name or number}: {error}")
        else:
            usable.append(LabelledBox(box, label or UNLABELLED))
    return usable


def _same_proportions(first: Size, second: tuple[int, ...]) -> bool:
    """To within the rounding of each side to whole pixels."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(*first, *second)
