"""One alert for each object: from its contact, or from its track where there is no pose."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.tracker import LOST_TRACK_SECONDS
from sonar_perception.sonar.frame import Frame
from sonar_perception.sonar.positions import AXES
from sonar_perception.stamps import SECOND
from sonar_perception.survey.contact import Contact, Matrix, Vector, as_matrix, as_vector, elect
from sonar_perception.survey.passes import clarity, support
from sonar_perception.survey.site import MIN_SIGHTINGS

MEMORY = 2 * LOST_TRACK_SECONDS * SECOND  # Of a track after its last sighting.


class Alert(NamedTuple):
    id: str  # The contact's, or "track-" and the track's.
    label: str
    score: float
    stamp: int
    frame_id: str  # The world frame for a contact, and the sonar's for a track.
    position: Vector | None  # None where the frames have no scale.
    covariance: Matrix | None
    size: Vector


def contact_alert(contact: Contact, stamp: int, world: str) -> Alert:
    return Alert(
        id=str(contact.id),
        label=contact.label,
        score=contact.score,
        stamp=stamp,
        frame_id=world,
        position=contact.position,
        covariance=contact.covariance,
        size=(contact.length, contact.width, contact.width),
    )


def is_wanted(label: str, names: frozenset[str]) -> bool:
    return not names or label.casefold() in names


@dataclass
class _Tally:
    last_seen: int
    last_counted: int = 0
    sightings: int = 0
    support: float = 0.0
    votes: dict[str, float] = field(default_factory=dict)
    alerted: bool = False  # By the track itself.
    has_contact: bool = False


class TrackAlerts:
    """Also remembers which tracks have had their alert, for when the pose comes and goes."""

    def __init__(self) -> None:
        self._tallies: dict[int, _Tally] = {}

    def keep_alive(self, frame: Frame, detections: Sequence[Detection]) -> None:
        stamp = frame.stamp
        self._tallies = {
            k: t for k, t in self._tallies.items() if abs(stamp - t.last_seen) < MEMORY
        }
        for detection in detections:
            if detection.track_id is not None:
                self._tallies.setdefault(detection.track_id, _Tally(stamp)).last_seen = stamp

    def hand_over(self, track_id: int) -> bool:
        """The track now has a contact. Returns whether it has raised that alert already."""
        if not (tally := self._tallies.get(track_id)):
            return False
        alerted, tally.alerted, tally.has_contact = tally.alerted, False, True
        return alerted

    def count(
        self, frame: Frame, detections: Sequence[Detection], threshold: float, names: frozenset[str]
    ) -> list[Alert]:
        """For a frame with no pose, after `keep_alive`."""
        alerts = []
        for detection in detections:
            tally = self._tallies.get(detection.track_id or 0)
            if not tally or tally.alerted or tally.has_contact:
                continue
            tally.sightings += 1
            tally.support += support(
                clarity(detection, threshold), abs(frame.stamp - tally.last_counted)
            )
            tally.last_counted = frame.stamp
            tally.votes[detection.label] = tally.votes.get(detection.label, 0) + detection.score
            if tally.support >= MIN_SIGHTINGS and is_wanted(label := elect(tally.votes), names):
                tally.alerted = True
                score = (tally.votes.get(label) or max(tally.votes.values())) / tally.sightings
                alerts.append(_track_alert(frame, detection, label, score))
        return alerts


def _track_alert(frame: Frame, detection: Detection, label: str, score: float) -> Alert:
    about = f"track-{detection.track_id}", label, score, frame.stamp, frame.frame_id
    if not (place := detection.position) or not frame.geometry:
        return Alert(*about, None, None, (0.0, 0.0, 0.0))
    sides = place.length, place.width, min(place.length, place.width)
    size = as_vector(abs(AXES[frame.geometry.axes]) @ sides)
    return Alert(*about, (place.x, place.y, place.z), as_matrix(place.covariance), size)
