"""Contacts and alerts as `vision_msgs`."""

import math
import struct
from collections.abc import Iterable

import numpy as np

from sonar_perception.messages import wire
from sonar_perception.messages.wire import Message, new
from sonar_perception.survey.alerts import Alert, contact_alert
from sonar_perception.survey.contact import Contact

DETECTION_3D = "vision_msgs/msg/Detection3D"
ENCAPSULATION = 4  # Bytes before a CDR stream, which its alignment does not count.


def alert_message(alert: Alert) -> Message:
    """With no position, the point is NaN and the orientation is all zero, which is no valid one."""
    point = new("geometry_msgs/msg/Point", *(alert.position or [math.nan] * 3))
    facing = new("geometry_msgs/msg/Quaternion", 0.0, 0.0, 0.0, 1.0 if alert.position else 0.0)
    pose, covariance = new("geometry_msgs/msg/Pose", point, facing), np.zeros((6, 6))
    if alert.covariance:
        covariance[:3, :3] = alert.covariance
        covariance[3:, 3:] = np.eye(3) * np.pi**2 / 3  # It may be turned any way.
    result = new(
        "vision_msgs/msg/ObjectHypothesisWithPose",
        new("vision_msgs/msg/ObjectHypothesis", alert.label, alert.score),
        new("geometry_msgs/msg/PoseWithCovariance", pose, covariance.ravel()),
    )
    box = new("vision_msgs/msg/BoundingBox3D", pose, new("geometry_msgs/msg/Vector3", *alert.size))
    return new(DETECTION_3D, wire.new_header(alert.stamp, alert.frame_id), [result], box, alert.id)


class ContactList:
    """Serialises a `Detection3DArray`, and of its elements only those that have changed."""

    def __init__(self) -> None:
        self._elements: dict[tuple[int, int], tuple[Contact, bytes]] = {}

    def serialise(self, contacts: Iterable[Contact], stamp: int, world: str) -> bytes:
        empty = wire.serialise(new(wire.DETECTIONS_3D, wire.new_header(stamp, world), []))
        parts, length, elements = [], len(empty), {}
        for contact in contacts:
            # CDR aligns a float64 to 8 bytes, so an element's bytes depend on where it begins.
            key = contact.id, (length - ENCAPSULATION) % 8
            kept = self._elements.get(key)
            if not kept or kept[0] is not contact:
                kept = contact, _element(contact, world, key[1])
            elements[key] = kept
            parts.append(kept[1])
            length += len(kept[1])
        # Both forms are kept, since a change in one element's length shifts all that follow.
        self._elements = elements | {
            key: kept
            for key, kept in self._elements.items()
            if elements.get((key[0], 4 - key[1]), (None,))[0] is kept[0]
        }
        return b"".join([empty[:-4], struct.pack("=I", len(parts)), *parts])


def _element(contact: Contact, world: str, alignment: int) -> bytes:
    """Its bytes as an element that begins `alignment` past a multiple of 8, padded to 4."""
    message = alert_message(contact_alert(contact, contact.last_seen, world))
    header = wire.new_header(0, "" if alignment else "1234")  # 20 or 24 bytes, with the count.
    array = wire.serialise(new(wire.DETECTIONS_3D, header, [message]))
    element = array[ENCAPSULATION + 24 - alignment :]
    return element + bytes(-len(element) % 4)
