"""Frames, detections and navigation worked out by hand, with no model and no simulator."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sonar_perception.evaluation.simulated_survey import transform_message
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.tracker import Tracker
from sonar_perception.records import Box
from sonar_perception.settings import SurveySettings
from sonar_perception.sonar.frame import FanGeometry, Frame
from sonar_perception.sonar.positions import locate
from sonar_perception.survey.surveyor import Surveyor

GEOMETRY = FanGeometry(400, 500, 0.02, 0.5, 10, math.radians(24), "rep103", -0.9, 0.9)
IMAGE = np.full((500, 800), 60, np.uint8)
T0 = 1000


class Thing(NamedTuple):
    x: float
    y: float
    z: float = 0.0
    label: str = "tire"
    size: float = 0.5
    objectness: float = 0.9


def ns(seconds):
    return round((T0 + seconds) * 1e9)


def matrix(x=0, y=0, z=0, yaw=0, pitch=0, roll=0):
    """Angles are in degrees, as REP 103 has them."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("ZYX", [yaw, pitch, roll], degrees=True).as_matrix()
    pose[:3, 3] = x, y, z
    return pose


def values(pose):
    return (*pose[:3, 3].tolist(), *Rotation.from_matrix(pose[:3, :3]).as_quat().tolist())


def tf(seconds, pose, parent="map", child="sonar"):
    return transform_message(ns(seconds), parent, child, values(pose))


def frame_at(seconds, frame_id="sonar", axes="rep103", **fields):
    return Frame(IMAGE, ns(seconds), frame_id, replace(GEOMETRY, axes=axes), **fields)


def box_of(thing, pose):
    """None where it is out of view."""
    forward, left, up = (np.array(thing[:3]) - pose[:3, 3]) @ pose[:3, :3]
    distance, bearing = math.hypot(forward, left, up), math.atan2(left, forward)
    if not (1 < distance < 9.5 and abs(bearing) < 0.8 and abs(up) < 0.22 * distance):
        return None
    x, y = 400 - 50 * distance * math.sin(bearing), 500 - 50 * distance * math.cos(bearing)
    side = 50 * thing.size
    return Box(x - side / 2, y - side / 2, side, side)


def follow(tracker, frame, boxes, evidence=None):
    """Every box looks the same, so only its place can tell it from the others."""
    features = np.ones((len(boxes), 4), np.float32)
    evidence = features if evidence is None else np.array(evidence, np.float32)
    return tracker.follow(frame, np.array(boxes).reshape(-1, 4), features, evidence)


def lane(start, end, speed=1.0, rate=10, **attitude):
    """Poses from one point to another."""
    count = round(math.dist(start, end) / speed * rate)
    yaw = math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))
    return [matrix(*point, yaw=yaw, **attitude) for point in np.linspace(start, end, count)]


class Dive:
    """Feeds a surveyor at 10 Hz, as the node does."""

    def __init__(self, store=None, **settings):
        self.surveyor, self.tracker = Surveyor(SurveySettings(**settings), store), Tracker()
        self.seconds, self.alerts = 0.0, []
        self.random = np.random.default_rng(0)

    def report(self, seconds, pose, parent="map"):
        self.surveyor.navigation.receive("/tf", tf(seconds, pose, parent))

    def look(self, pose, things, noise=0.0, clock=0.0):
        frame = self.surveyor.with_motion(frame_at(self.seconds + clock))
        seen = [(thing, box) for thing in things if (box := box_of(thing, pose))]
        boxes = [
            Box(*(box[:2] + self.random.normal(0, 50 * noise, 2)), *box[2:]) for _, box in seen
        ]
        empty = np.zeros(0, np.float32)
        detections = [
            Detection(
                box,
                thing.label,
                0.9,
                empty,
                empty,
                thing.objectness,
                track.id,
                locate(box, GEOMETRY),
            )
            for (thing, _), box, track in zip(
                seen, boxes, follow(self.tracker, frame, boxes), strict=True
            )
        ]
        self.alerts += self.surveyor.add(frame, detections)
        self.seconds += 0.1

    def fly(self, poses, things, error=(0, 0, 0), **looking):
        """`things` may be a function of the time. `error` is added to the reported position."""
        for pose in poses:
            self.report(self.seconds, matrix(*error) @ pose)
            self.look(pose, things(self.seconds) if callable(things) else things, **looking)
        return self

    def pause(self, seconds=20):
        self.seconds += seconds
        return self

    def contacts(self):
        self.alerts += self.surveyor.flush()
        return self.surveyor.contacts()
