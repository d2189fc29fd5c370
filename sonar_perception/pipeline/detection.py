"""What the pipeline reports for one region."""

from dataclasses import dataclass

from sonar_perception.records import Box, Floats
from sonar_perception.sonar.positions import Position


@dataclass(frozen=True, eq=False)
class Detection:
    """One region of a frame, with its class and its place.

    Attributes:
        box: The region, in the pixels of `Frame.image`.
        label: A class of the model, or "unknown".
        score: The probability of the likeliest class, times `objectness`.
        features: The region's embedding.
        probabilities: One for each of the model's labels.
        objectness: The detector's confidence; 1 for a region that was given.
        track_id: The same number in each frame that shows this object, or None without tracking.
        position: The box's centre as `x`, `y` and `z` in metres in the frame's `frame_id`, with
            its `covariance`. It is None where the frame has no geometry, and so are `range`,
            `bearing` and `size`.

    Example:
        >>> for found in sp.Pipeline().process(frame):
        ...     if found.position:
        ...         print(found.label, found.range, math.degrees(found.bearing), found.size)
    """

    box: Box
    label: str
    score: float
    features: Floats
    probabilities: Floats
    objectness: float = 1.0
    track_id: int | None = None
    position: Position | None = None

    @property
    def range(self) -> float | None:
        """Metres from the sonar to the box's centre."""
        return self.position.range if self.position else None

    @property
    def bearing(self) -> float | None:
        """Radians from straight ahead to the box's centre, positive to port."""
        return self.position.bearing if self.position else None

    @property
    def size(self) -> tuple[float, float] | None:
        """The box's width (port to starboard) and length (near to far) in metres."""
        return (self.position.width, self.position.length) if self.position else None
