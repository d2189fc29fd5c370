"""Searching a very wide fan in sectors, each turned upright and levelled on its own."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonar_perception.models.box_coding import Proposals, in_whole_pixels, nms_with_box_voting
from sonar_perception.models.detector import Detector
from sonar_perception.models.detector_boxes import MAX_PROPOSALS
from sonar_perception.records import Floats, Grey
from sonar_perception.sonar.fan import Fan
from sonar_perception.sonar.turning import rotation, turned_part, turned_sides

# Only scanning sonars see wider than this. They are slow, so the extra passes delay nothing.
WIDE_FOV = math.radians(150)
SECTOR_FOV = math.radians(30)
MARGIN = 0.12  # Of the range: what a sector's picture shows past its sides and behind the apex.
OVERLAP = 0.03  # Radians past its sides, up to which a sector reports what it finds.
ZOOM = 1.45  # Objects are small against the range of such a sonar.


def detector_for(detector: Detector, fan: Fan | None) -> Detector:
    """The detector for an upright view that shows this fan."""
    return SectorDetector(detector, fan) if fan and fan.fov > WIDE_FOV else detector


class SectorDetector(Detector):
    def __init__(self, upright: Detector, fan: Fan) -> None:
        super().__init__(upright.card, upright.graph, upright.runtime)
        self._upright, self._fan = upright, fan

    def propose(
        self, image: Grey, threshold: float, detail: float = 1.0, limit: int = MAX_PROPOSALS
    ) -> tuple[NDArray[Any], Floats]:
        fan = self._fan
        count = math.ceil(fan.fov / SECTOR_FOV - 0.1)
        half = fan.fov / count / 2
        radius = fan.far / min(1, fan.stretch)
        size = np.ceil(radius * np.array([2 * (math.sin(half) + MARGIN), 1 + MARGIN]))
        apex = np.array([size[0] / 2, radius])  # In a sector's picture.
        all_boxes, all_scores = [], []
        for number in range(count):
            turn = rotation(fan.direction + fan.bearing_min + (2 * number + 1) * half)
            sector = turned_part(image, fan[:2] + (size / 2 - apex) @ turn, size, turn)
            boxes, scores = self._upright.propose(sector, threshold, ZOOM * detail, limit)
            centres = boxes[:, :2] + boxes[:, 2:] / 2 - apex
            angles = np.arctan2(-centres[:, 0], -centres[:, 1])
            # Oblong pixels draw a fan's sides at other angles, so the outer sectors take the rest.
            is_open = np.where(angles < 0, number == 0, number == count - 1) & (fan.fov < math.tau)
            is_own = is_open | (np.abs(angles) <= half + OVERLAP)
            sides = turned_sides(boxes[:, 2:], turn.T)
            all_boxes.append(np.hstack([fan[:2] + centres @ turn - sides / 2, sides])[is_own])
            all_scores.append(scores[is_own])
        found = nms_with_box_voting(Proposals(np.vstack(all_boxes), np.concatenate(all_scores)))
        boxes, scores = in_whole_pixels(found, image).take(slice(MAX_PROPOSALS))
        return boxes.astype(int), scores
