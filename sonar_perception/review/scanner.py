"""Going through the recordings in the background, to fill the index that the search uses.

It holds the base detector's best proposals at any score, since a taught model learns to overlook
the very objects that have no name yet. A person's boxes and the taught model's join them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from sonar_perception.boxes import pairwise_iou
from sonar_perception.errors import SonarError
from sonar_perception.models.catalogue import default_detector
from sonar_perception.models.model import Model
from sonar_perception.models.refiner import detector_proposals
from sonar_perception.models.sectors import detector_for
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.tracker import Tracker
from sonar_perception.records import Box, Floats
from sonar_perception.review.editing import Sighting
from sonar_perception.review.entries import Snapshot
from sonar_perception.review.recordings import Library, Place
from sonar_perception.review.similar import Index, descriptors, symmetric_embeddings
from sonar_perception.sonar.frame import Frame

PROPOSALS = 8  # In each frame, or as many as reach the threshold.
PART_IOU = 0.15  # Weak proposals often box half of an object, which is no second object.
SAME_BOX_IOU = 0.5


@dataclass(slots=True)
class Indexed:
    """What a row of the index stands for."""

    sighting: Sighting
    track: int
    is_label: bool = False


class Scan(NamedTuple):
    frame: Frame
    boxes: list[Box]
    embeddings: Floats


def as_sequence(frame: Frame) -> Frame:
    """Pictures in a folder have no clock, yet often show one object again and again."""
    return frame._replace(timed=True)


class Scanner:
    def __init__(self, library: Library, base: Model) -> None:
        self._library, self._base = library, base
        self._detector = base.detector or default_detector(base.encoder.runtime)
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
        """The descriptor of any box, as one row."""
        frame, boxes = self._library.frame(sighting.place), [sighting.box]
        return descriptors(self._embed(frame, boxes), self._sides(frame, boxes))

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
            self._scan(place, frame)
        for detection in detections:
            sighting = Sighting(*place, detection.box)
            known = self.tracks_at(sighting, SAME_BOX_IOU)
            track = known[0] if known else next(self._tracks)
            track = tracks.setdefault(detection.track_id or 0, track)
            if not known:
                self._rows[place].append(row := Indexed(sighting, track))
                self._add([row], frame, self._embed(frame, [detection.box]))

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

    def _embed(self, frame: Frame, boxes: Sequence[Box]) -> Floats:
        return symmetric_embeddings(self._base, list(map(frame.upright().crop, boxes)))

    def _scan_everything(self) -> Iterator[bool]:
        tracker = Tracker()
        tracks: dict[int, int] = {}  # From the tracker's ids to the index's.
        for place in self._library.places():
            if not place.number:
                tracker.forget()
            if scan := self._scan(place):
                boxes, no_evidence = np.reshape(scan.boxes, (-1, 4)), scan.embeddings[:, :0]
                frame = as_sequence(scan.frame)
                followed = tracker.follow(frame, boxes, scan.embeddings, no_evidence)
                for row, track in zip(self._rows[place], followed, strict=False):
                    row.track = tracks.setdefault(track.id, row.track)
            yield True

    def _scan(self, place: Place, frame: Frame | None = None) -> Scan | None:
        try:
            frame = frame or self._library.read(place)
            view = frame.upright()
            detector = detector_for(self._detector, view.fan)
            found, _ = detector_proposals(detector, view.image, 1, PROPOSALS)
            boxes = [Box(*box) for box in np.round(view.to_frame(found), 1).tolist()]
            embeddings = self._embed(frame, boxes)
        except SonarError:  # The page gives the reason when this frame is looked at.
            self._rows.setdefault(place, [])
            return None
        if place not in self._rows:
            rows = [Indexed(Sighting(*place, box), next(self._tracks)) for box in boxes]
            self._add(rows, frame, embeddings)
            self._rows[place] = rows
        return Scan(frame, boxes, embeddings)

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
                    described = self.describe(sighting)
                except SonarError:
                    continue
                self.indexed.append(Indexed(sighting, next(self._tracks), is_label=True))
                self.index.add(described)
                yield True
