"""Where the sonar went, for how long, and what it saw there."""

import math

import numpy as np

from sonar_perception.sonar.fan import Table
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND
from sonar_perception.survey.mosaic import Mosaic
from sonar_perception.survey.navigation import Placement

MAX_POINTS = 20_000  # Past this, the paths keep every second one.
FIRST_SPACING = 0.2  # Metres.
MAX_PAUSE = 30 * SECOND  # A longer time with no frame placed is no part of the survey.
NED_TO_ENU = np.array([[0.0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]])


class Coverage:
    def __init__(self, *, mosaic: bool) -> None:
        self.mosaic = Mosaic() if mosaic else None
        self.seconds, self.started = 0.0, 0
        self._paths: list[list[list[float]]] = []
        self._points, self._spacing = 0, FIRST_SPACING
        self._last: tuple[str, int, int] | None = None  # Its sonar, stamp and jumps.

    def paths(self) -> list[Table]:
        return [np.array(path) for path in self._paths]

    def interrupt(self) -> None:
        self._last = None

    def add(self, frame: Frame, placement: Placement) -> None:
        pose, seabed, up, jumps = placement
        if up < 0:
            pose, seabed = NED_TO_ENU @ pose, seabed and -seabed
        if self.mosaic:
            self.mosaic.add(frame, pose, seabed)
        last, point = self._last, pose[:2, 3].tolist()
        if last and last[0] != frame.frame_id:  # The path is that of one sonar of several.
            return
        self._last, self.started = (frame.frame_id, frame.stamp, jumps), self.started or frame.stamp
        follows = last and 0 <= frame.stamp - last[1] <= MAX_PAUSE
        if last and follows:
            self.seconds += (frame.stamp - last[1]) / SECOND
        if not (last and follows and jumps == last[2]):
            self._paths.append([point])
        elif math.dist(point, self._paths[-1][-1]) >= self._spacing:
            self._paths[-1].append(point)
            self._points += 1
        if self._points > MAX_POINTS:
            self._paths = [path[::2] for path in self._paths]
            self._points, self._spacing = self._points // 2, 2 * self._spacing
