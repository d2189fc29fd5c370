"""Going through the recordings in the background, for the timeline and for the search.

The networks run once on each frame, with the base model. After a refit, the kept scans are only
scored again.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from sonar_perception.boxes import pairwise_iou
from sonar_perception.errors import SonarError
from sonar_perception.models.embeddings import from_int8
from sonar_perception.models.scans import Scan, preview, scan_frame
from sonar_perception.pipeline.tracker import Tracker
from sonar_perception.records import Box, Floats
from sonar_perception.review.coach import Coach
from sonar_perception.review.editing import Sighting
from sonar_perception.review.entries import Snapshot
from sonar_perception.review.recordings import Library, Place
from sonar_perception.review.similar import Index, descriptors, embed_both_ways
from sonar_perception.sonar.frame import Frame

KEPT_SCANS = 2000  # Evenly spread. Each takes about 32 kB.
PART_IOU = 0.15  # Weak proposals often box half of an object, which is no second object.
FIRST_LOOK = 128  # Frames from all over the recordings, scanned before the pass in order.


@dataclass(slots=True)
class Indexed:
    """What a row of the index stands for."""

    sighting: Sighting
    track: int
    is_label: bool = False


def coarse_to_fine(places: list[Place]) -> list[Place]:
    """In bit-reversed order, so that every beginning of the list is evenly spread."""
    bits = len(places).bit_length()
    return [places[n] for n in sorted(range(len(places)), key=lambda n: f"{n:0{bits}b}"[::-1])]


class Scanner:
    def __init__(self, library: Library, coach: Coach) -> None:
        self._library, self._coach = library, coach
        self.stride = -(-library.count // KEPT_SCANS)
        self.sample = coarse_to_fine([p for p in library.places() if p.number % self.stride == 0])
        self.scores: dict[Place, list[float]] = {}  # Of a sampled frame's proposals, best first.
        self.revision = 0  # Counts the changes to `scores`.
        self.index = Index()
        self.indexed: list[Indexed] = []
        self._scans: dict[Place, Scan] = {}
        self._rows: dict[Place, list[Indexed]] = {}
        self._labels: set[Sighting] = set()
        self._tracks = count()
        self._metric = all(one.first.geometry for one in library.recordings.values())
        self._scored_by, self._labels_at = coach.fit, 0
        self._unscored: Iterator[bool] = iter(())
        self._unindexed: Iterator[bool] = iter(())
        self._pass = self._scan_everything()

    @property
    def scanned(self) -> int:
        return len(self._rows)

    def step(self, snapshot: Snapshot) -> bool:
        """Do a few milliseconds of each kind of work that is due. False when there is none."""
        if self._scored_by.generation != self._coach.fit.generation:
            self._scored_by = self._coach.fit
            self._unscored = (self._score(place) for place in self.sample if place in self._scans)
        if self._labels_at != snapshot.revision:
            self._labels_at, self._unindexed = snapshot.revision, self._index_labels(snapshot)
        due = [next(work, False) for work in (self._unscored, self._unindexed, self._pass)]
        return any(due)

    def describe(self, sighting: Sighting) -> Floats:
        """The descriptors of any box, and of its mirror image."""
        frame = self._library.frame(sighting.place)
        view = frame.upright()
        box = Box(*view.from_frame([sighting.box])[0])
        embeddings = embed_both_ways(self._coach.base, view.image, box)
        return descriptors(embeddings, self._sides(frame, [sighting.box] * len(embeddings)))

    def tracks_at(self, sighting: Sighting) -> list[int]:
        """The tracks of the proposals that are this object, or a part of it, or hold it."""
        rows = self._rows.get(sighting.place, ())
        boxes = [row.sighting.box for row in rows]
        overlaps = pairwise_iou(sighting.box, boxes)[0]
        return [row.track for row, iou in zip(rows, overlaps, strict=True) if iou >= PART_IOU]

    def _sides(self, frame: Frame, boxes: list[Box]) -> Floats:
        """In metres where every recording has a range, and otherwise as shares of the range."""
        if self._metric and frame.geometry:
            unit = frame.geometry.metres_per_pixel
        else:
            unit = 1 / (frame.fan.far if frame.fan else len(frame.image))
        return np.asarray(np.reshape(boxes, (-1, 4))[:, 2:].clip(1) * unit, np.float32)

    def _scan_everything(self) -> Iterator[bool]:
        for place in self.sample[:FIRST_LOOK]:
            self._scan(place)
            yield True
        tracker = Tracker()
        tracks: dict[int, int] = {}  # From the tracker's ids to ours.
        for place in self._library.places():
            if not place.number:
                tracker.forget()
            if scanned := self._scan(place):
                frame, scan = scanned
                # Pictures in a folder have no clock, yet often show one object after another.
                followed = tracker.follow(
                    frame._replace(timed=True),
                    scan.boxes,
                    from_int8(scan.embeddings),
                    np.zeros((len(scan.boxes), 0), np.float32),
                )
                for row, track in zip(self._rows[place], followed, strict=False):
                    row.track = tracks.setdefault(track.id, row.track)
            yield True

    def _scan(self, place: Place) -> tuple[Frame, Scan] | None:
        try:
            frame = self._library.read(place)
            scan = self._scans.get(place) or scan_frame(self._coach.base, frame)
        except SonarError:  # The page gives the reason when this frame is looked at.
            self._rows.setdefault(place, [])
            return None
        if place not in self._rows:
            boxes = [Box(*box) for box in np.round(scan.boxes.astype(float), 1).tolist()]
            self._rows[place] = [
                Indexed(Sighting(*place, box), next(self._tracks)) for box in boxes
            ]
            self.indexed += self._rows[place]
            self.index.add(descriptors(from_int8(scan.embeddings), self._sides(frame, boxes)))
            if place.number % self.stride == 0:
                self._scans[place] = scan
                self._score(place)
        return frame, scan

    def _score(self, place: Place) -> bool:
        found = preview(self._scored_by.pipeline.model, self._scans[place])
        self.scores[place] = [one.score for one in found]
        self.revision += 1
        return True

    def _index_labels(self, snapshot: Snapshot) -> Iterator[bool]:
        """A person's boxes can be found too, whether or not the detector proposed them."""
        for key, labels in snapshot.checked.items():
            if not (place := self._library.place(key)):
                continue
            for label in labels:
                sighting = Sighting(*place, label.box)
                if not label.is_object or sighting in self._labels:
                    continue
                self._labels.add(sighting)
                try:
                    described = self.describe(sighting)[:1]
                except SonarError:
                    continue
                self.indexed.append(Indexed(sighting, next(self._tracks), is_label=True))
                self.index.add(described)
                yield True
