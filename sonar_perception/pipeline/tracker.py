"""Stable ids across frames, and class evidence pooled along each track."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonar_perception.records import Floats
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND

MAX_MISSES = 5
MAX_SILENCE = 3 * SECOND
RANGE_TOLERANCE = 0.02  # A new sound speed moves the range a little; a new setting moves it more.
MAX_STEP = 1.0  # From the predicted place, in box sizes.
MAX_GROWTH = 2.0
MIN_LIKENESS = 0.5  # The cosine between features, under which a box is another object.
MEMORY = 0.85  # The weight of a track's past against one new frame.


@dataclass
class Track:
    id: int
    centre: NDArray[Any]
    size: float
    look: Floats
    evidence: Floats
    weight: float = 1.0
    misses: int = 0
    velocity: NDArray[Any] = field(default_factory=lambda: np.zeros(2))  # Pixels a frame.

    def update(self, centre: NDArray[Any], size: float, look: Floats, evidence: Floats) -> None:
        step = (centre - self.centre) / self.misses
        self.velocity = step if self.weight == 1 else (self.velocity + step) / 2
        self.centre, self.size, self.look, self.misses = centre, size, look, 0
        self.weight = MEMORY * self.weight + 1
        self.evidence = self.evidence + (evidence - self.evidence) / np.float32(self.weight)


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = count(1)
        self._last: Frame | None = None

    def forget(self) -> None:
        """End every track. Ids are never used again."""
        self._tracks = []

    def forget_classes(self, count: int) -> None:
        """Keep the ids, and pool evidence afresh for a model with this many classes."""
        for track in self._tracks:
            track.evidence, track.weight = np.zeros(count, np.float32), 0

    def follow(
        self, frame: Frame, boxes: NDArray[Any], features: Floats, evidence: Floats
    ) -> list[Track]:
        """The track of each box, updated with this frame."""
        if self._last and not _continues(self._last, frame):
            self.forget()
        self._last = frame
        for track in self._tracks:
            track.misses += 1
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        sizes = np.sqrt(boxes[:, 2] * boxes[:, 3]).tolist()
        looks = features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-9)
        matches = self._match(centres, sizes, looks)
        for row, state in enumerate(zip(centres, sizes, looks, evidence, strict=True)):
            if row in matches:
                matches[row].update(*state)
            else:
                matches[row] = Track(next(self._ids), *state)
                self._tracks.append(matches[row])
        self._tracks = [track for track in self._tracks if track.misses <= MAX_MISSES]
        return [matches[row] for row in range(len(boxes))]

    def _match(self, centres: NDArray[Any], sizes: list[float], looks: Floats) -> dict[int, Track]:
        """Pair boxes and tracks, the closest and most alike first."""
        if not self._tracks or not sizes:
            return {}
        expected = np.array([t.centre + t.velocity * t.misses for t in self._tracks])
        old_sizes = np.array([track.size for track in self._tracks])
        steps = np.linalg.norm(centres[:, None] - expected, axis=2) / old_sizes
        growth = np.abs(np.log(np.divide.outer(sizes, old_sizes)))
        likeness = looks @ np.array([track.look for track in self._tracks]).T
        allowed = (steps < MAX_STEP) & (growth < np.log(MAX_GROWTH)) & (likeness > MIN_LIKENESS)
        pairs = np.argwhere(allowed)[np.argsort((steps + growth - likeness)[allowed])]
        matches: dict[int, Track] = {}
        taken = set()
        for row, column in pairs.tolist():
            if row not in matches and column not in taken:
                matches[row] = self._tracks[column]
                taken.add(column)
        return matches


def _continues(last: Frame, frame: Frame) -> bool:
    if not 0 <= frame.stamp - last.stamp <= MAX_SILENCE or frame.frame_id != last.frame_id:
        return False
    if last.geometry and frame.geometry:
        before, now = last.geometry, frame.geometry
        change = abs(now.range_max - before.range_max) + abs(now.range_min - before.range_min)
        if change > RANGE_TOLERANCE * before.range_max:
            return False
    return frame.image.shape == last.image.shape
