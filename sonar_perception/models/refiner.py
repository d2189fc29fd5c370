"""The taught second stage of detection, which scores and moves proposals.

It looks at each proposal with a margin, and predicts three things: how well the box fits
an object (quality), how much the lessons say about such a picture at all (support), and the
offsets to the object's box. Where they say nothing, the detector's own answer stands.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from sonar_perception.boxes import pairwise_iou
from sonar_perception.errors import SonarError
from sonar_perception.models.box_coding import (
    Boxes,
    Proposals,
    apply_offsets,
    in_whole_pixels,
    nms_with_box_voting,
)
from sonar_perception.models.card import RefinerCard, StageCard
from sonar_perception.models.detector import LOWEST_SCORE, Detector
from sonar_perception.models.embeddings import normalise
from sonar_perception.models.encoder import Encoder
from sonar_perception.models.kernel_ridge import Centres, checked_tensor, rbf
from sonar_perception.models.templates import SHAPE, Templates
from sonar_perception.records import Floats, Grey

# The side of the picture that is looked at, over the box's. Encoders learn from tight crops, and
# more surroundings made the refiner worse. Stored refiners depend on this value.
CONTEXT = 1.15
QUALITY, SUPPORT, OFFSETS = 0, 1, slice(2, 6)
OUTPUTS = 6
MAX_OFFSET = 0.7
TEMPLATE_OBJECTNESS = 0.2  # What a template's perfect match counts as, until it is scored.
DUPLICATE_IOU = 0.6  # A template's proposal this close to the detector's is not looked at again.


def context_crops(image: Grey, boxes: Boxes, size: int) -> Iterator[Grey]:
    """Each box with its margin, as a square of the encoder's size."""
    for x, y, width, height in boxes.tolist():
        step_x, step_y = CONTEXT * width / size, CONTEXT * height / size
        left = x + (1 - CONTEXT) * width / 2 + step_x / 2 - 0.5
        top = y + (1 - CONTEXT) * height / 2 + step_y / 2 - 0.5
        to_image = np.array([[step_x, 0, left], [0, step_y, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        yield np.asarray(cv2.warpAffine(image, to_image, (size, size), flags=flags), np.uint8)


def detector_proposals(detector: Detector, image: Grey, detail: float, count: int) -> Proposals:
    boxes, scores = detector.propose(image, LOWEST_SCORE, detail, limit=count)
    return shortlist(Proposals(boxes.astype(np.float64), scores), count, detector.card.threshold)


def shortlist(proposals: Proposals, count: int, threshold: float) -> Proposals:
    """The best `count`, or more where more than those reach the detector's threshold."""
    return proposals.take(slice(max(count, int((proposals.scores >= threshold).sum()))))


def with_matches(proposals: Proposals, matches: Proposals) -> Proposals:
    """The proposals, and after them the matches of templates that are not among them."""
    nearest = pairwise_iou(matches.boxes, proposals.boxes).max(axis=1, initial=0)
    boxes, scores = matches.take(nearest < DUPLICATE_IOU)
    scores = np.float32(TEMPLATE_OBJECTNESS) * scores.clip(0, 1) ** 2
    return Proposals(
        np.vstack([proposals.boxes, boxes]), np.concatenate([proposals.scores, scores])
    )


def _calibrated(scores: Floats, point: float, threshold: float) -> Floats:
    """Scale the odds, so that a score at the operating point comes out at the threshold."""
    factor = np.float32(threshold * (1 - point) / (point * (1 - threshold)))
    scores = scores.clip(0, 1)
    return np.asarray(factor * scores / (factor * scores + 1 - scores), np.float32)


def revised(proposals: Proposals, original: Boxes, outputs: Floats, card: StageCard) -> Proposals:
    """What a stage's outputs, predicted for the `original` boxes, make of the proposals."""
    quality, support = outputs[:, QUALITY].clip(0, 1), outputs[:, SUPPORT].clip(0, 1)
    scores = (1 - support) * proposals.scores + quality * proposals.scores**card.prior_weight
    scores = _calibrated(scores, *card.operating_point)
    moved = apply_offsets(original, outputs[:, OFFSETS].clip(-MAX_OFFSET, MAX_OFFSET))
    return Proposals(moved + (1 - support[:, None]) * (proposals.boxes - original), scores)


@dataclass(frozen=True, eq=False)
class Stage:
    """Teaching a model that is already taught adds a stage, which revises the earlier ones."""

    card: StageCard
    centres: Centres
    templates: Templates | None = None

    def outputs(self, rows: Floats) -> Floats:
        return rbf(self.centres.cosines(rows), self.card.gamma) @ self.centres.coefficients


@dataclass(frozen=True, eq=False)
class Refiner:
    card: RefinerCard
    stages: Sequence[Stage]

    def prepare(self, encoder: Encoder) -> None:
        """Build the sessions now, so that the first frame is quick."""
        rows = normalise(encoder.run([np.ones((8, 8), np.uint8)], [self.card.tap])[self.card.tap])
        for stage in self.stages:
            stage.outputs(rows)

    def detect(self, encoder: Encoder, detector: Detector, image: Grey, detail: float) -> Proposals:
        """Every candidate that survives suppression, best first, whatever its score."""
        proposals = detector_proposals(detector, image, detail, self.card.proposals)
        for stage in self.stages:
            if stage.templates:
                proposals = with_matches(proposals, stage.templates.propose(image))
        crops = context_crops(image, proposals.boxes, encoder.card.size)
        rows = normalise(encoder.run(crops, [self.card.tap])[self.card.tap])
        return in_whole_pixels(nms_with_box_voting(self.revise(proposals, rows)), image)

    def revise(self, proposals: Proposals, rows: Floats) -> Proposals:
        """New boxes and scores, row by row, from the embeddings of the proposals' context crops."""
        original = proposals.boxes
        for stage in self.stages:
            proposals = revised(proposals, original, stage.outputs(rows), stage.card)
        return proposals

    def to_bytes(self) -> bytes:
        tensors: dict[str, NDArray[Any]] = {}
        for number, stage in enumerate(self.stages):
            tensors |= stage.centres.tensors(f"{number}.")
            if stage.templates:
                tensors[f"{number}.filters"] = np.ascontiguousarray(stage.templates.filters)
        return safetensors.numpy.save(tensors)

    @classmethod
    def from_bytes(cls, card: RefinerCard, content: bytes, width: int) -> "Refiner":
        tensors, stages = safetensors.numpy.load(content), []
        for number, stage in enumerate(card.stages):
            templates = None
            if bank := stage.templates:
                if not (bank.sides and 0 < len(bank.aspects) == len(bank.biases)):
                    raise SonarError("its templates are incomplete")
                filters = checked_tensor(tensors, f"{number}.filters", (len(bank.biases), *SHAPE))
                templates = Templates(bank, filters.astype(np.float32))
            centres = Centres.from_tensors(tensors, width, OUTPUTS, f"{number}.")
            stages.append(Stage(stage, centres, templates))
        return cls(card, stages)
