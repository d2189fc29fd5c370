"""A frame's proposals and embeddings, from which any taught model's answer is quickly estimated."""

from typing import NamedTuple

import numpy as np

from sonar_perception.models.box_coding import Boxes, Proposals, survivors
from sonar_perception.models.catalogue import default_detector
from sonar_perception.models.embeddings import Int8, embed_int8, from_int8
from sonar_perception.models.model import OBJECT, Model
from sonar_perception.models.refiner import context_crops, detector_proposals
from sonar_perception.records import BACKGROUND, Box, Floats
from sonar_perception.sonar.crops import cut
from sonar_perception.sonar.frame import Frame

PROPOSALS = 8


class Scan(NamedTuple):
    boxes: Boxes  # In the frame's pixels.
    objectness: Floats
    embeddings: Int8  # Of the boxes' crops.
    context: Int8  # Of the boxes with the refiner's margin.
    quarter_turns: int = 0  # From the frame to its upright view.


class Preview(NamedTuple):
    box: Box
    label: str
    score: float


def scan_frame(base: Model, frame: Frame) -> Scan:
    """The networks' work, which holds for every model that is taught from this base."""
    frame.require_fan()
    view, encoder, tap = frame.upright(), base.encoder, base.tap_named(None)
    detector = base.detector or default_detector(encoder.runtime)
    boxes, scores = detector_proposals(detector, view.image, view.zoom, PROPOSALS)
    crops = (cut(view.image, Box(*box)) for box in boxes.tolist())
    context = context_crops(view.image, boxes, encoder.card.size)
    rows = (embed_int8(encoder, pictures, len(boxes), tap) for pictures in (crops, context))
    return Scan(view.to_frame(boxes), scores, next(rows), next(rows), view.quarter_turns)


def preview(model: Model, scan: Scan) -> list[Preview]:
    """Best first, at any score. It lacks what templates propose, and names the unmoved boxes."""
    found = Proposals(scan.boxes, scan.objectness)
    if model.refiner:
        revised = model.refiner.revise(found, from_int8(scan.context))
        # Offsets are for the upright view, so the boxes of a turned fan stay where they are.
        found = found._replace(scores=revised.scores) if scan.quarter_turns else revised
    labels = [OBJECT] * len(scan.boxes)
    if model.head:
        answers = model.predict(model.head.evidence(from_int8(scan.embeddings)))[1]
        labels = [label for label, _ in answers]
    return [
        Preview(Box(*np.rint(found.boxes[row]).tolist()), labels[row], float(found.scores[row]))
        for row in survivors(found).tolist()
        if labels[row].casefold() != BACKGROUND
    ]
