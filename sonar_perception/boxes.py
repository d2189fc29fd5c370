"""Arithmetic on boxes given as rows of x, y, width, height."""

import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sonar_perception.errors import SonarError
from sonar_perception.records import Box, Indices

RECALL_STEPS = np.linspace(0, 1, 101)


def box_rows(boxes: ArrayLike) -> NDArray[Any]:
    return np.asarray(boxes, np.float64).reshape(-1, 4)


def intersections(first: ArrayLike, second: ArrayLike) -> NDArray[Any]:
    """The shared area of every pair."""
    a, b = box_rows(first)[:, None], box_rows(second)[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    sides = np.maximum(sides - np.maximum(a[..., :2], b[..., :2]), 0)
    areas: NDArray[Any] = sides[..., 0] * sides[..., 1]
    return areas


def pairwise_iou(first: ArrayLike, second: ArrayLike) -> NDArray[Any]:
    """Intersection over union of every pair."""
    a, b = box_rows(first), box_rows(second)
    shared = intersections(a, b)
    union = (a[:, 2] * a[:, 3])[:, None] + b[:, 2] * b[:, 3] - shared
    ratios: NDArray[Any] = shared / np.maximum(union, 1e-12)
    return ratios


def greedy_matches(iou: NDArray[Any], min_iou: float = 0.5) -> Indices:
    """For each row, best first, the free column that it overlaps most; or -1 if none is enough."""
    free, matches = iou.astype(np.float64), np.full(len(iou), -1, np.intp)
    for row in np.flatnonzero(free.max(axis=1, initial=0) >= min_iou):
        if free[row, column := free[row].argmax()] >= min_iou:
            matches[row], free[:, column] = column, 0
    return matches


def average_precision_of(hits: NDArray[Any], objects: int) -> float:
    """COCO's 101-point AP, from whether each box is a match, best score first."""
    right = np.cumsum(hits)
    precision = np.maximum.accumulate((right / np.arange(1, len(right) + 1))[::-1])[::-1]
    reached = np.searchsorted(right / max(1, objects), RECALL_STEPS)
    return float(np.append(precision, 0)[reached].mean())


def parse_box(text: object, what: str) -> Box:
    """Four numbers, as text with any usual separator or as a sequence."""
    try:
        cells = re.split(r"[\s,;]+", text.strip("[]() ")) if isinstance(text, str) else text
        box = Box(*map(float, cells))  # type: ignore[call-overload]
    except (TypeError, ValueError) as error:
        raise SonarError(f"{what} must be x,y,width,height in pixels, not {text!r}") from error
    if not np.isfinite(box).all() or min(box.x, box.y) < 0 or min(box.width, box.height) < 1:
        raise SonarError(f"{what} needs x and y of 0 or more and sides of 1 or more, not {text!r}")
    return box
