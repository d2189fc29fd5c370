"""Matching labelled boxes to the frames of a recording."""

import bisect
import re
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import PurePosixPath

from sonar_perception.errors import SonarError
from sonar_perception.io.listing import IMAGE_SUFFIXES
from sonar_perception.log import log
from sonar_perception.records import Box, LabelledBox, checked_label
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND

STAMP_TOLERANCE = SECOND // 1000  # Spreadsheets keep 15 digits of a stamp's 19.

Name = tuple[str, ...]
Key = Name | int  # A file's path without its suffix, or a stamp.


def name_key(name: str) -> Name:
    path = PurePosixPath(name.strip().replace("\\", "/").casefold())
    return (path.with_suffix("") if path.suffix in IMAGE_SUFFIXES else path).parts or ("",)


def stamp_key(text: str) -> int:
    """Seconds, or whole nanoseconds where the number is too large to be seconds."""
    if not re.fullmatch(r"[0-9]{1,19}([.,][0-9]{0,20})?([eE][-+]?[0-9]{1,2})?", text):
        raise SonarError(f"stamp must be a number of seconds, not {text!r}")
    value = Decimal(text.replace(",", "."))
    return int(value if value >= 10**15 else value * SECOND)


@dataclass
class Annotations:
    """Boxes by frame. A frame with an empty list is known to hold nothing."""

    origin: str
    boxes: dict[Key, list[LabelledBox]]
    relative: bool = False  # The boxes are shares of the frame's size.
    _matched: dict[Key, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for listed in self.boxes.values():
            listed[:] = [LabelledBox(box, label and checked_label(label)) for box, label in listed]

    def of(self, frame: Frame, number: int) -> list[LabelledBox] | None:
        """The boxes of the frame at this place in its source, or None if it is not labelled."""
        return self.at(frame.stamp, frame.name, number, frame.image.shape)

    def at(
        self, stamp: int, name: str, number: int, shape: tuple[int, ...]
    ) -> list[LabelledBox] | None:
        """As `of`, for a frame that has not been decoded."""
        key = self._by_stamp(stamp) if self._stamps else self._by_name(name, number)
        if key is None:
            return None
        if self._matched.setdefault(key, name) != name:
            raise SonarError(f"{self.origin}: one entry fits both {self._matched[key]} and {name}")
        if not self.relative:
            return self.boxes[key]
        height, width = shape
        return [
            LabelledBox(Box(x * width, y * height, w * width, h * height), label)
            for (x, y, w, h), label in self.boxes[key]
        ]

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
    def _stamps(self) -> list[int]:
        return sorted(key for key in self.boxes if isinstance(key, int))

    def _by_stamp(self, stamp: int) -> int | None:
        after = bisect.bisect(self._stamps, stamp)
        nearest = min(self._stamps[max(0, after - 1) : after + 1], key=lambda s: abs(s - stamp))
        return nearest if abs(nearest - stamp) <= STAMP_TOLERANCE else None

    @cached_property
    def _names(self) -> dict[str | int, list[Name]]:
        """Entries by their file's own name, and by the frame number if the name is one."""
        names: dict[str | int, list[Name]] = defaultdict(list)
        for key in self.boxes:
            if not isinstance(key, int):
                names[key[-1]].append(key)
                if number := re.fullmatch(r"(?:frame[-_ ]?)?([0-9]{1,12})(?:\.0)?", key[-1]):
                    names[int(number[1])].append(key)
        return names

    def _by_name(self, file: str, number: int) -> Name | None:
        name = name_key(file)
        found = self._names.get(name[-1] if file else number, [])
        if len(found) > 1:
            found = [key for key in found if key[-len(name) :] == name]
            if len(found) > 1 or not file:
                raise SonarError(f"{self.origin}: several entries fit {file or number}")
        return found[0] if found else None
