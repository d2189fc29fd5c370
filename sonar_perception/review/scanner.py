"""Going through the recordings in the background, to fill the index that the search uses.

It holds the base detector's best proposals at any score, since a taught model learns to overlook
the very objects that have no name yet. A person's boxes and the taught model's join them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from sonar_perception.boxes import pairwise_iou
from sonar_perception.errors import SonarError
from sonar_perception.models.embeddings import from_int8, normalise
from sonar_perception.models.model import Model
from sonar_perception.models.scans import Scan, scan_frame
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.tracker import Tracker
from sonar_perception.records import Box, Floats
from sonar_perception.review.editing import Sighting
from sonar_perception.review.entries import Snapshot
from sonar_perception.review.recordings import Library, Place
from sonar_perception.review.similar import Index, descriptors, embed_both_ways
from sonar_perception.sonar.frame import Frame

PART_IOU = 0.15  # Weak proposals often box half of an object, which is no second object.
SAME_BOX_IOU = 0.5


@dataclass(slots=True)
class Indexed:
    """What a row of the index stands for."""

    sighting: Sighting
    track: int
    is_label: bool = False


def as_sequence(frame: Frame) -> Frame:
    """Pictures in a folder have no clock, yet often show one object again and again."""
    return frame._replace(timed=True)


class Scanner:
    def __init__(self, library: Library, base: Model) -> None:
        self._library, self._base = library, base
        self.index = Index()
        self.indexed: list[Indexed] = []
        self._rows: dict[Place, list[Indexed]] = {}
        self._labels: set[Sighting] = set()
        self._tracks = count()
        self._metric = all(one.first.geometry for one in library.recordings.values())
        self._labels_at = 0
        self._unindexed: Iterator[bool] = iter(())
        self._pass = self._scan_everything()

    @property
    def scanned(self) -> int:
        return len(self._rows)

    def step(self, snapshot: Snapshot) -> bool:
        """Index one more frame and one more label. False when there is neither."""
        if self._labels_at != snapshot.revision:
            self._labels_at, self._unindexed = snapshot.revision, self._index_labels(snapshot)
        return next(self._unindexed, False) | next(self._pass, False)

    def describe(self, sighting: Sighting) -> Floats:
        """The descriptors of any box, and of its mirror image."""
        frame = self._library.frame(sighting.place)
        view = frame.upright()
        box = Box(*view.from_frame([sighting.box])[0])
        embeddings = embed_both_ways(self._base, view.image, box)
        return descriptors(embeddings, self._sides(frame, [sighting.box] * len(embeddings)))

    def tracks_at(self, sighting: Sighting, min_iou: float = PART_IOU) -> list[int]:
        """The tracks of the proposals that are this object, or a part of it, or hold it."""
        rows = list(self._rows.get(sighting.place, ()))
        overlaps = pairwise_iou(sighting.box, [row.sighting.box for row in rows])[0]
        return [row.track for row, iou in zip(rows, overlaps, strict=True) if iou >= min_iou]

    def add_detections(
        self, place: Place, frame: Frame, detections: Sequence[Detection], tracks: dict[int, int]
    ) -> None:
        """Index those that have no row yet. `tracks` maps one pass's track ids to the index's."""
        if place not in self._rows:
            self._scan(place)
        for detection in detections:
            sighting = Sighting(*place, detection.box)
            known = self.tracks_at(sighting, SAME_BOX_IOU)
            track = known[0] if known else next(self._tracks)
            track = tracks.setdefault(detection.track_id or 0, track)
            if not known:
                self._rows[place].append(row := Indexed(sighting, track))
                self._add([row], frame, normalise(detection.features[None]))

    def _add(self, rows: Sequence[Indexed], frame: Frame, embeddings: Floats) -> None:
        self.indexed += rows  # First, since a search may run meanwhile.
        boxes = [row.sighting.box for row in rows]
        self.index.add(descriptors(embeddings, self._sides(frame, boxes)))

    def _sides(self, frame: Frame, boxes: list[Box]) -> Floats:
        """In metres where every recording has a range, and otherwise as shares of the range."""
        if self._metric and frame.geometry:
            unit = frame.geometry.metres_per_pixel
        else:
            unit = 1 / (frame.fan.far if frame.fan else len(frame.image))
        return np.asarray(np.reshape(boxes, (-1, 4))[:, 2:].clip(1) * unit, np.float32)

    def _scan_everything(self) -> Iterator[bool]:
        tracker = Tracker()
        tracks: dict[int, int] = {}  # From the tracker's ids to the index's.
        for place in self._library.places():
            if not place.number:
                tracker.forget()
            if scanned := self._scan(place):
                frame, scan = scanned
                no_evidence = np.zeros((len(scan.boxes), 0), np.float32)
                embeddings = from_int8(scan.embeddings)
                followed = tracker.follow(as_sequence(frame), scan.boxes, embeddings, no_evidence)
                for row, track in zip(self._rows[place], followed, strict=False):
                    row.track = tracks.setdefault(track.id, row.track)
            yield True

    def _scan(self, place: Place) -> tuple[Frame, Scan] | None:
        try:
            frame = self._library.read(place)
            scan = scan_frame(self._base, frame)
        except SonarError:  # The page gives the reason when this frame is looked at.
            self._rows.setdefault(place, [])
            return None
        if place not in self._rows:
            boxes = [Box(*box) for box in np.round(scan.boxes.astype(float), 1).tolist()]
            rows = [Indexed(Sighting(*place, box), next(self._tracks)) for box in boxes]
            self._add(rows, frame, from_int8(scan.embeddings))
            self._rows[place] = rows
        return frame, scan

    def _index_labels(self, snapshot: Snapshot) -> Iterator[bool]:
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
