"""Does the detector find classes that it never saw? Trains one without two of them."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np

from benchmarks.shared import frames_of
from sonar_perception.boxes import pairwise_iou
from sonar_perception.models.card import DetectorCard, Provenance
from sonar_perception.models.detector import LOWEST_SCORE, Detector
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.reports.tables import Table
from sonar_perception.training.detector import NEW_DESIGN, fit_detector
from sonar_perception.training.recipes import RECIPES

LEFT_OUT, EPOCHS, BOXES = ("hook", "propeller"), 24, 10
VALIDATION_SCENES = ("3", "5", "16", "21", "24", "26", "28", "29", "36")


def tables() -> Iterator[Table]:
    frames = [
        frame
        for frame in frames_of("train")
        if frame.scene not in VALIDATION_SCENES
        and not any(label in LEFT_OUT for _, label in frame.boxes)
    ]
    card = DetectorCard(**msgspec.structs.asdict(NEW_DESIGN), provenance=Provenance(data=""))
    graph, _ = fit_detector(frames, replace(RECIPES["detector"], epochs=EPOCHS))
    detector, hits = Detector(card, graph, Runtime()), {}
    for frame in frames_of("test"):
        proposals = detector.propose(frame.image, LOWEST_SCORE)[0][:BOXES]
        for box, label in frame.boxes:
            hits.setdefault(label, []).append((pairwise_iou(box, proposals) >= 0.5).any())
    rows = [[label, len(hits[label]), round(float(np.mean(hits[label])), 3)] for label in LEFT_OUT]
    yield Table(
        "",
        f"Recall at {BOXES} boxes a frame, on the 18 test scenes",
        ["class", "objects", "recall"],
        rows,
    )
