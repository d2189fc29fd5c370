"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.stamps import SECOND

NOMINAL_PERIOD = SECOND // 10  # Between frames that have no time of their own.


class Source(ABC):
    """A recording. It can be read any number of times, and is never written to."""

    kind: str
    count: int  # Frames, as far as is known before reading them.

    def __init__(self, path: Path) -> None:
        self.path = path
        self.losses: list[str] = []

    @abstractmethod
    def raw_frames(self) -> Iterator[RawFrame | SonarError]:
        """Each frame in order, or in its place the reason why it cannot be read."""

    def note_loss(self, what: str) -> None:
        """Say, once, that part of the recording cannot be read."""
        if what not in self.losses:
            self.losses.append(what)
            log.warning(f"{self.path}: {what}")
