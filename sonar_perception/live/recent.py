"""The last few frames, kept so that boxes can name one by its stamp."""

from collections import deque
from typing import NamedTuple

from sonar_perception.records import Box

MAX_BYTES, MIN_FRAMES, MAX_FRAMES = 12 << 20, 8, 512


class Arrival(NamedTuple):
    data: bytes
    msgtype: str
    stamp: int
    time: float  # On the monotonic clock.
    boxes: list[Box] | None = None


class RecentFrames:
    def __init__(self) -> None:
        self._frames: deque[Arrival] = deque()
        self._bytes = 0

    def add(self, arrival: Arrival) -> None:
        self._frames.append(arrival)
        self._bytes += len(arrival.data)
        while len(self._frames) > (MIN_FRAMES if self._bytes > MAX_BYTES else MAX_FRAMES):
            self._bytes -= len(self._frames.popleft().data)

    def find(self, stamp: int) -> Arrival | None:
        """The newest frame with this stamp. Stamp 0 names the newest of all."""
        return next((f for f in reversed(self._frames) if stamp in (0, f.stamp)), None)
