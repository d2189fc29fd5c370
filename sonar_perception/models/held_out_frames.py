"""What a taught model finds, misses and invents on frames that it was not taught from."""

from collections.abc import Iterable
from dataclasses import dataclass

from sonar_perception.models.box_coding import Proposals
from sonar_perception.models.lessons import Scene
from sonar_perception.models.refiner_selection import MATCHED_NOTHING, Steps, match


@dataclass(frozen=True)
class Counts:
    found: int
    missed: int
    false: int

    @classmethod
    def of(cls, frames: Iterable[tuple[Scene, Proposals]]) -> "Counts":
        found = objects = false = 0
        for scene, reported in frames:
            matches = match(scene, reported)
            found += int((matches >= 0).sum())
            false += int((matches == MATCHED_NOTHING).sum())
            objects += len(scene.objects)
        return cls(found, objects - found, false)

    def __str__(self) -> str:
        return f"found {self.found}, missed {self.missed}, false {self.false}"


@dataclass(frozen=True)
class HeldOut(Counts):
    """Each complete frame is scored by a model that was taught without it and its neighbours."""

    frames: int
    named: int  # Found, and given the right name.
    before: Counts  # Of the detector alone.
    steps: Steps

    def describe(self) -> str:
        names = ("new scores", "new boxes", "more proposals")
        kept = ", ".join(name for name, used in zip(names, self.steps, strict=False) if used)
        return "\n".join(
            (
                f"On {self.frames} held-out frames: {self}. {self.named} were rightly named.",
                f"Before teaching: {self.before}.",
                f"Teaching adds: {kept}."
                if kept
                else "The detector is left as it was, since no change to it helps there.",
            )
        )
