"""Where the sonar was at a frame's stamp. The node and the commands feed this alike."""

import math
import threading
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from sonar_perception.log import log
from sonar_perception.messages.wire import Message, stamp_of
from sonar_perception.settings.survey import SurveySettings
from sonar_perception.sonar.fan import FanGeometry, Table
from sonar_perception.sonar.frame import Frame
from sonar_perception.sonar.positions import AXES
from sonar_perception.stamps import SECOND
from sonar_perception.survey.altimeter import Altimeter
from sonar_perception.survey.clock import SonarClock
from sonar_perception.survey.conventions import (
    UPRIGHT,
    is_named_ned,
    likeliest_axes,
    mounted,
    world_frames,
)
from sonar_perception.survey.globe import FixAlignment, Geodetic, Georeference
from sonar_perception.survey.topics import FIX, ODOMETRY, RANGE, TRANSFORM_TYPES, is_static
from sonar_perception.survey.trajectory import LatePoseError, NoPoseError
from sonar_perception.survey.transforms import Route, TransformTree, frame_name

LIVE_HISTORY = 60 * SECOND
BODY = "base_link"
FIX_SPACING = SECOND
LIVE_FIXES = 60


class Placement(NamedTuple):
    pose: Table  # From the sonar's forward, left and up to the world.
    seabed: float | None  # Its z in the world, where the altitude is known.
    up: float  # The z of the world's up: 1 or -1.
    jumps: int  # How often the position has jumped so far.


def _values(position: Message, orientation: Message) -> tuple[float, ...]:
    turn = orientation
    return position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w


class Navigation:
    """Transforms, odometry, fixes and altitudes. Any thread may call it."""

    def __init__(self, settings: SurveySettings, *, live: bool) -> None:
        """Live, only the last minute is kept."""
        self.settings, self.live = settings, live
        self.clock = SonarClock(settings.clock_offset)
        self.heard = False  # Whether any pose has come that can change.
        self.kept_world: str | None = None  # That of the contacts so far, which must not change.
        self.world: str | None = None  # That of the last frame placed.
        self.origin: Geodetic | None = None  # Of poses that came as latitude and longitude.
        self.relocation: Table | None = None  # A level move, into another recording's world.
        self._lock = threading.RLock()
        self._tree = TransformTree(LIVE_HISTORY if live else None)
        self._body: str | None = None  # The frame that the odometry moves.
        self._fixes: deque[tuple[int, str, Geodetic]] = deque(maxlen=LIVE_FIXES if live else None)
        self._altimeter = Altimeter(LIVE_HISTORY if live else None)
        self._axes: dict[str, str] = {}
        self.doubts: list[str] = []  # What had to be guessed.
        self.axes_stated = False  # The user named the sonar's axes, so they are never guessed.

    def reconfigure(self, settings: SurveySettings) -> None:
        with self._lock:
            if settings.clock_offset != self.settings.clock_offset:
                self.clock = SonarClock(settings.clock_offset)
            self.settings = settings
            self._axes.clear()

    def receive(self, topic: str, message: Message) -> None:
        """Take a message of one of `topics.NAVIGATION_TYPES`."""
        kind = message.__msgtype__
        with self._lock:
            if kind in TRANSFORM_TYPES:
                for link in message.transforms:
                    self._receive_transform(link, is_static(topic))
            elif kind == ODOMETRY:
                values = _values(message.pose.pose.position, message.pose.pose.orientation)
                frames = message.header.frame_id or "odom", message.child_frame_id or BODY
                self.add_odometry(*frames, stamp_of(message), values)
            elif kind == FIX:
                self._receive_fix(message)
            elif kind == RANGE:
                limit = message.max_range or math.inf
                if message.min_range <= message.range <= limit:
                    self.add_altitude(stamp_of(message), message.range, message.header.frame_id)

    def add_odometry(self, world: str, body: str, stamp: int, values: Sequence[float]) -> None:
        with self._lock:
            self._tree.add(world, body, stamp, values, odometry=True)
            self._body, self.heard = frame_name(body), True

    def add_altitude(self, stamp: int, metres: float, frame_id: str) -> None:
        with self._lock:
            self._altimeter.add(stamp, metres, frame_name(frame_id))

    def note_arrival(self, stamp: int, frame_id: str) -> None:
        """Say that a frame has come just now, which shows how the two clocks differ."""
        if (newest := self.newest_stamp(frame_id)) is not None:
            self.clock.compare(stamp, newest)

    def newest_stamp(self, frame_id: str) -> int | None:
        with self._lock:
            try:
                _, route = self._route(frame_id)
            except NoPoseError:
                return None
            return max((part.newest for part in route.trajectories), default=None)

    def is_ned(self, world: str) -> bool:
        axes = self.settings.world_axes
        return axes == "ned" if axes else is_named_ned(world)

    @staticmethod
    def check_placeable(frame: Frame) -> FanGeometry:
        if not frame.timed:
            raise NoPoseError("the pictures have no times, so no pose can be matched to them")
        if not frame.geometry:
            raise NoPoseError("the frames have no scale in metres: set range_max")
        return frame.geometry

    def place(self, frame: Frame, *, extrapolate: bool = False) -> Placement:
        """Raises `NoPoseError`, or its kind `LatePoseError` where waiting may help."""
        with self._lock:
            world, route = self._route(frame.frame_id)
            geometry = self.check_placeable(frame)
            if self.clock.in_doubt:
                raise LatePoseError("the frames' stamps are far from those of the poses")
            stamp, up = frame.stamp + self.clock.offset, -1.0 if self.is_ned(world) else 1.0
            pose = route.at(stamp, self.settings.max_pose_gap, extrapolate=extrapolate)
            if mounting := self.settings.mounting():
                pose = mounted(pose, self._body_frame, mounting, is_ned=up < 0)
            else:
                axes = self._sonar_axes(frame.frame_id, geometry.axes, pose, up)
                pose[:3, :3] = pose[:3, :3] @ AXES[axes]
            if self.relocation is not None:
                pose = self.relocation @ pose
            self.world = world
            seabed = None if extrapolate else self._seabed(stamp, world, pose, up)
            return Placement(
                pose, seabed, up, sum(t.jumps_until(stamp) for t in route.trajectories)
            )

    def is_attached(self, sonar_frame: str) -> bool:
        """Whether transforms give the sonar's place on the vehicle."""
        with self._lock:
            return bool(self._tree.route(frame_name(sonar_frame), self._body_frame))

    def world_of(self, sonar_frame: str) -> str:
        with self._lock:
            return self._route(sonar_frame)[0]

    def georeference(self, sonar_frame: str) -> Georeference | None:
        """From the stated origin, or else from the fixes."""
        if origin := self.settings.origin_on_globe() or self.origin:
            return Georeference(Geodetic(*origin))
        alignment = FixAlignment()
        with self._lock:
            world = self.world_of(sonar_frame)
            for stamp, antenna, fix in self._fixes:
                pose = self._pose_of((antenna, self._body_frame, sonar_frame), world, stamp)
                if pose is not None:
                    x, y = pose[:2, 3].tolist()
                    alignment.add(fix, *((y, x) if self.is_ned(world) else (x, y)))
        return alignment.georeference()

    @property
    def _body_frame(self) -> str:
        return self._body or BODY

    def _receive_transform(self, link: Message, static: bool) -> None:
        values = _values(link.transform.translation, link.transform.rotation)
        frames = link.header.frame_id, link.child_frame_id
        if static:
            self._tree.add_static(*frames, values)
        else:
            self._tree.add(*frames, stamp_of(link), values, odometry=False)
            self.heard = True

    def _receive_fix(self, message: Message) -> None:
        stamp, fix = stamp_of(message), Geodetic(message.latitude, message.longitude)
        # Under water a receiver goes on publishing, with no fix or with zeros.
        valid = message.status.status >= 0 and abs(fix[0]) <= 90 and abs(fix[1]) <= 360 and any(fix)
        if valid and not (self._fixes and 0 <= stamp - self._fixes[-1][0] < FIX_SPACING):
            self._fixes.append((stamp, frame_name(message.header.frame_id), fix))

    def _route(self, frame_id: str) -> tuple[str, Route]:
        """The world frame, and the way to it from the sonar or from the body that carries it."""
        frames = self._tree.frames
        if not frames:
            raise LatePoseError("there are no poses: no /tf, and no nav_msgs/Odometry")
        start = self._body_frame if self.settings.mount else frame_name(frame_id)
        wanted = self.settings.world_frame or self.kept_world
        worlds = [frame_name(wanted)] if wanted else world_frames(frames)
        for world in worlds:
            if world in frames and (route := self._tree.route(start, world)):
                return world, route
        known = ", ".join(sorted(frames)[:12])
        if not frames.intersection(worlds):
            raise LatePoseError(
                f"no frame is named {wanted or 'map or odom'}: set world_frame to one of {known}"
            )
        raise LatePoseError(
            f"no transforms lead from {start!r} to {worlds[0]!r}, among {known}: publish the "
            "missing one, or set mount to the sonar's place on the vehicle"
        )

    def _sonar_axes(self, frame_id: str, given: str, pose: Table, up: float) -> str:
        if given != "rep103" or self.axes_stated:
            return given
        if frame_id not in self._axes:
            self._axes[frame_id], doubt = likeliest_axes(pose[2, :3] * up, is_ned=up < 0)
            if doubt:
                self.doubts.append(f"the transform of {frame_id!r} {doubt}")
                log.warning(self.doubts[-1])
        return self._axes[frame_id]

    def _pose_of(self, frames: Sequence[str], world: str, stamp: int) -> Table | None:
        """That of the first of these frames that the tree connects to the world."""
        routes = (self._tree.route(frame_name(name), world) for name in frames)
        try:
            route = next(filter(None, routes), None)
            return route.at(stamp, self.settings.max_pose_gap) if route else None
        except NoPoseError:
            return None

    def _seabed(self, stamp: int, world: str, sonar: Table, up: float) -> float | None:
        if self.settings.altitude:
            return float(sonar[2, 3]) - up * self.settings.altitude
        if (altitude := self._altimeter.at(stamp, self.settings.max_pose_gap)) is None:
            return None
        altimeter = self._pose_of((self._altimeter.frame, self._body_frame), world, stamp)
        altimeter = sonar if altimeter is None else altimeter
        # A Range is measured along its frame's x. A frame that does not look down is the body's.
        steepness = float(-up * altimeter[2, 0])
        drop = altitude * (steepness if steepness > UPRIGHT else 1)
        return float(altimeter[2, 3]) - up * drop
