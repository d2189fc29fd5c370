"""Heights over the seabed, by time."""

import math
from array import array
from bisect import bisect_left, bisect_right

from sonar_perception.stamps import SECOND


class Altimeter:
    def __init__(self, history: int | None) -> None:
        """`history` is in nanoseconds. Without it, all is kept."""
        self.frame = ""
        self._history, self._stamps, self._metres = history, array("q"), array("d")

    def add(self, stamp: int, metres: float, frame: str) -> None:
        if not 0 < metres < math.inf:  # The sounder has lost the bottom.
            return
        stamps = self._stamps
        if self._history and stamps and not 0 <= stamp - stamps[0] < 2 * self._history:
            old = bisect_left(stamps, stamp - self._history) or len(stamps)
            del stamps[:old], self._metres[:old]
        row = bisect_left(stamps, stamp)
        stamps.insert(row, stamp)
        self._metres.insert(row, metres)
        self.frame = frame

    def at(self, stamp: int, max_age: float) -> float | None:
        """The last before the stamp, since live a later one has not come yet."""
        row = bisect_right(self._stamps, stamp) - 1
        is_fresh = row >= 0 and stamp - self._stamps[row] <= max_age * SECOND
        return self._metres[row] if is_fresh else None
