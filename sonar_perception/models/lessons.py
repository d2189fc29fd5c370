"""What a user teaches from: frames with labelled boxes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sonar_perception.errors import blamed_on
from sonar_perception.models.box_coding import Boxes
from sonar_perception.records import BACKGROUND, Box, Grey, LabelledBox, checked_label
from sonar_perception.sonar.crops import as_grey, visible_part
from sonar_perception.sonar.fan import Fan
from sonar_perception.sonar.frame import Frame
from sonar_perception.sonar.turning import beam_crop


class Scene(NamedTuple):
    """A lesson as the networks see it: upright, with whole-pixel boxes inside the picture."""

    image: Grey
    digest: bytes  # Of the image and its fan.
    boxes: Boxes
    labels: list[str]
    ignored: Boxes
    complete: bool
    fan: Fan | None

    @property
    def is_object(self) -> list[bool]:
        return [label.casefold() != BACKGROUND for label in self.labels]

    @property
    def objects(self) -> Boxes:
        return self.boxes.compress(self.is_object, axis=0)

    @property
    def object_labels(self) -> list[str]:
        return [label for label in self.labels if label.casefold() != BACKGROUND]

    @property
    def empty_boxes(self) -> Boxes:
        """Those that were said to hold nothing."""
        return self.boxes.compress(np.logical_not(self.is_object), axis=0)

    def crop(self, box: Sequence[float]) -> Grey:
        return beam_crop(self.image, Box(*box), self.fan)

    def crops(self) -> list[Grey]:
        return [self.crop(box) for box in self.boxes.tolist()]


@dataclass(frozen=True, eq=False)
class Lesson:
    """One frame, and what is in it.

    Args:
        frame: The frame, as `open_source` gives it, or `Frame(image)` for a grey fan.
        boxes: Pairs of a box (x, y, width and height in the frame's pixels) and its label. The
            label "background" says that a box holds nothing.
        complete: Whether every object in the frame has a box, so that the rest is background.
        ignored: Regions that are neither object nor background.
        source: The recording that the frame came from.

    Example:
        >>> frame = next(iter(sp.open_source("dive.mcap")))
        >>> lesson = sp.Lesson(frame, [((120, 200, 40, 30), "mine")])
    """

    frame: Frame
    boxes: Sequence[LabelledBox]
    complete: bool = True
    ignored: Sequence[Box] = ()
    source: str = ""

    @cached_property
    def scene(self) -> Scene:
        """Raises `SonarError` for a bad box or label."""
        as_grey(self.frame.image, "a lesson's frame")
        view = self.frame.upright()
        with blamed_on(f"frame {self.frame.name}" if self.frame.name else "a lesson"):
            for box, _ in self.boxes:
                visible_part(Box(*box), self.frame.image.shape)
            turned = view.from_frame([box for box, _ in self.boxes]).tolist()
            boxes = [visible_part(Box(*box), view.image.shape) for box in turned]
            labels = [checked_label(label) for _, label in self.boxes]
        layout = repr((view.image.shape, view.fan)).encode()
        digest = hashlib.sha256(view.image.tobytes() + layout).digest()
        rows = np.array(boxes, np.float64).reshape(-1, 4)
        ignored = view.from_frame(self.ignored)
        return Scene(view.image, digest, rows, labels, ignored, self.complete, view.fan)
