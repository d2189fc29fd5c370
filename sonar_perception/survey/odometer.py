"""The distance that the sonar has run, and the jumps in its position."""

import math

from sonar_perception.stamps import SECOND
from sonar_perception.survey.navigation import Placement
from sonar_perception.survey.passes import Progress

STEP = 0.5  # Metres. Smaller steps would add up the noise of a vehicle that hovers.
MAX_COASTING = 5.0  # Seconds for which the last velocity tells where the sonar should be.


class Odometer:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self._last: tuple[int, list[float], int] | None = None  # Stamp, position and jumps.
        self._counted_from = self._velocity = [0.0, 0.0, 0.0]

    def restart(self) -> None:
        """The next pose does not follow from the last."""
        self._last, self._velocity = None, [0.0, 0.0, 0.0]

    def advance(self, stamp: int, placement: Placement) -> float:
        """Returns the length of the jump since the last pose, or 0."""
        position, last = placement.pose[:3, 3].tolist(), self._last
        self._last = stamp, position, placement.jumps
        if not last:
            self._counted_from = position
            return 0.0
        elapsed = (stamp - last[0]) / SECOND
        step = [new - old for new, old in zip(position, last[1], strict=True)]
        if placement.jumps != last[2] and 0 <= elapsed <= MAX_COASTING:
            jump = [part - v * elapsed for part, v in zip(step, self._velocity, strict=True)]
            x, y, z = (old + new for old, new in zip(self.progress.jumped, jump, strict=True))
            self.progress = Progress(self.progress.distance_run, (x, y, z))
            self._counted_from = position
            return math.hypot(*jump)
        if elapsed > 0:
            self._velocity = [part / elapsed for part in step]
        if (run := math.dist(position, self._counted_from)) >= STEP:
            self.progress = Progress(self.progress.distance_run + run, self.progress.jumped)
            self._counted_from = position
        return 0.0
