"""Stable ids across frames, and class evidence pooled along each track.

A place in the sonar's plane is one complex number, forward + left * 1j in metres, so that its
modulus is the range and its angle the bearing.
"""

import cmath
import math
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonar_perception.pipeline.assignment import optimal_pairs
from sonar_perception.records import Floats
from sonar_perception.sonar.fan import Fan, FanGeometry, Table
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND

LOST_TRACK_SECONDS = 3.0  # A track that is not seen for longer ends.
UNTIMED_LOST_TRACK_SECONDS = 0.6  # Five missed frames, at the rate that invented stamps have.
MAX_SONARS = 16  # Values of `frame_id` whose tracks are kept side by side.
RANGE_TOLERANCE = 0.02  # A new sound speed moves the range a little; a new setting moves it more.
NOMINAL_RANGE = 5.0  # Metres, for a picture that has no scale.

# The gate around a track's predicted place is its box's size, plus what unforeseen motion adds.
UNFORESEEN_SPEED = 1.0  # m/s
UNFORESEEN_TURN_RATE = 1.3  # rad/s, where no pose gives the turn.
UNFORESEEN_SECONDS = 0.4  # The gate stops growing then, or it would take in the neighbours.
MAX_UNFORESEEN_TURN = 0.25  # Radians.
MAX_SIZE_RATIO = 2.0
MIN_COSINE_SIMILARITY = 0.5  # Between embeddings, under which a box is another object.
LOST_COST = 0.7  # Added for a track that the last frame missed, so that the others choose first.
MAX_COST = 4.0  # Above that of any pair inside the gates.

VELOCITY_SMOOTHING_SECONDS = 0.3
EVIDENCE_DECAY = 0.85  # The weight of a track's past against one new frame.


@dataclass
class Track:
    id: int
    place: complex  # Where it was last seen, carried along with the sonar's motion since.
    size: float  # Metres.
    embedding: Floats  # A unit vector.
    evidence: Floats
    first_seen: int
    last_seen: int
    evidence_weight: float = 1.0
    range_rate: float = 0.0  # m/s, apart from the sonar's known motion.
    bearing_rate: float = 0.0  # rad/s, likewise.

    def predict(self, stamp: int) -> complex:
        elapsed = (stamp - self.last_seen) / SECOND
        # A velocity is trusted for little longer than it was observed.
        elapsed = min(elapsed, 4 * (self.last_seen - self.first_seen) / SECOND)
        distance, bearing = cmath.polar(self.place)
        return cmath.rect(
            max(distance + self.range_rate * elapsed, 1e-6), bearing + self.bearing_rate * elapsed
        )

    def move(self, stamp: int, place: complex) -> None:
        if elapsed := (stamp - self.last_seen) / SECOND:
            age = (stamp - self.first_seen) / SECOND
            gain = min(elapsed / min(age, VELOCITY_SMOOTHING_SECONDS), 1)
            turned = cmath.phase(place * self.place.conjugate())
            self.range_rate += gain * ((abs(place) - abs(self.place)) / elapsed - self.range_rate)
            self.bearing_rate += gain * (turned / elapsed - self.bearing_rate)
        self.place, self.last_seen = place, stamp

    def pool(self, evidence: Floats, decay: float, weight: float) -> None:
        self.evidence_weight = decay * self.evidence_weight + weight
        if self.evidence_weight == weight:
            self.evidence = evidence
        else:
            step = (evidence - self.evidence) / np.float32(self.evidence_weight / weight)
            self.evidence = self.evidence + step


@dataclass
class _Sonar:
    """The tracks of one `frame_id`."""

    last: Frame
    tracks: list[Track] = field(default_factory=list)


class Tracker:
    """Tracking by detection: predict, gate, assign optimally, update."""

    def __init__(self) -> None:
        self._sonars: dict[str, _Sonar] = {}
        self._ids = count(1)

    def forget(self) -> None:
        """End every track. Ids are never used again."""
        self._sonars = {}

    def forget_classes(self, count: int) -> None:
        """Keep the ids, and pool evidence afresh for a model with this many classes."""
        for sonar in self._sonars.values():
            for track in sonar.tracks:
                track.evidence, track.evidence_weight = np.zeros(count, np.float32), 0

    def follow(
        self,
        frame: Frame,
        boxes: NDArray[Any],
        features: Floats,
        evidence: Floats,
        weights: Floats | None = None,
    ) -> list[Track]:
        """The track of each box, updated with this frame. `frame.pose` gives the ego-motion.

        `weights`, above 0 and up to 1, are each box's say in its track's evidence.
        """
        tracks, motion_known = self._tracks_carried_to(frame)
        if not len(boxes):
            return []
        places, sizes = _in_metres(frame, boxes)
        embeddings = features / np.sqrt(np.einsum("ij,ij->i", features, features) + 1e-18)[:, None]
        pairs = {}
        if tracks:
            costs = _costs(tracks, frame.stamp, places, sizes, embeddings, motion_known)
            pairs = optimal_pairs(costs, MAX_COST)
        # Pictures with no clock may be unrelated, so each is named by its own evidence.
        decay = EVIDENCE_DECAY if frame.timed else 0.0
        followed = []
        for row, (place, size) in enumerate(zip(places.tolist(), sizes.tolist(), strict=True)):
            weight = 1.0 if weights is None else float(weights[row])
            if row in pairs:
                track = tracks[pairs[row]]
                track.move(frame.stamp, place)
                track.pool(evidence[row], decay, weight)
                track.size, track.embedding = size, embeddings[row]
            else:
                seen = frame.stamp, frame.stamp
                track = Track(next(self._ids), place, size, embeddings[row], evidence[row], *seen)
                track.evidence_weight = weight
                tracks.append(track)
            followed.append(track)
        return followed

    def _tracks_carried_to(self, frame: Frame) -> tuple[list[Track], bool]:
        """The live tracks as this frame would see them, and whether its motion is known."""
        before = self._sonars.pop(frame.frame_id, None)
        sonar = self._sonars[frame.frame_id] = _Sonar(frame)
        if len(self._sonars) > MAX_SONARS:
            del self._sonars[next(iter(self._sonars))]
        if not before or not _continues(before.last, frame):
            return sonar.tracks, False
        lifetime = LOST_TRACK_SECONDS if frame.timed else UNTIMED_LOST_TRACK_SECONDS
        sonar.tracks = [t for t in before.tracks if frame.stamp - t.last_seen <= lifetime * SECOND]
        if frame.pose is None or before.last.pose is None or not frame.geometry:
            return sonar.tracks, False
        _compensate_ego_motion(sonar.tracks, before.last.pose, frame.pose)
        return sonar.tracks, True


def _continues(last: Frame, frame: Frame) -> bool:
    if frame.stamp < last.stamp or frame.image.shape != last.image.shape:
        return False
    before, now = last.geometry, frame.geometry
    if not (before and now):
        return before is now
    change = abs(now.range_max - before.range_max) + abs(now.range_min - before.range_min)
    return change <= RANGE_TOLERANCE * before.range_max


def _in_metres(frame: Frame, boxes: NDArray[Any]) -> tuple[NDArray[np.complex128], Table]:
    """The place and the size of each box."""
    geometry = frame.geometry
    if not geometry:
        height, width = frame.image.shape
        fan = frame.fan or Fan(width / 2, height, 0, height, -math.pi / 2, math.pi / 2)
        geometry = FanGeometry.of(fan, NOMINAL_RANGE / fan.far)
    x, y, widths, heights = np.asarray(boxes, np.float64).T
    forward, left = geometry.forward_and_left(x + widths / 2, y + heights / 2)
    return forward + 1j * left, np.sqrt(widths * heights) * geometry.metres_per_pixel


def _compensate_ego_motion(tracks: list[Track], before: Table, now: Table) -> None:
    """Move each track to where a still object would be, seen from the new pose."""
    if not tracks:
        return
    motion = (
        now[:3, :3].T @ np.column_stack([before[:3, :2], before[:3, 3] - now[:3, 3]])
    ).tolist()
    for track in tracks:
        place = track.place
        forward, left, up = (a * place.real + b * place.imag + shift for a, b, shift in motion)
        track.place = cmath.rect(math.hypot(forward, left, up), math.atan2(left, forward))


def _costs(
    tracks: list[Track],
    stamp: int,
    places: NDArray[np.complex128],
    sizes: Table,
    embeddings: Floats,
    motion_known: bool,
) -> Table:
    """One row for each box and one column for each track; infinite outside the gates."""
    gates = []
    for track in tracks:
        predicted = track.predict(stamp)
        elapsed = min((stamp - track.last_seen) / SECOND, UNFORESEEN_SECONDS)
        along = track.size + UNFORESEEN_SPEED * elapsed + abs(predicted - track.place) / 2
        turn = 0 if motion_known else min(UNFORESEEN_TURN_RATE * elapsed, MAX_UNFORESEEN_TURN)
        gates.append((*cmath.polar(predicted), along, along / abs(predicted) + turn, track.size))
    ranges, bearings, range_gates, bearing_gates, track_sizes = np.array(gates).T
    turned = (np.angle(places)[:, None] - bearings + math.pi) % math.tau - math.pi
    distance = np.hypot((np.abs(places)[:, None] - ranges) / range_gates, turned / bearing_gates)
    size_change = np.abs(np.log(sizes[:, None] / track_sizes))
    similarity = embeddings @ np.array([track.embedding for track in tracks]).T
    alike = (size_change < math.log(MAX_SIZE_RATIO)) & (similarity > MIN_COSINE_SIMILARITY)
    if motion_known:  # An object changes its looks as the view turns, but not its place.
        alike |= distance < 0.5
    newest = max(track.last_seen for track in tracks)
    lost = np.array([LOST_COST * (track.last_seen < newest) for track in tracks])
    costs = np.minimum(distance + size_change + 1 - similarity + lost, 0.99 * MAX_COST)
    return np.where(alike & (distance < 1), costs, np.inf)
