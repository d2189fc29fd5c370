"""The view that the models see: a fan with its apex down and no margin around it."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sonar_perception.boxes import box_rows
from sonar_perception.records import Box, Grey
from sonar_perception.sonar.crops import cut, visible_part
from sonar_perception.sonar.fan import Fan, Table
from sonar_perception.sonar.levels import declipped
from sonar_perception.sonar.turning import beam_crop, lean

KEPT_MARGIN = 0.04  # A picture whose margins are all under this share of its sides stays whole.

Window = tuple[int, int, int, int]  # Left, top, width and height.


class UprightView(NamedTuple):
    """A part of a frame, turned by quarter turns. Boxes are rows of x, y, width and height."""

    image: Grey
    left: int = 0  # Where the part lies in the frame.
    top: int = 0
    quarter_turns: int = 0  # Clockwise, from the frame to the view.
    fan: Fan | None = None  # In the view's own pixels.
    whole: Grey | None = None  # All of the frame, at the view's gain.

    def crop(self, box: Box) -> Grey:
        """A box on `Frame.image` with its shadow falling upwards. It may lie outside the view."""
        whole = self.image if self.whole is None else self.whole
        if self.fan:
            # In plain numbers where it can be, since this runs for each box of each frame.
            seen, (rows, columns) = visible_part(box, whole.shape), self.image.shape
            turned = Box(seen.x - self.left, seen.y - self.top, seen.width, seen.height)
            if self.quarter_turns:
                turned = Box(*self.from_frame(seen)[0].tolist())
            in_view = -turned.width < turned.x < columns and -turned.height < turned.y < rows
            if in_view and lean(turned, self.fan):
                return beam_crop(self.image, turned, self.fan)
        crop = cut(whole, box)
        return np.rot90(crop, -self.quarter_turns) if self.quarter_turns else crop

    def from_frame(self, boxes: ArrayLike) -> Table:
        """Boxes on `Frame.image` as boxes on this view."""
        shape = self.image.shape[:: -1 if self.quarter_turns % 2 else 1]
        return _turned(box_rows(boxes) - (self.left, self.top, 0, 0), shape, self.quarter_turns)

    def to_frame(self, boxes: ArrayLike) -> Table:
        """Boxes on this view as boxes on `Frame.image`."""
        turned = _turned(box_rows(boxes), self.image.shape, -self.quarter_turns % 4)
        return np.asarray(turned + np.array([self.left, self.top, 0, 0]))


def upright_view(image: Grey, fan: Fan | None) -> UprightView:
    """The image itself, with no copy, where its fan is upright, fills it and is not overdriven."""
    if fan is None:
        return UprightView(image)
    whole = image = declipped(image)
    left, top, width, height = _window(fan, image.shape)
    if (height, width) != image.shape or fan.quarter_turns:
        part = image[top : top + height, left : left + width]
        image = np.ascontiguousarray(np.rot90(part, -fan.quarter_turns))
    return UprightView(image, left, top, fan.quarter_turns, _in_view(fan, whole.shape), whole)


@lru_cache(maxsize=16)
def _in_view(fan: Fan, shape: tuple[int, ...]) -> Fan:
    left, top, width, height = _window(fan, shape)
    return fan._replace(apex_x=fan.apex_x - left, apex_y=fan.apex_y - top).turned(
        (height, width), fan.quarter_turns
    )


@lru_cache(maxsize=16)
def _window(fan: Fan, shape: tuple[int, ...]) -> Window:
    size, outline = np.array(shape[::-1]), fan.outline()
    low = np.rint(outline.min(axis=0)).clip(0, size - 1)
    high = np.rint(outline.max(axis=0)).clip(low + 1, size)
    if (np.maximum(low, size - high) < KEPT_MARGIN * size).all():
        return 0, 0, shape[1], shape[0]
    left, top, width, height = map(math.floor, (*low, *(high - low)))
    return left, top, width, height


def _turned(boxes: Table, shape: tuple[int, ...], quarter_turns: int) -> Table:
    """The boxes after their picture, of this shape, is turned clockwise."""
    for _ in range(quarter_turns):
        x, y, width, height = boxes.T
        boxes, shape = np.stack([shape[0] - y - height, x, height, width], axis=1), shape[::-1]
    return boxes
