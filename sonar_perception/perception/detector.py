"""Class-agnostic proposals in a whole frame."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from sonar_perception.boxes import intersections, overlaps
from sonar_perception.errors import blamed_on
from sonar_perception.perception.card import DetectorCard
from sonar_perception.perception.runtime import Runtime
from sonar_perception.records import Floats, Grey

DETAILS = (0.25, 8)
FAN_ROWS = 160  # Every fan is scaled to this height, so that resolution does not matter.
MAX_COLUMNS = 4096
STRIDE, ALIGNMENT = 4, 32
LOWEST_SCORE = 0.02
MAX_CANDIDATES, MAX_PROPOSALS = 400, 100
SAME_OBJECT, VOTING_OVERLAP, CONTAINED = 0.3, 0.55, 0.8


def shrink(image: Grey, scale: float) -> Grey:
    """Resize without aliasing. Halving is OpenCV's quick case, so it does most of the work."""
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    while image.shape[1] >= 1.9 * size[0] and min(image.shape) > 1:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = np.asarray(cv2.resize(image, half, interpolation=cv2.INTER_LINEAR), np.uint8)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def fan_rows(image: Grey, lit_rows: int) -> float:
    """A few echoes in a dark frame must not be enlarged as if they were the whole fan."""
    return max(lit_rows, 0.6 * len(image))


def network_input(image: Grey, detail: float) -> tuple[Floats, NDArray[Any], NDArray[Any]] | None:
    """The lit part of a frame, scaled and padded; its corner; and its pixels' size in the frame."""
    x, y, width, height = cv2.boundingRect(image)
    if not width:
        return None
    scale = min(FAN_ROWS * detail / fan_rows(image, height), MAX_COLUMNS / width)
    small = shrink(image[y : y + height, x : x + width], scale)
    padded = np.zeros(
        (1, 1, *(-(-side // ALIGNMENT) * ALIGNMENT for side in small.shape)), np.float32
    )
    padded[0, 0, : len(small), : small.shape[1]] = small
    return padded, np.array([x, y]), np.array([width, height]) / small.shape[::-1]


def decode_cells(cells: Floats, threshold: float) -> tuple[NDArray[Any], Floats]:
    """Boxes and scores, best first. The cells that agree on an object vote on its box."""
    scores = 1 / (1 + np.exp(-cells[0].clip(-30, 30).ravel()))
    floor = max(LOWEST_SCORE, threshold / 2)
    candidates = np.flatnonzero(scores >= floor)
    candidates = candidates[np.argsort(-scores[candidates])[:MAX_CANDIDATES]]
    scores = scores[candidates]
    rows, columns = np.divmod(candidates, cells.shape[2])
    reach = np.exp(cells[1:, rows, columns].T.clip(-2, 7))
    centres = (np.stack([columns, rows], axis=1) + 0.5) * STRIDE
    boxes = np.hstack([centres - reach[:, :2], reach[:, :2] + reach[:, 2:]])
    areas = boxes[:, 2] * boxes[:, 3]
    free = np.ones(len(boxes), bool)
    kept: list[np.intp] = []
    voted = []
    while free.any() and len(kept) < MAX_PROPOSALS and scores[best := free.argmax()] >= threshold:
        overlap = overlaps(boxes[best], boxes)[0]
        votes = (overlap > VOTING_OVERLAP) * scores**2
        voted.append(votes @ boxes / votes.sum())
        kept.append(best)
        free &= overlap < SAME_OBJECT
        free &= intersections(boxes[best], boxes)[0] < CONTAINED * areas
    return np.array(voted).reshape(-1, 4), scores[kept]


class Detector:
    def __init__(self, card: DetectorCard, graph: bytes, runtime: Runtime) -> None:
        self.card, self.graph, self.runtime = card, graph, runtime

    @cached_property
    def _session(self) -> InferenceSession:
        with blamed_on("the detector's graph does not load"):
            return self.runtime.load(self.graph, ["cells"], self.card.int8_ranges)

    def prepare(self) -> None:
        self.propose(np.ones((FAN_ROWS, ALIGNMENT), np.uint8), 1)

    def cells(self, frames: Floats) -> Floats:
        with blamed_on("the detector's graph does not run"):
            cells: Floats = self._session.run(None, {"frames": frames})[0][0]
        return cells

    def propose(
        self, image: Grey, threshold: float, detail: float = 1.0
    ) -> tuple[NDArray[Any], Floats]:
        """Whole-pixel boxes inside the lit part of the frame, and their scores, best first."""
        if (prepared := network_input(image, detail)) is None:
            return np.zeros((0, 4), int), np.zeros(0, np.float32)
        frames, corner, pixel = prepared
        boxes, scores = decode_cells(self.cells(frames), threshold)
        limits = image.shape[::-1]
        near = np.rint(corner + boxes[:, :2] * pixel).clip(0, limits).astype(int)
        far = np.rint(corner + (boxes[:, :2] + boxes[:, 2:]) * pixel).clip(0, limits).astype(int)
        boxes = np.hstack([near, far - near])
        lit = [image[y : y + h, x : x + w].any() for x, y, w, h in boxes.tolist()]
        return boxes[lit], scores[lit]
