"""Where the sonar was at a frame's stamp. The node and the commands feed this alike."""

import math
import re
import threading
from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sonar_perception.log import log
from sonar_perception.messages.wire import Message, stamp_of
from sonar_perception.settings.survey import SurveySettings
from sonar_perception.sonar.fan import FanGeometry, Table
from sonar_perception.sonar.frame import Frame
from sonar_perception.sonar.positions import AXES
from sonar_perception.stamps import SECOND
from sonar_perception.survey.clock import SonarClock
from sonar_perception.survey.globe import FixAlignment, Geodetic, Georeference
from sonar_perception.survey.topics import FIX, ODOMETRY, RANGE, TRANSFORM_TYPES, is_static
from sonar_perception.survey.trajectory import LatePoseError, NoPoseError, pose_matrix, quaternion
from sonar_perception.survey.transforms import Route, TransformTree, frame_name

LIVE_HISTORY = 60 * SECOND
WORLD_NAMES = ("map", "odom", "world")  # In order of preference.
BODY = "base_link"
FIX_SPACING = SECOND
LIVE_FIXES = 60
FORWARD_RIGHT_DOWN = np.diag([1.0, -1, -1, 1])
UPRIGHT = 0.75  # The least cosine between a frame's up and the world's.


class Placement(NamedTuple):
    pose: Table  # From the sonar's forward, left and up to the world.
    seabed: float | None  # Its z in the world, where the altitude is known.
    up: float  # The z of the world's up: 1 or -1.
    jumps: int  # How often the position has jumped so far.


class UnconnectedError(LatePoseError):
    """No transforms lead from the sonar to the world, so far."""


def _says(name: str, *words: str) -> bool:
    return any(word in words for word in re.split(r"[\W_]", name.lower()))


def is_named_ned(frame: str) -> bool:
    return _says(frame, "ned")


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
        self._altitude_stamps, self._altitudes, self._altimeter = array("q"), array("d"), ""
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
        if not 0 < metres < math.inf:  # A sounder that has lost the bottom.
            return
        with self._lock:
            stamps = self._altitude_stamps
            if self.live and stamps and not 0 <= stamp - stamps[0] < 2 * LIVE_HISTORY:
                kept = bisect_left(stamps, stamp - LIVE_HISTORY) or len(stamps)
                del stamps[:kept], self._altitudes[:kept]
            row = bisect_left(stamps, stamp)
            stamps.insert(row, stamp)
            self._altitudes.insert(row, metres)
            self._altimeter = frame_name(frame_id)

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
                pose = self._mounted(pose, mounting, world)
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
            raise UnconnectedError("there are no poses: no /tf, and no nav_msgs/Odometry")
        start = self._body_frame if self.settings.mount else frame_name(frame_id)
        wanted = self.settings.world_frame or self.kept_world
        worlds = [frame_name(wanted)] if wanted else _world_frames(frames)
        for world in worlds:
            if world in frames and (route := self._tree.route(start, world)):
                return world, route
        known = ", ".join(sorted(frames)[:12])
        if not frames.intersection(worlds):
            raise UnconnectedError(
                f"no frame is named {wanted or 'map or odom'}: set world_frame to one of {known}"
            )
        raise UnconnectedError(
            f"no transforms lead from {start!r} to {worlds[0]!r}, among {known}: publish the "
            "missing one, or set mount to the sonar's place on the vehicle"
        )

    def _mounted(self, body: Table, mounting: list[float], world: str) -> Table:
        name = self._body_frame
        # A body under a NED world is forward-right-down, unless its own z shows otherwise.
        if _says(name, "frd", "ned") or (self.is_ned(world) and body[2, 2] > 0):
            body = body @ FORWARD_RIGHT_DOWN
        tilt, pan, roll = map(math.radians, mounting[3:])
        return body @ pose_matrix((*mounting[:3], *quaternion(roll, tilt, pan)))

    def _sonar_axes(self, frame_id: str, given: str, pose: Table, up: float) -> str:
        if given != "rep103" or self.axes_stated:
            return given
        if frame_id not in self._axes:
            self._axes[frame_id], doubt = _likeliest_axes(pose[2, :3] * up, is_ned=up < 0)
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
        stamps = self._altitude_stamps
        row = bisect_left(stamps, stamp + 1) - 1  # Live, a later one has not come yet.
        if row < 0 or stamp - stamps[row] > self.settings.max_pose_gap * SECOND:
            return None
        altimeter = self._pose_of((self._altimeter, self._body_frame), world, stamp)
        altimeter = sonar if altimeter is None else altimeter
        # A Range is measured along its frame's x. A frame that does not look down is the body's.
        steepness = float(-up * altimeter[2, 0])
        drop = self._altitudes[row] * (steepness if steepness > UPRIGHT else 1)
        return float(altimeter[2, 3]) - up * drop


@lru_cache(maxsize=1)
def _world_frames(frames: frozenset[str]) -> list[str]:
    """Those that REP 105 fixes to the earth, the best first. A name may have a prefix."""
    return [
        frame
        for name in WORLD_NAMES
        for ending in (name, f"{name}_enu", f"{name}_ned")
        for frame in sorted(frames, key=len)
        if frame.rpartition("/")[2] == ending
    ]


def _likeliest_axes(world_up: Table, *, is_ned: bool) -> tuple[str, str | None]:
    """A plain image does not show its frame's axes, but most sonars look ahead or down.

    `world_up` is in the frame's axes. Returns them, and what the user should know of the choice.
    """
    uprightness = {name: float(world_up @ axes[:, 2]) for name, axes in AXES.items()}
    best = max(uprightness, key=uprightness.__getitem__)
    if best == "rep103" or uprightness[best] < UPRIGHT:
        return "rep103", None
    if best == "frd" and not is_ned:
        return "rep103", (
            "holds the sonar upside down. If it is not, set world_axes to ned where z is depth, "
            "or axes to frd where the sonar's y points to starboard"
        )
    return best, (
        f"holds the sonar upright only if that frame has {best} axes, so it is taken to have "
        "them. If the sonar looks up or lies on its side, set axes to rep103"
    )
