"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.stamps import SECOND

NOMINAL_PERIOD = SECOND // 10  # Between frames that have no time of their own.
LAST_SECOND = 1 << 31  # Of a ROS stamp.


def stamp_from(seconds: float) -> int:
    """A file's time as a stamp, to the microsecond."""
    if not 0 <= seconds < LAST_SECOND:
        raise SonarError("the frame's time is outside what a ROS stamp holds")
    return round(seconds * 10**6) * 1000


class Source(ABC):
    """A recording. It is never written to, and is read in any order and from any thread."""

    kind: str
    count: int  # Frames, readable or not. They are numbered from 0.

    def __init__(self, path: Path) -> None:
        self.path = path
        self.losses: list[str] = []

    @abstractmethod
    def raw_frame(self, number: int) -> RawFrame:
        """One frame as the sonar gave it. Raises `SonarError` if it cannot be read."""

    @abstractmethod
    def stamp(self, number: int) -> int:
        """A frame's stamp, without its pixels. Raises `SonarError` if it cannot be read."""

    def raw_frames(self) -> Iterator[RawFrame | SonarError]:
        """Each frame in order, or in its place the reason why it cannot be read."""
        for number in range(self.count):
            try:
                yield self.raw_frame(number)
            except SonarError as error:
                yield error

    def note_loss(self, what: str) -> None:
        """Say, once, that part of the recording cannot be read."""
        if what not in self.losses:
            self.losses.append(what)
            log.warning(f"{self.path}: {what}")
