"""A frame's best proposals with their embeddings, for finding objects that look alike."""

from typing import NamedTuple

from sonar_perception.models.box_coding import Boxes
from sonar_perception.models.catalogue import default_detector
from sonar_perception.models.embeddings import Int8, embed_int8
from sonar_perception.models.model import Model
from sonar_perception.models.refiner import detector_proposals
from sonar_perception.records import Box
from sonar_perception.sonar.crops import cut
from sonar_perception.sonar.frame import Frame

PROPOSALS = 8  # Or more, where more reach the detector's threshold.


class Scan(NamedTuple):
    boxes: Boxes  # In the frame's pixels, best first.
    embeddings: Int8


def scan_frame(base: Model, frame: Frame) -> Scan:
    frame.require_fan()
    view, encoder = frame.upright(), base.encoder
    detector = base.detector or default_detector(encoder.runtime)
    boxes = detector_proposals(detector, view.image, view.zoom, PROPOSALS).boxes
    crops = (cut(view.image, Box(*box)) for box in boxes.tolist())
    return Scan(view.to_frame(boxes), embed_int8(encoder, crops, len(boxes), base.tap_named(None)))
