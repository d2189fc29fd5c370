"""Crops that show nothing, which no network should be trusted to name."""

import cv2

from sonar_perception.records import Grey

CELLS = 6
MIN_SIDE = 12
# Block means of pure noise vary this many times more than chance once in a great while.
CHANCE = 2.2


def is_featureless(crop: Grey) -> bool:
    """Whether a crop is flat, or is noise with no structure larger than a pixel."""
    spread = cv2.meanStdDev(crop)[1].item()
    if spread < 1 or min(crop.shape) < MIN_SIDE:
        return spread < 1
    rows, columns = len(crop) // CELLS, crop.shape[1] // CELLS
    corners = cv2.integral(crop)[: rows * CELLS + 1 : rows, : columns * CELLS + 1 : columns]
    sums = corners[1:, 1:] - corners[:-1, 1:] - corners[1:, :-1] + corners[:-1, :-1]
    return bool(cv2.meanStdDev(sums)[1].item() ** 2 < CHANCE * rows * columns * spread**2)
