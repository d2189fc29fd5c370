"""Which frame would teach most: uncertainty sampling, kept apart from the frames already done."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from sonar_perception.review.recordings import Library, Place
from sonar_perception.review.timeline import NEAR_MISS

# The worth of a frame in which the model is sure of everything. It may be sure and wrong, or
# blind to an object, and only a frame that is chosen for its distance alone will show that.
FLOOR = 0.5
UNSCANNED = 0.5  # The uncertainty that a frame is assumed to have until it is scanned.


def uncertainty(scores: Sequence[float], threshold: float) -> float:
    """1 where a proposal lies on the threshold, and 0 where all are certain either way."""
    return max(
        (float(np.interp(s, (NEAR_MISS * threshold, threshold, 1), (0, 1, 0))) for s in scores),
        default=0.0,
    )


def most_instructive(
    library: Library, done: Collection[Place], scores: Mapping[Place, list[float]], threshold: float
) -> Place | None:
    """None once every frame is done."""
    best, best_worth = None, 0.0
    for source, recording in library.recordings.items():
        numbers = np.arange(recording.count)
        seen = np.array(sorted(place.number for place in done if place.source == source))
        doubts = np.full(recording.count, UNSCANNED)
        scanned = sorted(place.number for place in scores if place.source == source)
        if scanned:
            known = [uncertainty(scores[Place(source, number)], threshold) for number in scanned]
            doubts = np.interp(numbers, scanned, known)
        # Neighbouring frames look alike, so a frame is worth more the farther it is from any done.
        gaps = np.full(recording.count, recording.count)
        if len(seen):
            after = np.searchsorted(seen, numbers).clip(max=len(seen) - 1)
            gaps = np.minimum(abs(seen[after] - numbers), abs(seen[(after - 1).clip(0)] - numbers))
        worth = gaps * (FLOOR + doubts)
        worth[[place.number for place in library.unreadable if place.source == source]] = 0
        if worth.max() > best_worth:
            best, best_worth = Place(source, int(worth.argmax())), worth.max()
    return best
