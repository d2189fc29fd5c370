"""Detections as standard messages. The node publishes these, and result bags hold the same."""

from collections.abc import Iterable, Sequence

import numpy as np

from sonar_perception.messages import wire
from sonar_perception.messages.boxes import detection_message, hypothesis_message
from sonar_perception.messages.frames import image_message
from sonar_perception.messages.wire import Message, new
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.pipeline import Pipeline
from sonar_perception.records import UNKNOWN, Floats, Prediction
from sonar_perception.settings.topics import CLASSES_TOPIC, DETECTIONS_TOPIC, FEATURES_TOPIC

CLASSES_PER_BOX = 3


def ranked_classes(detection: Detection, labels: Sequence[str]) -> list[Prediction]:
    """The detection's own label comes first, also where that is "unknown"."""
    scores = [
        probability * detection.objectness for probability in detection.probabilities.tolist()
    ]
    ranked = sorted(map(Prediction, labels, scores), key=lambda prediction: -prediction.score)
    if detection.label == UNKNOWN:
        return [Prediction(UNKNOWN, detection.score), *ranked]
    return sorted(ranked, key=lambda prediction: prediction.label != detection.label)


def feature_rows(detections: Sequence[Detection], pipeline: Pipeline) -> Floats:
    rows = np.array([detection.features for detection in detections], np.float32)
    return rows.reshape(len(detections), pipeline.model.encoder.width_of(pipeline.tap))


def result_messages(
    header: Message, detections: Sequence[Detection], pipeline: Pipeline
) -> Iterable[tuple[str, Message]]:
    """Each output's topic and message. They are made one by one, so features leave first."""
    yield FEATURES_TOPIC, image_message(feature_rows(detections, pipeline), header)
    labels = pipeline.model.labels
    ranked = [ranked_classes(detection, labels) for detection in detections]
    strongest = max(ranked, key=lambda classes: classes[0].score, default=[])
    yield CLASSES_TOPIC, new(wire.CLASSIFICATION, header, list(map(hypothesis_message, strongest)))
    boxes = [
        detection_message(
            header, found.box, classes[:CLASSES_PER_BOX], found.position, found.track_id
        )
        for found, classes in zip(detections, ranked, strict=True)
    ]
    yield DETECTIONS_TOPIC, new(wire.DETECTIONS, header, boxes)
