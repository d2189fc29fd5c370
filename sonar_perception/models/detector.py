"""Class-agnostic proposals in a whole frame."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from sonar_perception.boxes import intersections
from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.models.card import DetectorCard
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.records import Floats, Grey

DETAILS = (0.25, 8)
FAN_ROWS = 160  # Every fan is scaled to this height, so that resolution does not matter.
MAX_COLUMNS = 4096
STRIDE, ALIGNMENT = 4, 32
LOWEST_SCORE = 0.02
MAX_CANDIDATES, MAX_PROPOSALS = 400, 100
SAME_OBJECT, AGREEING, CONTAINED = 0.3, 0.5, 0.8
VIEWS = ((1.1, False), (0.8, True))  # Each one's zoom, and whether it is mirrored.


def shrink(image: Grey, scale: float) -> Grey:
    """Resize without aliasing. Halving is OpenCV's quick case, so it does most of the work."""
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    while image.shape[1] >= 1.9 * size[0] and min(image.shape) > 1:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = np.asarray(cv2.resize(image, half, interpolation=cv2.INTER_LINEAR), np.uint8)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def network_input(
    lit: Grey, scale: float, *, mirrored: bool = False
) -> tuple[Floats, NDArray[Any]]:
    """The picture scaled and padded, and the size of its pixels in the picture's."""
    small = shrink(lit, min(scale, MAX_COLUMNS / lit.shape[1]))
    padded = np.zeros(
        (1, 1, *(-(-side // ALIGNMENT) * ALIGNMENT for side in small.shape)), np.float32
    )
    padded[0, 0, : len(small), : small.shape[1]] = small[:, ::-1] if mirrored else small
    return padded, np.divide(lit.shape, small.shape)[::-1]


def lit_part(image: Grey) -> tuple[Grey, tuple[int, int], float]:
    """The rectangle around the fan, its corner, and the scale that gives the fan FAN_ROWS."""
    x, y, width, height = cv2.boundingRect(image)
    # A few echoes in a dark frame must not be enlarged as if they were the whole fan.
    rows = max(height, 0.6 * len(image))
    return image[y : y + height, x : x + width], (x, y), FAN_ROWS / rows


def decode_cells(cells: Floats, pixel: NDArray[Any]) -> tuple[NDArray[Any], Floats]:
    """The box and score of every cell that sees something."""
    logits = cells[0].ravel()
    chosen = np.flatnonzero(logits >= np.log(LOWEST_SCORE))
    chosen = chosen[np.argsort(-logits[chosen])[:MAX_CANDIDATES]]
    rows, columns = np.divmod(chosen, cells.shape[2])
    reach = np.exp(cells[1:, rows, columns].T.clip(-2, 7))
    centres = (np.stack([columns, rows], axis=1) + 0.5) * STRIDE
    boxes = np.hstack([(centres - reach[:, :2]) * pixel, (reach[:, :2] + reach[:, 2:]) * pixel])
    return boxes, 1 / (1 + np.exp(-logits[chosen]))


def vote(
    views: Sequence[tuple[NDArray[Any], Floats]], threshold: float
) -> tuple[NDArray[Any], Floats]:
    """One box for each object, best first, from the cells that agree on it.

    Its score is the mean over the views. Clutter seldom looks like an object in all of them.
    """
    boxes, scores = map(np.concatenate, zip(*views, strict=True))
    in_view = (
        np.repeat(np.eye(len(views), dtype=np.float32), [len(s) for _, s in views], axis=1) * scores
    )
    areas, free = boxes[:, 2] * boxes[:, 3], scores.copy()
    found: list[tuple[float, NDArray[Any]]] = []
    while len(found) < MAX_PROPOSALS and free.max(initial=0) > threshold:
        best = free.argmax()
        shared = intersections(boxes[best], boxes)[0]
        overlap = shared / (areas + areas[best] - shared)
        free[(overlap >= SAME_OBJECT) | (shared >= CONTAINED * areas)] = 0
        if (score := float((in_view * (overlap > AGREEING)).max(axis=1).mean())) >= threshold:
            votes = (overlap > AGREEING) * scores**2
            found.append((score, votes @ boxes / votes.sum()))
    found.sort(key=lambda entry: -entry[0])
    return np.reshape([box for _, box in found], (-1, 4)), np.array(
        [s for s, _ in found], np.float32
    )


class Detector:
    def __init__(self, card: DetectorCard, graph: bytes, runtime: Runtime) -> None:
        self.card, self.graph, self.runtime = card, graph, runtime

    @cached_property
    def _session(self) -> InferenceSession:
        with blamed_on("the detector's graph does not load", Exception):
            return self.runtime.load(self.graph, ["cells"], self.card.int8_ranges)

    def prepare(self) -> None:
        self.propose(np.ones((FAN_ROWS, ALIGNMENT), np.uint8), 1)

    def cells(self, frames: Floats) -> Floats:
        with blamed_on("the detector's graph does not run", Exception):
            cells: Floats = self._session.run(None, {"frames": frames})[0][0]
            if cells.ndim != 3 or len(cells) != 5 or not np.isfinite(cells).all():
                raise SonarError("it must give five finite maps")
        return cells

    def propose(
        self, image: Grey, threshold: float, detail: float = 1.0
    ) -> tuple[NDArray[Any], Floats]:
        """Whole-pixel boxes inside the lit part of the frame, and their scores, best first."""
        lit, corner, scale = lit_part(image)
        if not lit.size:
            return np.zeros((0, 4), int), np.zeros(0, np.float32)
        views = []
        for zoom, mirrored in VIEWS:
            frames, pixel = network_input(lit, scale * detail * zoom, mirrored=mirrored)
            boxes, scores = decode_cells(self.cells(frames), pixel)
            if mirrored:
                boxes[:, 0] = lit.shape[1] - boxes[:, 0] - boxes[:, 2]
            views.append((boxes, scores))
        boxes, scores = vote(views, threshold)
        limits = image.shape[::-1]
        near = np.rint(boxes[:, :2] + corner).clip(0, limits).astype(int)
        far = np.rint(boxes[:, :2] + boxes[:, 2:] + corner).clip(0, limits).astype(int)
        boxes = np.hstack([near, far - near])
        in_fan = [image[y : y + h, x : x + w].any() for x, y, w, h in boxes.tolist()]
        return boxes[in_fan], scores[in_fan]
