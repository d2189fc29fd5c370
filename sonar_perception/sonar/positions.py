"""Where a box lies, in metres."""

import math
from typing import NamedTuple

import numpy as np

from sonar_perception.records import Box
from sonar_perception.sonar.fan import FanGeometry, Table

# Rows are the header frame's x, y and z, in terms of forward, left and up.
AXES = {
    "rep103": np.eye(3),
    "marine": np.array([[0.0, 0, 1], [0, -1, 0], [1, 0, 0]]),
    "optical": np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]]),
    "frd": np.diag([1.0, -1, -1]),
}
AXES_BY_SUFFIX = {"_optical": "optical", "_optical_frame": "optical", "_frd": "frd"}


def axes_named_by(frame_id: str) -> str:
    """REP 103 marks a frame that departs from its axes by a suffix."""
    named = (axes for suffix, axes in AXES_BY_SUFFIX.items() if frame_id.endswith(suffix))
    return next(named, "rep103")


class Position(NamedTuple):
    """A box's centre in the header's frame, and the box as the sonar sees it."""

    x: float
    y: float
    z: float
    covariance: Table  # 3x3, in square metres.
    range: float = math.nan  # Metres from the sonar.
    bearing: float = math.nan  # Radians, positive to port, whatever the axes.
    width: float = math.nan  # The box's side from port to starboard, in metres.
    length: float = math.nan  # Its side from near to far.


def locate(box: Box, geometry: FanGeometry) -> Position:
    """The box's centre, placed in the sonar's horizontal plane.

    The target is taken to be anywhere in the box and at any elevation within the beam, which a
    sonar of this kind cannot measure. An even spread over a width has a variance of width**2 / 12.
    """
    forward, left = geometry.forward_and_left(box.x + box.width / 2, box.y + box.height / 2)
    distance = math.hypot(forward, left)
    width, length = box.width * geometry.metres_per_pixel, box.height * geometry.metres_per_pixel
    if geometry.fan.quarter_turns % 2:
        width, length = length, width
    width *= geometry.stretch
    spreads = (length, width, 2 * distance * math.sin(geometry.vertical_fov / 2))
    axes = AXES[geometry.axes]
    x, y, z = (axes @ (forward, left, 0)).tolist()
    covariance = (axes * np.square(spreads) / 12) @ axes.T
    return Position(x, y, z, covariance, distance, math.atan2(left, forward), width, length)
