"""The answer to "more like this": one view of each similar object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.review.editing import Sighting, label_over
from sonar_perception.review.entries import Snapshot
from sonar_perception.review.recordings import Library
from sonar_perception.review.scanner import Scanner

MATCHES = 32
MAX_MARKED = 200


class Match(NamedTuple):
    sighting: Sighting
    name: str | None  # What a person has called it already.


def more_like(
    like: Sequence[Sighting],
    unlike: Sequence[Sighting],
    scanner: Scanner,
    library: Library,
    snapshot: Snapshot,
) -> list[Match]:
    if not 0 < len(like) <= MAX_MARKED - len(unlike):
        raise SonarError(f"a search takes 1 to {MAX_MARKED} marked boxes: start a new one")
    wanted = np.vstack([scanner.describe(sighting) for sighting in like])
    unwanted = [scanner.describe(sighting) for sighting in unlike]
    matches: list[Match] = []
    shown_tracks: set[int] = set()
    shown_labels: set[str] = set()

    def is_new(sighting: Sighting) -> bool:
        """Whether an object is yet to be shown. From here on, it counts as shown."""
        tracks = scanner.tracks_at(sighting)
        label = label_over(sighting.box, snapshot.labels.get(library.key(sighting.place), ()))
        own = {label.track or label.id} if label else set()
        new = shown_tracks.isdisjoint(tracks) and shown_labels.isdisjoint(own)
        shown_tracks.update(tracks)
        shown_labels.update(own)
        return new

    for sighting in (*like, *unlike):
        is_new(sighting)
    for row in scanner.index.ranked(wanted, unwanted):
        indexed = scanner.indexed[row]
        if indexed.track in shown_tracks:
            continue
        sighting = indexed.sighting
        label = label_over(sighting.box, snapshot.labels.get(library.key(sighting.place), ()))
        is_gone = indexed.is_label and not (label and label.box == sighting.box)
        if is_gone or (label and not label.is_object) or not is_new(sighting):
            continue
        matches.append(Match(sighting, label.name if label else None))
        if len(matches) == MATCHES:
            break
    return matches
