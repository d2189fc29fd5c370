"""Boxes as `vision_msgs` detections, and back."""

from collections.abc import Iterable

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.messages import wire
from sonar_perception.messages.wire import Message, new
from sonar_perception.records import Box, LabelledBox, Prediction
from sonar_perception.sonar.positions import Position


def pose(position: Position | None) -> Message:
    """With no position, the point is NaN and the orientation is zero, which is no valid one."""
    point = new("geometry_msgs/msg/Point", *(position[:3] if position else (np.nan,) * 3))
    facing = new("geometry_msgs/msg/Quaternion", 0.0, 0.0, 0.0, 1.0 if position else 0.0)
    return new("geometry_msgs/msg/Pose", point, facing)


def hypothesis_message(prediction: Prediction) -> Message:
    return new("vision_msgs/msg/ObjectHypothesis", *prediction)


def detection_message(
    header: Message,
    box: Box,
    classes: Iterable[Prediction],
    position: Position | None = None,
    track_id: int | None = None,
) -> Message:
    # A filter that forgets to test for NaN must still not take a missing position as certain.
    covariance = np.diag(np.full(6, np.inf))
    if position:
        covariance[:3, :3] = position.covariance
        # A sonar picture does not tell how an object is turned: an even spread over a circle.
        covariance[3:, 3:] = np.eye(3) * np.pi**2 / 3
    place = new("geometry_msgs/msg/PoseWithCovariance", pose(position), covariance.ravel())
    results = [
        new("vision_msgs/msg/ObjectHypothesisWithPose", hypothesis_message(c), place)
        for c in classes
    ]
    middle = new("vision_msgs/msg/Point2D", box.x + box.width / 2, box.y + box.height / 2)
    centre = new("vision_msgs/msg/Pose2D", middle, 0.0)
    bounds = new("vision_msgs/msg/BoundingBox2D", centre, float(box.width), float(box.height))
    name = "" if track_id is None else str(track_id)
    return new("vision_msgs/msg/Detection2D", header, results, bounds, name)


def boxes_message(header: Message, boxes: Iterable[LabelledBox]) -> Message:
    listed = [
        detection_message(header, b, [Prediction(label, 1.0)] * bool(label)) for b, label in boxes
    ]
    return new(wire.DETECTIONS, header, listed)


def message_boxes(message: Message) -> list[LabelledBox]:
    """The boxes of a `Detection2DArray`, each with its best label, or none."""
    boxes = []
    for detection in message.detections:
        if not hasattr(detection.bbox.center, "position"):  # vision_msgs before version 4
            raise SonarError("the boxes are in the layout of vision_msgs 3 or older")
        centre, width, height = (
            detection.bbox.center.position,
            detection.bbox.size_x,
            detection.bbox.size_y,
        )
        best = max(detection.results, key=lambda result: result.hypothesis.score, default=None)
        box = Box(centre.x - width / 2, centre.y - height / 2, width, height)
        boxes.append(LabelledBox(box, best.hypothesis.class_id if best else ""))
    return boxes
