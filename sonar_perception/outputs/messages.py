"""Detections as standard messages. The node publishes these, and result bags hold the same."""

from collections.abc import Iterable, Sequence

import numpy as np

from sonar_perception.frames import wire
from sonar_perception.frames.messages import image_message
from sonar_perception.frames.positions import Position
from sonar_perception.frames.wire import Message, new
from sonar_perception.perception.detection import Detection
from sonar_perception.perception.pipeline import Pipeline
from sonar_perception.records import UNKNOWN, Box, Floats, LabelledBox, Prediction
from sonar_perception.settings import CLASSES_TOPIC, DETECTIONS_TOPIC, FEATURES_TOPIC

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


def pose(position: Position | None) -> Message:
    """With no position, every field is zero: that orientation is no valid one."""
    point = new("geometry_msgs/msg/Point", *(position[:3] if position else (0.0, 0.0, 0.0)))
    facing = new("geometry_msgs/msg/Quaternion", 0.0, 0.0, 0.0, 1.0 if position else 0.0)
    return new("geometry_msgs/msg/Pose", point, facing)


def _hypothesis(prediction: Prediction) -> Message:
    return new("vision_msgs/msg/ObjectHypothesis", *prediction)


def _box_message(
    header: Message,
    box: Box,
    classes: Iterable[Prediction],
    position: Position | None = None,
    track_id: int | None = None,
) -> Message:
    covariance = np.zeros((6, 6))
    if position:
        covariance[:3, :3] = position.covariance
        # A sonar picture does not tell how an object is turned: an even spread over a circle.
        covariance[3:, 3:] = np.eye(3) * np.pi**2 / 3
    place = new("geometry_msgs/msg/PoseWithCovariance", pose(position), covariance.ravel())
    results = [
        new("vision_msgs/msg/ObjectHypothesisWithPose", _hypothesis(c), place) for c in classes
    ]
    middle = new("vision_msgs/msg/Point2D", box.x + box.width / 2, box.y + box.height / 2)
    centre = new("vision_msgs/msg/Pose2D", middle, 0.0)
    bounds = new("vision_msgs/msg/BoundingBox2D", centre, float(box.width), float(box.height))
    name = "" if track_id is None else str(track_id)
    return new("vision_msgs/msg/Detection2D", header, results, bounds, name)


def boxes_message(header: Message, boxes: Iterable[LabelledBox]) -> Message:
    listed = [_box_message(header, b, [Prediction(label, 1.0)] * bool(label)) for b, label in boxes]
    return new(wire.DETECTIONS, header, listed)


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
    yield CLASSES_TOPIC, new(wire.CLASSIFICATION, header, list(map(_hypothesis, strongest)))
    boxes = [
        _box_message(header, found.box, classes[:CLASSES_PER_BOX], found.position, found.track_id)
        for found, classes in zip(detections, ranked, strict=True)
    ]
    yield DETECTIONS_TOPIC, new(wire.DETECTIONS, header, boxes)
