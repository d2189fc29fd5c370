"""Telling a fan from its surround."""

import cv2
import numpy as np

from sonar_perception.records import Grey

TOLERANCE = 6  # Grey levels by which JPEG moves a flat surround.
NARROWING = 0.8


def has_white_corners(image: Grey) -> bool:
    return bool(image[-1, 0] >= 255 - TOLERANCE and image[-1, -1] >= 255 - TOLERANCE)


def has_fan_outline(image: Grey) -> bool:
    """Whether the picture sits in a flat surround and narrows from both sides, as a fan does."""
    small = image[:: max(1, len(image) // 96), :: max(1, image.shape[1] // 96)]
    surround = int(small[-1, 0])
    filled = np.abs(small.astype(np.int16) - surround) > TOLERANCE
    rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    if len(rows) < 8 or filled[-1, -1]:
        return False
    band = max(1, (rows[-1] - rows[0]) // 8)
    margin = (1 - NARROWING) / 2 * (columns[-1] - columns[0])
    near = np.flatnonzero(filled[rows[-1] - band : rows[-1] + 1].any(axis=0))
    narrows = near[0] - columns[0] >= margin and columns[-1] - near[-1] >= margin
    # A few echoes in a dark polar image can narrow too, but they do not span the picture.
    return bool(narrows and len(rows) >= 0.5 * len(small))


def blacken_surround(image: Grey) -> Grey:
    """Make a white surround black, as it is in the frames that the models learned from."""
    height, width = image.shape
    flooded = np.zeros((height + 2, width + 2), np.uint8)
    flags = 4 | cv2.FLOODFILL_MASK_ONLY | cv2.FLOODFILL_FIXED_RANGE | (255 << 8)
    scratch = image.copy()
    # The bottom middle lies in the gap before the nearest range, which the fan cuts off.
    for x, y in ((0, 0), (width - 1, 0), *((x, height - 1) for x in (0, width // 2, width - 1))):
        if image[y, x] >= 255 - TOLERANCE:
            cv2.floodFill(scratch, flooded, (x, y), (0,), (TOLERANCE,), (TOLERANCE,), flags)
    surround = np.ascontiguousarray(flooded[1:-1, 1:-1])
    # The flood also eats saturated echoes at the fan's edge. Its mirror image gives them back.
    mirrored = cv2.bitwise_and(surround, cv2.dilate(cv2.flip(surround, 1), np.ones((3, 5))))
    symmetric = cv2.countNonZero(mirrored) > 0.9 * cv2.countNonZero(surround)
    return np.asarray(cv2.subtract(image, mirrored if symmetric else surround), np.uint8)


def fan_mask(image: Grey) -> Grey:
    """1 between the first and last lit pixel of each column. Each meets a fan in one stretch."""
    lit = image > 0
    inside = np.maximum.accumulate(lit, axis=0) & np.maximum.accumulate(lit[::-1], axis=0)[::-1]
    return inside.astype(np.uint8)
