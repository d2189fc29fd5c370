"""From a detector's cells to one box for each object."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.boxes import intersections
from sonar_perception.records import Floats

LOWEST_SCORE = 0.02
MAX_CANDIDATES, MAX_PROPOSALS = 400, 100  # For each view, and for the frame.
NMS_IOU = 0.3  # A weaker box that overlaps a kept one this much is suppressed,
NMS_CONTAINMENT = 0.8  # and so is one with this share of its area inside it.
VOTING_IOU = 0.5  # Boxes that overlap a kept one more than this are averaged into it.


class Candidates(NamedTuple):
    """What the cells of one view propose."""

    boxes: NDArray[Any]  # In the frame's pixels.
    scores: Floats
    resolved_side: float  # In the same pixels. The view is unsure of a smaller box.


def decode_cells(cells: Floats, stride: int, pixel: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
    """The box and score of every cell that sees something. `pixel` scales x and y."""
    logits = cells[0].ravel()
    chosen = np.flatnonzero(logits >= np.log(LOWEST_SCORE))
    chosen = chosen[np.argsort(-logits[chosen])[:MAX_CANDIDATES]]
    rows, columns = np.divmod(chosen, cells.shape[2])
    distances = np.exp(cells[1:, rows, columns].T.clip(-2, 7))
    centres = (np.stack([columns, rows], axis=1) + 0.5) * stride
    corners, sides = centres - distances[:, :2], distances[:, :2] + distances[:, 2:]
    return np.hstack([corners * pixel, sides * pixel]), 1 / (1 + np.exp(-logits[chosen]))


def nms_with_voting(
    views: Sequence[Candidates], threshold: float, limit: int, past_limit: float
) -> tuple[NDArray[Any], Floats]:
    """Non-maximum suppression (NMS) with box voting, best first.

    A box's score is the mean over the views that resolve it, since clutter seldom looks like an
    object in all of them. Once there are `limit` boxes, the threshold rises to `past_limit`.
    """
    boxes, scores = (
        np.concatenate([v.boxes for v in views]),
        np.concatenate([v.scores for v in views]),
    )
    in_view = np.repeat(np.eye(len(views), dtype=np.float32), [len(v.scores) for v in views], 1)
    in_view *= scores
    areas, unsuppressed = boxes[:, 2] * boxes[:, 3], scores.copy()
    resolved_areas = np.square([max(view.resolved_side, 1e-3) for view in views])
    say = np.minimum(areas[:, None] / resolved_areas, 1) ** 2
    say /= say.sum(axis=1, keepdims=True)
    found: list[tuple[float, NDArray[Any]]] = []
    while len(found) < MAX_PROPOSALS and unsuppressed.max(initial=0) > threshold:
        best = unsuppressed.argmax()
        shared = intersections(boxes[best], boxes)[0]
        iou = shared / (areas + areas[best] - shared)
        unsuppressed[(iou >= NMS_IOU) | (shared >= NMS_CONTAINMENT * areas)] = 0
        voters = iou > VOTING_IOU
        if (score := float((in_view * voters).max(axis=1) @ say[best])) >= threshold:
            votes = voters * scores**2
            found.append((score, votes @ boxes / votes.sum()))
        if len(found) == limit:
            threshold = max(threshold, past_limit)
    found.sort(key=lambda entry: -entry[0])
    kept = np.reshape([box for _, box in found], (-1, 4))
    return kept, np.array([score for score, _ in found], np.float32)
