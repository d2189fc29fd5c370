"""Where a box lies, in metres."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.records import Box
from sonar_perception.sonar.frame import FanGeometry

# Rows are the header frame's x, y and z, in terms of forward, left and up.
AXES = {"rep103": np.eye(3), "marine": np.array([[0.0, 0, 1], [0, -1, 0], [1, 0, 0]])}


class Position(NamedTuple):
    x: float
    y: float
    z: float
    covariance: NDArray[np.float64]  # 3x3, in square metres.


def locate(box: Box, geometry: FanGeometry) -> Position:
    """The box's centre, placed in the sonar's horizontal plane.

    The target is taken to be anywhere in the box and at any elevation within the beam, which a
    sonar of this kind cannot measure. An even spread over a width has a variance of width**2 / 12.
    """
    forward, left = geometry.forward_and_left(box.x + box.width / 2, box.y + box.height / 2)
    spreads = (
        box.height * geometry.metres_per_pixel,
        box.width * geometry.metres_per_pixel,
        2 * math.hypot(forward, left) * math.sin(geometry.vertical_fov / 2),
    )
    axes = AXES[geometry.axes]
    x, y, z = (axes @ (forward, left, 0)).tolist()
    return Position(x, y, z, (axes * np.square(spreads) / 12) @ axes.T)
