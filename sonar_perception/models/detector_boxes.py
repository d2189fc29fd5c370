"""From a detector's cells to one box for each object."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.models.detector_design import LARGE_SIDE, DetectorDesign
from sonar_perception.records import Floats

LOWEST_SCORE = 0.02
LOWEST_LOGIT = math.log(LOWEST_SCORE)  # Near enough, for so small a score.
MAX_CANDIDATES, MAX_PROPOSALS = 400, 100  # For each view, and for the frame.
NMS_IOU = 0.3  # A weaker box that overlaps a kept one this much is suppressed,
NMS_CONTAINMENT = 0.8  # and so is one with this share of its area inside it.
VOTING_IOU = 0.5  # Boxes that overlap a kept one more than this are averaged into it.


class Candidates(NamedTuple):
    """What the cells of one view propose."""

    boxes: NDArray[Any]  # In the frame's pixels.
    scores: Floats
    resolved_side: float  # In the same pixels. The view is unsure of a smaller box.


def decode_cells(
    cells: Floats, design: DetectorDesign, pixel: NDArray[Any]
) -> tuple[NDArray[Any], Floats]:
    """The box and score of every cell that sees something. `pixel` scales x and y."""
    maps = cells.reshape(len(cells), -1)
    [chosen] = (maps[0] >= LOWEST_LOGIT).nonzero()
    chosen = chosen[(-maps[0].take(chosen)).argsort()[:MAX_CANDIDATES]]
    outputs = maps.take(chosen, axis=1)
    distances = np.exp(np.minimum(np.maximum(outputs[1:], -2), 7))
    boxes = np.empty((2, 2, len(chosen)))  # The corner and the sides, each as x and y.
    np.divmod(chosen, cells.shape[2], out=(boxes[0, 1], boxes[0, 0]))
    boxes[0] = (boxes[0] + 0.5) * design.stride - distances[:2]
    boxes[1] = distances[:2] + distances[2:]
    if design.large_prior:
        largeness = np.maximum(boxes[1, 0] * boxes[1, 1] / LARGE_SIDE**2, 1)
        outputs[0] += design.large_prior / 2 * np.log(largeness)
    boxes *= pixel[:, None]
    return boxes.reshape(4, -1).T, 1 / (1 + np.exp(-outputs[0]))


class _Suppression:
    """Greedy NMS, one survivor at a time. Most pairs of boxes are never compared."""

    def __init__(self, boxes: NDArray[Any], scores: Floats) -> None:
        corners, sides = np.ascontiguousarray(boxes.T, np.float64).reshape(2, 2, -1)
        self.areas = sides[0] * sides[1]
        # With the near edges negated, one minimum gives all four edges of an intersection.
        self._edges = np.concatenate([corners + sides, -corners])
        self._unsuppressed = scores.copy()

    def next_survivors(self, count: int, threshold: float) -> tuple[list[int], NDArray[Any]]:
        """Up to `count` more rows over the threshold, and the area that each shares with all."""
        edges, areas, unsuppressed = self._edges, self.areas, self._unsuppressed
        # An IoU is NMS_IOU where the shared area is the sum of these for the two boxes.
        overlapping, contained = NMS_IOU / (1 + NMS_IOU) * areas, NMS_CONTAINMENT * areas
        rows, shared = list[int](), np.empty((count, len(areas)))
        while len(rows) < count and unsuppressed[best := int(unsuppressed.argmax())] > threshold:
            inner = np.minimum(edges, edges[:, best, None])
            sides = np.maximum(inner[:2] + inner[2:], 0)
            area = np.multiply(sides[0], sides[1], out=shared[len(rows)])
            unsuppressed *= area < np.minimum(overlapping + overlapping[best], contained)
            rows.append(best)
        return rows, shared[: len(rows)]


def nms_with_voting(
    views: Sequence[Candidates], threshold: float, limit: int, past_limit: float
) -> tuple[NDArray[Any], Floats]:
    """Non-maximum suppression (NMS) with box voting, best first.

    A box's score is the mean over the views that resolve it, since clutter seldom looks like an
    object in all of them. Once there are `limit` boxes, the threshold rises to `past_limit`.
    """
    boxes = np.concatenate([view.boxes for view in views])
    scores = np.concatenate([view.scores for view in views])
    kept_boxes, kept_scores = np.zeros((0, 4)), np.zeros(0)
    if not len(scores):
        return kept_boxes, scores
    suppression = _Suppression(boxes, scores)
    voting = VOTING_IOU / (1 + VOTING_IOU) * suppression.areas
    while (kept := len(kept_scores)) < MAX_PROPOSALS:
        if kept >= limit:
            threshold, limit = max(threshold, past_limit), MAX_PROPOSALS
        count = min(limit, MAX_PROPOSALS) - kept
        rows, shared = suppression.next_survivors(count, threshold)
        if rows:
            votes = (shared > voting + voting[rows, None]) * scores
            means = _mean_over_views(views, votes, suppression.areas[rows])
            weights = np.square(votes[means >= threshold], dtype=np.float64)
            voted = weights @ boxes / weights.sum(axis=1, keepdims=True)
            kept_boxes = np.concatenate([kept_boxes, voted])
            kept_scores = np.concatenate([kept_scores, means[means >= threshold]])
        if len(rows) < count:
            break
    order = (-kept_scores).argsort(kind="stable")
    return kept_boxes[order], kept_scores[order].astype(np.float32)


def _mean_over_views(
    views: Sequence[Candidates], votes: Floats, areas: NDArray[Any]
) -> NDArray[Any]:
    """Of each row's best vote in each view. `votes` has a column for each view's candidates."""
    best, start = np.empty((len(views), len(votes))), 0
    for view, row in zip(views, best, strict=True):
        row[:] = votes[:, start : start + len(view.scores)].max(axis=1, initial=0)
        start += len(view.scores)
    resolved_areas = np.array([[max(view.resolved_side, 1e-3) ** 2] for view in views])
    say = np.minimum(areas / resolved_areas, 1) ** 2
    means: NDArray[Any] = (best * say).sum(axis=0) / say.sum(axis=0)
    return means
