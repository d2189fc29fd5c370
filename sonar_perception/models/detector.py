"""Class-agnostic proposals in a whole frame."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.models.box_coding import Proposals, in_whole_pixels
from sonar_perception.models.card import DetectorCard
from sonar_perception.models.detector_boxes import (
    LOWEST_SCORE,
    MAX_PROPOSALS,
    Candidates,
    decode_cells,
    nms_with_voting,
)
from sonar_perception.models.detector_design import DetectorDesign
from sonar_perception.models.detector_levels import levelling_table
from sonar_perception.models.onnx.runtime import SESSION_ERRORS, Runtime
from sonar_perception.records import Floats, Grey

__all__ = ["DETAILS", "LOWEST_SCORE", "Detector", "network_inputs", "shrink", "shrunk_copies"]

DETAILS = (0.25, 8)
MAX_COLUMNS = 4096
ALIGNMENT = 32  # The network halves a frame five times.
# A few echoes in a dark frame must not be enlarged as if they were the whole fan.
MIN_FAN_HEIGHT = 0.6  # As a share of the frame's.


class NetworkInput(NamedTuple):
    frames: Floats  # One view: scaled, levelled, perhaps mirrored, and padded.
    pixel: NDArray[Any]  # The width and height of its pixels, in the frame's.
    lit: tuple[int, ...]  # The x, y, width and height of the part of the frame that it shows.
    mirrored: bool


def shrink(image: Grey, scale: float) -> Grey:
    return next(shrunk_copies(image, [scale]))


def shrunk_copies(image: Grey, scales: Iterable[float]) -> Iterator[Grey]:
    """Resize without aliasing. Halving does most of the work, and the copies share it."""
    halvings = [image]
    for scale in scales:
        size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
        level = 0
        while (source := halvings[level]).shape[1] >= 1.9 * size[0] and min(source.shape) > 1:
            level += 1
            if level == len(halvings):
                half = (source.shape[1] // 2, source.shape[0] // 2)
                halvings.append(np.asarray(cv2.resize(source, half), np.uint8))
        yield np.asarray(cv2.resize(source, size), np.uint8)


def network_inputs(
    image: Grey, card: DetectorDesign, detail: float = 1.0
) -> Iterator[NetworkInput]:
    """Each of the card's views of the rectangle around the fan. A black frame has none."""
    x, y, width, height = rectangle = tuple(cv2.boundingRect(image))
    if not width:
        return
    lit, fan_height = image[y : y + height, x : x + width], max(height, MIN_FAN_HEIGHT * len(image))
    scale, table = card.rows / fan_height, None
    if card.max_aspect:
        scale *= min(1, card.max_aspect * fan_height / width) ** 0.5
    scales = (min(scale * detail * view.zoom, MAX_COLUMNS / width) for view in card.views)
    for view, small in zip(card.views, shrunk_copies(lit, scales), strict=True):
        padded = np.zeros([-(-side // ALIGNMENT) * ALIGNMENT for side in small.shape], np.uint8)
        padded[: len(small), : small.shape[1]] = small[:, ::-1] if view.mirrored else small
        if card.levelled:
            table = levelling_table(small) if table is None else table
            cv2.LUT(padded, table, padded)
        pixel = np.divide(lit.shape, small.shape)[::-1]
        yield NetworkInput(padded[None, None].astype(np.float32), pixel, rectangle, view.mirrored)


class Detector:
    def __init__(self, card: DetectorCard, graph: bytes, runtime: Runtime) -> None:
        self.card, self.graph, self.runtime = card, graph, runtime

    @cached_property
    def _session(self) -> InferenceSession:
        with blamed_on("the detector's graph does not load"):
            return self.runtime.load(self.graph, ["cells"], self.card.int8_ranges)

    def prepare(self) -> None:
        self.propose(np.ones((self.card.rows, ALIGNMENT), np.uint8), 1)

    def cells(self, frames: Floats) -> Floats:
        with blamed_on("the detector's graph does not run", *SESSION_ERRORS):
            cells: Floats = self._session.run(None, {"frames": frames})[0][0]
            if cells.ndim != 3 or len(cells) != 5 or not np.isfinite(cells).all():
                raise SonarError("it must give five finite maps")
        return cells

    def propose(
        self, image: Grey, threshold: float, detail: float = 1.0, limit: int = MAX_PROPOSALS
    ) -> tuple[NDArray[Any], Floats]:
        """Whole-pixel boxes inside the lit part of the frame, and their scores, best first.

        Past `limit` boxes, only those that may reach the card's threshold are looked at.
        """
        # Step by step for all views, since a network's run drives all else out of the cache.
        inputs = list(network_inputs(image, self.card, detail))
        cells = [self.cells(view.frames) for view in inputs]
        views = list(map(self._candidates, inputs, cells))
        if not views:
            return np.zeros((0, 4), int), np.zeros(0, np.float32)
        raw, reported = zip(*self.card.calibration, strict=True)
        least, past_limit = np.interp((threshold, self.card.threshold), reported, raw)
        boxes, scores = nms_with_voting(views, least, limit, past_limit)
        scores = np.interp(scores, raw, reported).astype(np.float32)
        boxes, scores = in_whole_pixels(Proposals(boxes, scores), image)
        return boxes.astype(int), scores

    def _candidates(self, view: NetworkInput, cells: Floats) -> Candidates:
        boxes, scores = decode_cells(cells, self.card, view.pixel)
        if view.mirrored:
            boxes[:, 0] = view.lit[2] - boxes[:, 0] - boxes[:, 2]
        boxes[:, :2] += view.lit[:2]
        return Candidates(boxes, scores, self.card.resolved_side * float(view.pixel[1]))
