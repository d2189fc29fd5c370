"""Taught proposals: correlation filters that give a score to each cell of an image pyramid.

They propose what the detector overlooks, such as a small object on rock. Each filter is a linear
discriminant between taught objects and the seabed, over an object, its surroundings and its shadow.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.models.box_coding import Boxes, Proposals, non_max_suppression
from sonar_perception.models.card import TemplateCard
from sonar_perception.models.detector import shrink
from sonar_perception.records import Floats, Grey
from sonar_perception.sonar.levels import measure_levels

OBJECT_CELLS = 5  # An object's side, in the cells of the pyramid level that suits it.
# A filter's cells. Under 130 in all, OpenCV correlates directly, which is quickest at this size.
ROWS, COLUMNS = 14, 9
SHAPE = (4, ROWS, COLUMNS)  # With the channels of a level.
ANCHOR = (4, 9)  # The object's centre. Most rows lie beyond it, where its shadow falls.
CONTRAST_WINDOW, CONTRAST_FLOOR = (15, 15), 0.125  # In cells, and as a share of the mean level.
LEVEL_STEP = 1.4
# The pyramid reaches beyond the taught sizes, as shares of the fan's height and within limits.
SMALLER, LARGER = 2.0, 1.4
MIN_SIDE, USUAL_MIN_SIDE, MAX_SIDE = 0.015, 0.05, 0.7
ZOOMS = (0.85, 1, 1.18)  # Of each example, to cover the sizes between two levels.
BACKGROUND_WINDOWS = 3000
SHRINKAGE = 0.3  # Added to the diagonal of the background's covariance.
PROPOSALS = 3


class Level(NamedTuple):
    channels: list[Floats]
    lit: Grey  # Zero outside the fan.
    cell: float  # In the image's pixels.


def pyramid_level(image: Grey, side: float, mean_level: float) -> Level:
    """Bright, dark and edge maps of local contrast, at the scale for objects of this side."""
    small = shrink(image, min(1, OBJECT_CELLS / side))
    grey = small.astype(np.float32)
    detail = grey - cv2.blur(grey, CONTRAST_WINDOW)
    variance = cv2.blur(detail * detail, CONTRAST_WINDOW)
    gain = 1 / np.sqrt(variance + np.float32((CONTRAST_FLOOR * max(mean_level, 1)) ** 2))
    detail *= gain
    across = cv2.Sobel(grey, -1, 1, 0, ksize=1, scale=0.5)
    along = cv2.Sobel(grey, -1, 0, 1, ksize=1, scale=0.5)
    bright = np.maximum(detail, 0)
    channels = [bright, bright - detail, np.abs(across) * gain, np.abs(along) * gain]
    return Level(channels, small, len(image) / len(small))


def _windows(level: Level, rows: Sequence[int], columns: Sequence[int]) -> Floats:
    padding = ((0, 0), (ANCHOR[1], ROWS - ANCHOR[1]), (ANCHOR[0], COLUMNS - ANCHOR[0]))
    padded = np.pad(np.stack(level.channels), padding)
    every = np.lib.stride_tricks.sliding_window_view(padded, SHAPE)[0]
    return np.asarray(every[rows, columns], np.float32)


def mean_window(image: Grey, box: Sequence[float]) -> Floats:
    """What a filter sees when it is centred on this box."""
    x, y, width, height = box
    mean_level, windows = measure_levels(image).mean, []
    for zoom in ZOOMS:
        level = pyramid_level(image, zoom * (width * height) ** 0.5, mean_level)
        row = min(int((y + height / 2) / level.cell), len(level.lit) - 1)
        column = min(int((x + width / 2) / level.cell), level.lit.shape[1] - 1)
        windows.append(_windows(level, [row], [column])[0])
    return np.asarray(np.mean(windows, axis=0), np.float32)


def pyramid_sides(taught: Floats) -> tuple[float, ...]:
    """The sizes to search, given the objects' sides as shares of their fans' heights."""
    least, most = float(taught.min()), float(taught.max())
    least = max(least / SMALLER, min(least, USUAL_MIN_SIDE), MIN_SIDE)
    most = max(min(most * LARGER, MAX_SIDE), least)
    # On a fixed ladder, so that one more example seldom changes the levels.
    first, last = np.rint(np.log([least, most]) / np.log(LEVEL_STEP)).astype(int).tolist()
    return tuple(LEVEL_STEP**step for step in range(first, last + 1))


class Background(NamedTuple):
    """The mean and inverse covariance of windows. Objects are too rare to disturb them."""

    mean: Floats
    precision: Floats

    @classmethod
    def fit(cls, images: Sequence[Grey], sides: Sequence[float]) -> "Background":
        random, count = np.random.default_rng(0), BACKGROUND_WINDOWS // (len(images) * len(sides))
        windows = [np.zeros((2, *SHAPE), np.float32)]
        for image in images:
            mean_level = measure_levels(image).mean
            for side in sides:
                level = pyramid_level(image, side * len(image), mean_level)
                cells = random.permutation(np.argwhere(level.lit))[: count + 1]
                windows.append(_windows(level, *cells.T))
        rows = np.vstack(windows).reshape(-1, np.prod(SHAPE))
        covariance = np.cov(rows.T, dtype=np.float32) + SHRINKAGE * np.eye(rows.shape[1])
        return cls(rows.mean(axis=0), np.linalg.inv(covariance).astype(np.float32))

    def discriminant(self, window: Floats) -> tuple[Floats, float]:
        """A filter and its bias, which score the background 0 and the mean object 1."""
        difference = window.ravel() - self.mean
        weights = (self.precision @ difference).reshape(SHAPE)
        weights = weights + weights[..., ::-1]  # An object may as well be seen mirrored.
        weights /= max(float(weights.ravel() @ difference), 1e-3)
        return weights, -float(weights.ravel() @ self.mean)


@dataclass(frozen=True, eq=False)
class Templates:
    card: TemplateCard
    filters: Floats  # Shaped (n, *SHAPE).

    def propose(self, image: Grey) -> Proposals:
        """The best few peaks of the filters' responses, over all sizes."""
        mean_level = measure_levels(image).mean
        count = PROPOSALS + len(self.filters) - 1
        boxes: list[Boxes] = []
        scores: list[Floats] = []
        for share in self.card.sides:
            side = share * len(image)
            level = pyramid_level(image, side, mean_level)
            for number, aspect in enumerate(self.card.aspects):
                centres, peaks = self._peaks(level, number, count)
                size = side * np.array([aspect**0.5, aspect**-0.5])
                boxes.append(np.hstack([centres - size / 2, np.broadcast_to(size, centres.shape)]))
                scores.append(peaks)
        return non_max_suppression(Proposals(np.vstack(boxes), np.concatenate(scores)), count)

    def _peaks(self, level: Level, number: int, count: int) -> tuple[Boxes, Floats]:
        response = np.full(level.lit.shape, self.card.biases[number], np.float32)
        for channel, weights in zip(level.channels, self.filters[number], strict=True):
            response += cv2.filter2D(
                channel, -1, weights, anchor=ANCHOR, borderType=cv2.BORDER_CONSTANT
            )
        highest = cv2.dilate(response, np.ones((3, 3), np.uint8))
        rows, columns = np.nonzero((response >= np.maximum(highest, 0.01)) & (level.lit > 0))
        best = np.argsort(-response[rows, columns])[:count]
        rows, columns = rows[best], columns[best]
        return (np.stack([columns, rows], axis=1) + 0.5) * level.cell, response[rows, columns]
