"""Frames and navigation in, contacts and alerts out. The node and `survey` both run this."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.pipeline.detection import Detection
from sonar_perception.settings.survey import SurveySettings
from sonar_perception.sonar.frame import Frame
from sonar_perception.stamps import SECOND
from sonar_perception.survey.alerts import Alert, TrackAlerts, contact_alert, is_wanted
from sonar_perception.survey.clock import MAX_LATENCY
from sonar_perception.survey.contact import Contact
from sonar_perception.survey.mapper import Mapper, Seen
from sonar_perception.survey.messages import ContactList
from sonar_perception.survey.navigation import Navigation, Placement
from sonar_perception.survey.site import Site
from sonar_perception.survey.store import ContactStore, MapState
from sonar_perception.survey.trajectory import LatePoseError, NoPoseError
from sonar_perception.survey.transforms import frame_name

MAX_WAITING_FRAMES = 100
MAX_REASONS = 20


class Surveyor:
    """Any thread may call it. `with_motion` never waits for the others' work on the map.

    Example:
        >>> surveyor.navigation.receive("/tf", message)
        >>> frame = surveyor.with_motion(frame)
        >>> alerts = surveyor.add(frame, pipeline.process(frame))
    """

    def __init__(self, settings: SurveySettings, store: Path | None = None) -> None:
        """`store` is the file that keeps the contacts over a restart."""
        self.settings = settings
        self.navigation = Navigation(settings, live=True)
        self.threshold = 0.0  # Keep it at that of the pipeline.
        self.problem: str | None = None  # Why the latest frame was not placed.
        self.placed = 0
        self.reasons: Counter[str] = Counter()  # How many frames were not placed, and why.
        self.revision = 0  # It grows whenever the contacts change.
        self.on_placed: Callable[[Frame, Placement], None] | None = None
        self._lock, self._saving = threading.RLock(), threading.Lock()
        self._store = ContactStore(store) if store else None
        state, sites = self._store.load() if self._store else (MapState(), [])
        self._mapper = Mapper(settings.navigation_drift, state, sites)
        self._world = state.world_frame if sites else None
        self._check_world(settings)
        self._keep_world()
        self._waiting: deque[tuple[Seen, float]] = deque()  # With the time of arrival.
        self._patient = True  # False once a pose has failed to come in time, until one does.
        self._unsaved: set[int] = set()
        self._tracks, self._list = TrackAlerts(), ContactList()
        self._stamp = max(
            (one.last_seen for site in sites for one in site.passes.values()), default=0
        )

    @property
    def world_frame(self) -> str | None:
        return self._world

    @property
    def unplaced(self) -> int:
        return self.reasons.total()

    @property
    def mapper(self) -> Mapper:
        return self._mapper

    def check(self, settings: SurveySettings) -> None:
        """Raise if `reconfigure` would."""
        with self._lock:
            self._check_world(settings)

    def reconfigure(self, settings: SurveySettings) -> None:
        with self._lock:
            self._check_world(settings)
            self.settings = settings
            self.navigation.reconfigure(settings)
            self._mapper.map.errors.stated_percent = settings.navigation_drift
            self.revision += 1

    def with_motion(self, frame: Frame) -> Frame:
        """The frame with its pose for the tracker, which is guessed if it is a little late."""
        try:
            self.navigation.note_arrival(frame.stamp, frame.frame_id)
            return frame._replace(pose=self.navigation.place(frame, extrapolate=True).pose)
        except NoPoseError:
            return frame

    def add(
        self, frame: Frame, detections: Sequence[Detection], source: str = "", number: int = 0
    ) -> list[Alert]:
        """A frame whose pose is late waits for it, and its alerts come from a later call."""
        with self._lock:
            self._waiting.append(
                (Seen(frame, detections, source, number, self.threshold), time.monotonic())
            )
            return self.poll()

    def poll(self) -> list[Alert]:
        """Place the frames whose poses have come since."""
        with self._lock:
            return self._place_waiting(may_wait=self.navigation.live)

    def flush(self) -> list[Alert]:
        """End the recording or the run: nothing waits any longer, and every pass is over."""
        with self._lock:
            return self._place_waiting(may_wait=False) + self._alerts(self._mapper.end_passes())

    def contacts(self) -> list[Contact]:
        """The confirmed ones, by id. One that has not changed is the same object as before."""
        with self._lock:
            chart = self._mapper.map
            return [chart.contact(number) for number in sorted(chart.confirmed)]

    def contacts_bytes(self) -> bytes:
        """A serialised `vision_msgs/Detection3DArray`."""
        world = self._world or self.settings.world_frame or "map"
        with self._saving:
            return self._list.serialise(self.contacts(), self._stamp, world)

    def clear(self) -> None:
        """Forget every contact, on disk too. Ids are never used again."""
        with self._lock:
            self._unsaved |= self._mapper.map.confirmed.keys()
            self._begin_new_map()
            self._tracks = TrackAlerts()
            self._waiting.clear()
            self._keep_world()
            self.revision += 1
        self.save()

    def save(self) -> None:
        """Write the contacts that have changed. After an `OSError`, the next call tries again."""
        with self._saving:
            with self._lock:
                if not (self._store and self._unsaved):
                    return
                confirmed, state = self._mapper.map.confirmed, self._mapper.state(self._world)
                rows = {
                    number: msgspec.json.encode(confirmed[number]) if number in confirmed else None
                    for number in self._unsaved
                }
                self._unsaved = set()
            try:
                self._store.save(state, rows)
            except OSError:
                with self._lock:
                    self._unsaved.update(rows)
                raise

    def close(self) -> None:
        self.flush()
        self.save()

    def _check_world(self, settings: SurveySettings) -> None:
        wanted = frame_name(settings.world_frame or "")
        if self._mapper.map.confirmed and wanted and wanted != self._world:
            raise SonarError(
                f"world_frame is {wanted}, but the contacts so far are in {self._world}: clear "
                "them first, or use another state_folder"
            )

    def _begin_new_map(self) -> None:
        old = self._mapper.state(None)
        fresh = MapState(last_id=old.last_id, last_pass=old.last_pass)
        self._mapper = Mapper(self.settings.navigation_drift, fresh, [])

    def _keep_world(self) -> None:
        self.navigation.kept_world = self._world if self._mapper.map.confirmed else None

    def _place_waiting(self, *, may_wait: bool) -> list[Alert]:
        alerts = []
        while self._waiting:
            seen = self._waiting[0][0]
            outcome: Placement | NoPoseError
            try:
                outcome = self.navigation.place(seen.frame)
            except NoPoseError as error:
                if may_wait and isinstance(error, LatePoseError) and self._is_worth_waiting():
                    break
                # With its traceback it would hold the callers' frames until the next collection.
                outcome = type(error)(str(error))
            self._waiting.popleft()
            self._tracks.keep_alive(seen.frame, seen.detections)
            if isinstance(outcome, Placement):
                alerts += self._place(seen, outcome)
            else:
                alerts += self._pass_over(seen, outcome)
        return alerts

    def _is_worth_waiting(self) -> bool:
        (oldest, arrived), (newest, _) = self._waiting[0], self._waiting[-1]
        # A slow pose, such as an acoustic fix, is awaited for as long as a gap may be.
        limit = max(MAX_LATENCY / SECOND, self.settings.max_pose_gap)
        waited = max(
            abs(newest.frame.stamp - oldest.frame.stamp) / SECOND, time.monotonic() - arrived
        )
        in_time = waited <= limit and len(self._waiting) <= MAX_WAITING_FRAMES
        return in_time and self.navigation.heard and (self._patient or self._is_pose_near())

    def _is_pose_near(self) -> bool:
        """Whether the poses are flowing again, though late."""
        frame = self._waiting[0][0].frame
        newest = self.navigation.newest_stamp(frame.frame_id)
        stamp = frame.stamp + self.navigation.clock.offset
        return self.navigation.clock.in_doubt or bool(newest and stamp - newest < MAX_LATENCY)

    def _place(self, seen: Seen, placement: Placement) -> list[Alert]:
        if self.navigation.world != self._world:
            # A better world frame has appeared, or another was set, before the first contact.
            self._begin_new_map()
            self._world = self.navigation.world
        self.placed, self.problem, self._patient = self.placed + 1, None, True
        self._stamp = seen.frame.stamp + self.navigation.clock.offset
        if self.on_placed:
            self.on_placed(seen.frame, placement)
        return self._alerts(self._mapper.add(seen, placement))

    def _pass_over(self, seen: Seen, error: NoPoseError) -> list[Alert]:
        reason = self.problem = str(error)
        if reason not in self.reasons and len(self.reasons) >= MAX_REASONS:
            reason = "other causes"
        if reason not in self.reasons and self.navigation.live and self.navigation.heard:
            log.warning(f"frames are not placed on the map: {reason}")
        self.reasons[reason] += 1
        self._patient &= not (self.navigation.heard and isinstance(error, LatePoseError))
        return self._tracks.count(
            seen.frame, seen.detections, seen.threshold, self.settings.alert_names()
        )

    def _alerts(self, changed: list[tuple[Site, int]]) -> list[Alert]:
        chart, alerts = self._mapper.map, []
        for site, track_id in changed:
            if not (site.id and site.id in chart.confirmed and self._world):
                continue
            if site.alerted:
                self._tracks.hand_over(track_id)
            elif is_wanted((contact := chart.contact(site.id)).label, self.settings.alert_names()):
                site.alerted = True
                if not self._tracks.hand_over(track_id):
                    alerts.append(contact_alert(contact, self._stamp, self._world))
        if chart.changed:
            self._unsaved |= chart.changed
            chart.changed.clear()
            self._keep_world()
            self.revision += 1
        return alerts
