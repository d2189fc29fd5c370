"""Scored boxes, the offsets that move one box onto another, and non-maximum suppression."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.boxes import intersections
from sonar_perception.records import Floats, Grey, Indices

NMS_IOU = 0.3
CONTAINED = 0.8  # A box with this share of its area in a better one is a part of that object.
VOTING_IOU = 0.4

Boxes = NDArray[np.float64]  # Rows of x, y, width and height.


class Proposals(NamedTuple):
    boxes: Boxes
    scores: Floats

    def take(self, rows: Indices | NDArray[np.bool_] | slice) -> "Proposals":
        return Proposals(self.boxes[rows], self.scores[rows])


def offsets_between(boxes: Boxes, targets: Boxes) -> Floats:
    """As in R-CNN: the centre's shift in box sizes, and the logarithms of the sides' ratios."""
    shift = targets[:, :2] + targets[:, 2:] / 2 - boxes[:, :2] - boxes[:, 2:] / 2
    offsets = np.hstack([shift / boxes[:, 2:], np.log(targets[:, 2:] / boxes[:, 2:])])
    return offsets.astype(np.float32)


def apply_offsets(boxes: Boxes, offsets: Floats) -> Boxes:
    sides = boxes[:, 2:] * np.exp(offsets[:, 2:])
    return np.hstack([boxes[:, :2] + boxes[:, 2:] * (0.5 + offsets[:, :2]) - sides / 2, sides])


def share_inside(boxes: Boxes, others: Boxes) -> Floats:
    """For every pair, the share of the box's area that lies in the other."""
    areas = (boxes[:, 2] * boxes[:, 3]).clip(1e-9)
    return np.asarray(intersections(boxes, others) / areas[:, None], np.float32)


def _survivors(proposals: Proposals) -> tuple[Indices, NDArray[np.float64]]:
    """The rows that no better one covers, best first, and the IoU of every pair."""
    shared = intersections(proposals.boxes, proposals.boxes)
    areas = shared.diagonal()
    iou = shared / np.maximum(areas[:, None] + areas - shared, 1e-12)
    covered = ((iou > NMS_IOU) | (shared > CONTAINED * areas[:, None])).tolist()
    kept: list[int] = []
    for row in (-proposals.scores).argsort(kind="stable").tolist():
        if not any(covered[row][better] for better in kept):
            kept.append(row)
    return np.array(kept, np.intp), iou


def non_max_suppression(proposals: Proposals, limit: int | None = None) -> Proposals:
    """The boxes that no better one covers, best first."""
    return proposals.take(_survivors(proposals)[0][:limit])


def nms_with_box_voting(proposals: Proposals) -> Proposals:
    """Each survivor's box becomes the mean of those that overlap it, the better weighing more."""
    kept, iou = _survivors(proposals)
    votes = (iou[kept] > VOTING_IOU) * (proposals.scores**2 + 1e-9)
    voted = votes @ proposals.boxes / votes.sum(axis=1, keepdims=True)
    return Proposals(voted, proposals.scores[kept])


def in_whole_pixels(proposals: Proposals, image: Grey) -> Proposals:
    """Rounded and cut to the image, without those that then hold nothing of the fan."""
    boxes, limits = proposals.boxes, image.shape[::-1]
    near = np.rint(boxes[:, :2]).clip(0, limits)
    far = np.rint(boxes[:, :2] + boxes[:, 2:]).clip(0, limits)
    corners = np.hstack([near, far]).astype(int).tolist()
    lit = np.array(
        [image[top:bottom, left:right].any() for left, top, right, bottom in corners], bool
    )
    return Proposals(np.hstack([near, far - near]), proposals.scores).take(lit)
