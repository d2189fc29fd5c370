"""What the pipeline reports for one region."""

from dataclasses import dataclass

from sonar_perception.records import Box, Floats
from sonar_perception.sonar.positions import Position


@dataclass(frozen=True, eq=False)
class Detection:
    box: Box
    label: str  # A class of the model, or "unknown".
    score: float  # The probability of the likeliest class, times `objectness`.
    features: Floats
    probabilities: Floats  # One for each of the model's labels.
    objectness: float = 1.0  # The detector's confidence; 1 for a region that was given.
    track_id: int | None = None
    position: Position | None = None  # None where the frame has no geometry.
