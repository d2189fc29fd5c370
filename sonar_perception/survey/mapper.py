"""Frames whose pose is known, to contacts: tracks become passes, and passes join sites."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from sonar_perception.log import log
from sonar_perception.pipeline.detection import Detection
from sonar_perception.pipeline.tracker import LOST_TRACK_SECONDS
from sonar_perception.records import Box
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND
from sonar_perception.survey.contact import View
from sonar_perception.survey.contact_map import ContactMap
from sonar_perception.survey.error_model import ErrorModel
from sonar_perception.survey.navigation import Placement
from sonar_perception.survey.odometer import Odometer
from sonar_perception.survey.passes import OpenPass, clarity, ray_of
from sonar_perception.survey.site import MIN_SIGHTINGS, Site
from sonar_perception.survey.store import MapState

MIN_PASS_SIGHTINGS = 2  # Fewer are a flash.
# Seconds between estimates of a pass. Until it is confirmed, an alert may be waiting for it.
EAGER_REFRESH, REFRESH = 0.4, 3.0
MAX_PER_FRAME = 100  # The detections with the highest scores are mapped.
SAME_OBJECT_OVERLAP = 0.5  # Of the smaller of two boxes, from which they may show one object.
JUMPS_LOGGED = 3


class Seen(NamedTuple):
    frame: Frame
    detections: Sequence[Detection]
    source: str
    number: int  # The frame's, in its source.
    threshold: float  # The least objectness that the pipeline reports.


class Mapper:
    def __init__(self, stated_drift: float | None, state: MapState, sites: Sequence[Site]) -> None:
        self.map = ContactMap(ErrorModel(stated_drift, state.errors))
        self.map.last_id = state.last_id
        for site in sites:
            self.map.restore(site)
        self.map.changed.clear()
        self.jumps = 0
        self._last_pass = state.last_pass
        self._odometer = Odometer(state.progress)
        self._sonar: str | None = None  # The one whose motion the odometer follows.
        self._passes: dict[int, OpenPass] = {}  # By track id.
        self._due: dict[int, int] = {}  # The stamp of each pass's next estimate, likewise.

    def state(self, world: str | None) -> MapState:
        errors = self.map.errors.as_list()
        return MapState(world, self.map.last_id, self._last_pass, self._odometer.progress, errors)

    def add(self, seen: Seen, placement: Placement) -> list[tuple[Site, int]]:
        """Returns the sites that have changed, each with the track that changed it."""
        frame, stamp = seen.frame, seen.frame.stamp
        ended = self._move_to(frame, placement)
        changed = [entry for track_id in ended for entry in self._end(track_id)]
        tracked = [(d.track_id, d) for d in seen.detections if d.track_id and d.position]
        tracked = tracked[:MAX_PER_FRAME]
        for track_id, detection in tracked:
            ray = ray_of(frame, detection, placement)
            if track_id in self._passes and not self._passes[track_id].continues_with(ray):
                changed += self._end(track_id)
            if track_id not in self._passes:
                self._last_pass += 1
                progress = self._odometer.progress
                self._passes[track_id] = OpenPass(self._last_pass, track_id, progress, placement.up)
                self._due[track_id] = stamp
            box = Box(*map(float, detection.box))
            view = View(
                seen.source, seen.number, stamp, box, detection.label, float(detection.score)
            )
            self._passes[track_id].add(ray, view, frame, clarity(detection, seen.threshold))
        for (first_id, first), (second_id, second) in combinations(tracked, 2):
            one, other = self._passes[first_id], self._passes[second_id]
            if other.key not in one.seen_with and _are_apart(first.box, second.box):
                one.seen_with.add(other.key)
                other.seen_with.add(one.key)
        for track_id, _ in tracked:
            if self._passes[track_id].sightings >= MIN_SIGHTINGS and stamp >= self._due[track_id]:
                changed += self._refresh(track_id)
        return changed

    def end_passes(self) -> list[tuple[Site, int]]:
        """For when no more frames follow from the last."""
        self._odometer.restart()
        self._sonar = None
        return [entry for track_id in list(self._passes) for entry in self._end(track_id)]

    def _move_to(self, frame: Frame, placement: Placement) -> list[int]:
        """Returns the tracks whose passes are over."""
        self._sonar = self._sonar or frame.frame_id
        if frame.frame_id == self._sonar and (
            jump := self._odometer.advance(frame.stamp, placement)
        ):
            self.jumps += 1
            if self.jumps <= JUMPS_LOGGED:
                log.warning(f"the position jumped by {jump:.1f} m: contacts are matched across it")
            return list(self._passes)
        return [
            track_id
            for track_id, going in self._passes.items()
            if abs(frame.stamp - going.last_seen) > LOST_TRACK_SECONDS * SECOND
        ]

    def _refresh(self, track_id: int) -> list[tuple[Site, int]]:
        going = self._passes[track_id]
        found = going.summary()
        site = self.map.update(going.key, found, going.seen_with)
        wait = EAGER_REFRESH if found.motion == "unsure" and not (site and site.id) else REFRESH
        self._due[track_id] = going.last_seen + round(wait * SECOND)
        return [(site, track_id)] if site else []

    def _end(self, track_id: int) -> list[tuple[Site, int]]:
        going = self._passes[track_id]
        changed = self._refresh(track_id) if going.sightings >= MIN_PASS_SIGHTINGS else []
        self.map.close(going.key)
        del self._passes[track_id], self._due[track_id]
        return changed


def _are_apart(first: Box, second: Box) -> bool:
    across = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
    down = min(first.y + first.height, second.y + second.height) - max(first.y, second.y)
    smaller = min(first.width * first.height, second.width * second.height)
    return max(across, 0) * max(down, 0) < SAME_OBJECT_OVERLAP * smaller
