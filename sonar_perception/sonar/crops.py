"""The one crop and the one resize, shared by the node, the commands and training."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sonar_perception.errors import SonarError
from sonar_perception.records import Box, Grey


def as_grey(image: ArrayLike, what: str = "a crop") -> Grey:
    """Refuse anything that a cast to 8-bit grey would silently change."""
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim != 2 or pixels.size == 0:
        raise SonarError(
            f"{what} must be a grey uint8 array shaped (height, width), "
            f"not {pixels.dtype} shaped {pixels.shape}"
        )
    return pixels


def visible_part(box: Box, shape: tuple[int, ...]) -> Box:
    """The whole pixels of a box that lie inside an image of this shape."""
    if not all(map(math.isfinite, (*box, box.x + box.width, box.y + box.height))):
        raise SonarError(f"the box {tuple(box)} is not finite")
    if box.width <= 0 or box.height <= 0:
        raise SonarError(f"the box {tuple(box)} needs a positive width and height")
    # Halves always round up, so that a box keeps its size wherever it lies.
    left, top = math.floor(box.x + 0.5), math.floor(box.y + 0.5)
    right = min(max(math.floor(box.x + box.width + 0.5), left + 1), shape[1])
    bottom = min(max(math.floor(box.y + box.height + 0.5), top + 1), shape[0])
    left, top = max(left, 0), max(top, 0)
    if right <= left or bottom <= top:
        raise SonarError(f"the box {tuple(box)} lies outside the {shape[1]}x{shape[0]} frame")
    return Box(left, top, right - left, bottom - top)


def check_inside(roi: Box, shape: tuple[int, ...]) -> None:
    """A fixed crop that overhangs the frame is a mistake, where a detector's box is not."""
    if roi.x + roi.width > shape[1] or roi.y + roi.height > shape[0]:
        raise SonarError(f"the roi {tuple(roi)} does not fit in the {shape[1]}x{shape[0]} frame")


def cut(image: Grey, box: Box) -> Grey:
    x, y, width, height = map(int, visible_part(box, image.shape))
    return image[y : y + height, x : x + width]


def resize(crops: Sequence[Grey], size: int) -> Grey:
    """Stretch crops to squares as the paper did, into an array shaped (n, 1, size, size)."""
    squares = np.empty((len(crops), 1, size, size), np.uint8)
    for crop, square in zip(crops, squares, strict=True):
        cv2.resize(crop, (size, size), square[0], interpolation=cv2.INTER_LINEAR)
    return squares
