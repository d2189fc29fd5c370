"""Telling what a viewer drew from the flat surround that it drew on."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.records import Grey

TOLERANCES = (0, 3, 8, 20, 48)  # Levels by which a surround may vary: none, up to a poor JPEG's.
FLAT_RANGE = 2  # The most by which levels differ in a flat neighbourhood.
MIN_SURROUND = 0.015  # The share of the picture that a colour must cover to be a surround.
MAX_COLOURS = 4
SAMPLE_SIDE = 128
CELLS = 8
MIN_BUSY = 0.1  # The share of a framed picture that is speckle.
RECTANGULAR = 0.93  # A shape that fills this much of its bounding box is a panel.
GRAIN = 5  # Pixels. Gaps and lines finer than this are no part of a shape.

Colour = tuple[int, ...]
Mask = NDArray[np.bool_]


def square(side: int) -> Grey:
    """A structuring element for OpenCV's morphology."""
    return np.ones((side, side), np.uint8)


def flat_cells(picture: Grey) -> Mask:
    """A coarse and cheap map of where a picture is flat, to notice when its layout changes."""
    rows, columns = (np.linspace(0, side - 3, CELLS).astype(int) for side in picture.shape[:2])
    samples = [picture[rows[:, None] + down, columns + 2 - down] for down in range(3)]
    spread = np.ptp(samples, axis=0).reshape(CELLS, CELLS, -1).max(axis=2)
    return np.asarray(spread <= FLAT_RANGE)


def is_framed(picture: Grey) -> bool:
    """Whether a picture is flat in all its corners and busy within, as a screenshot is."""
    step = max(picture.shape[:2]) // SAMPLE_SIDE + 1
    spread = _spread(picture, square(3))[::step, ::step]
    is_flat, is_rough = spread <= FLAT_RANGE, spread > 4 * FLAT_RANGE
    rows, columns = (max(1, side // CELLS) for side in is_flat.shape)
    corners = (
        np.rot90(is_flat, 2 * turns)[:rows, ::side][:, :columns]
        for turns in (0, 1)
        for side in (1, -1)
    )
    return bool(is_rough.mean() > MIN_BUSY and all(corner.mean() > 0.5 for corner in corners))


def surround_colours(picture: Grey) -> list[Colour]:
    """The colours of large flat areas. Those that line most of the picture's edge come first."""
    step = max(picture.shape[:2]) // SAMPLE_SIDE + 1
    sample = np.ascontiguousarray(picture[::step, ::step])
    is_flat = _spread(sample, square(3)) <= FLAT_RANGE
    weights = 256 ** np.arange(np.atleast_3d(sample).shape[2])
    packed = np.atleast_3d(sample) @ weights
    keys, counts = np.unique(packed[is_flat], return_counts=True)
    common = counts >= MIN_SURROUND * packed.size
    edge = np.concatenate([packed[0], packed[-1], packed[:, 0], packed[:, -1]])
    on_edge = (edge == keys[common, None]).sum(axis=1)
    keys = keys[common][np.lexsort((-counts[common], -on_edge))][:MAX_COLOURS]
    return [tuple((key // weights % 256).tolist()) for key in keys]


def differs(picture: Grey, colours: list[Colour], tolerance: int) -> Grey:
    """255 where a pixel is none of these colours, and 0 elsewhere."""
    mask = np.full(picture.shape[:2], 255, np.uint8)
    for colour in colours:
        low, high = (np.add(colour, step, dtype=float) for step in (-tolerance, tolerance))
        mask[cv2.inRange(picture, low, high) > 0] = 0
    return mask


def foregrounds(picture: Grey, colours: list[Colour]) -> Iterator[Grey]:
    """Masks of which one should show the fan's outline, the likeliest first."""
    # A flat area may also be quiet water, or a panel beside the surround.
    choices = [[colour] for colour in colours]
    if len(colours) > 1:
        choices.insert(1, colours)
    for tolerance in TOLERANCES:
        for choice in choices:
            yield differs(picture, choice, tolerance)
    # On a shaded surround, only its speckle tells the fan.
    spread = _spread(picture, square(3))
    for tolerance in TOLERANCES[1:-1]:
        textured = (spread > tolerance + 1) * np.uint8(255)
        yield np.asarray(cv2.erode(closed(textured), square(3)), np.uint8)


def closed(mask: Grey) -> Grey:
    """The mask without its speckle. The margin keeps it from growing to the picture's edge."""
    padded = np.pad(mask, GRAIN)
    inner = slice(GRAIN, -GRAIN)
    return np.asarray(
        cv2.morphologyEx(padded, cv2.MORPH_CLOSE, square(GRAIN))[inner, inner], np.uint8
    )


def large_shapes(mask: Grey, min_share: float) -> Iterator[Grey]:
    """Each large outline in a mask, filled, and without the lines and text that touch it."""
    solid = closed(mask)
    areas: list[float] = []
    # Without its thin lines, a fan comes free of a grid. With them, a dark one keeps its outline.
    for variant in (_opened(solid), solid):
        contours, _ = cv2.findContours(variant, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        for contour in sorted(contours, key=cv2.contourArea, reverse=True)[:3]:
            area = cv2.contourArea(contour)
            if area >= RECTANGULAR * math.prod(cv2.boundingRect(contour)[2:]):
                continue
            if area >= min_share * mask.size and not np.isclose(area, areas, rtol=0.02).any():
                areas.append(area)
                yield _opened(
                    cv2.drawContours(np.zeros_like(mask), [contour], 0, (255,), cv2.FILLED)
                )


def _opened(mask: NDArray[Any]) -> Grey:
    opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, square(GRAIN), borderValue=(0,))
    return np.asarray(opened, np.uint8)


def _spread(picture: Grey, neighbourhood: Grey) -> Grey:
    gradient = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, neighbourhood)
    if gradient.ndim == 3:
        blue, green, red = cv2.split(gradient)
        gradient = np.maximum(np.maximum(blue, green), red)
    return np.asarray(gradient, np.uint8)
