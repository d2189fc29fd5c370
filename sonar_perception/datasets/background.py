"""Patches of a frame that hold no object."""

from collections.abc import Sequence

import cv2
from numpy.random import Generator

from sonar_perception.boxes import intersections
from sonar_perception.records import Box, Grey
from sonar_perception.sonar.outline import fan_mask

ATTEMPTS = 60


def background_box(
    image: Grey, taken: Sequence[Box], size: tuple[int, int], random: Generator
) -> Box | None:
    """A box of this width and height, inside the fan and clear of `taken`, if one is found."""
    width, height = size
    if not (0 < width <= image.shape[1] and 0 < height <= image.shape[0]):
        return None
    inside = cv2.integral(fan_mask(image))
    for _ in range(ATTEMPTS):
        x = int(random.integers(image.shape[1] - width + 1))
        y = int(random.integers(image.shape[0] - height + 1))
        right, bottom = x + width, y + height
        covered = inside[bottom, right] - inside[y, right] - inside[bottom, x] + inside[y, x]
        box = Box(x, y, width, height)
        if covered == width * height and not intersections(box, taken).any():
            return box
    return None
