"""One rigid transform over time. A pose is a 4x4 matrix, and a quaternion is x, y, z, w."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.sonar.fan import Table
from sonar_perception.stamps import SECOND

WIDTH = 7  # A position and a quaternion.
MIN_SPACING = SECOND // 30  # Faster poses are thinned out, to keep hours of them small.
MAX_REORDERING = 5 * SECOND  # Live, a pose that is older still means that time began again.
MAX_SPEED = 5.0  # m/s. A pose out of order that needs more contradicts its neighbour.
MAX_EXTRAPOLATION = SECOND

# A step is a jump if it misses the prediction by more than all three of these allow.
MIN_JUMP = 0.5  # Metres.
MAX_ACCELERATION = 2.0  # m/s²
JUMP_OVER_NOISE = 5.0  # Times the usual miss, which is large for acoustic positioning.
NOISE_GAIN = 0.1


class NoPoseError(SonarError):
    """Why a frame cannot be placed. The text is the same for all frames with that cause."""


class LatePoseError(NoPoseError):
    """The pose may still come."""


def pose_matrix(values: Sequence[float]) -> Table:
    """From a position and a quaternion of any length."""
    east, north, up, x, y, z, w = values
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), east],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), north],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), up],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def quaternion(roll: float, pitch: float, yaw: float) -> tuple[float, float, float, float]:
    """From radians about the fixed x, y and z axes, as ROS has them."""
    (cr, sr), (cp, sp), (cy, sy) = ((math.cos(a / 2), math.sin(a / 2)) for a in (roll, pitch, yaw))
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


def check_pose(values: Sequence[float]) -> None:
    if not all(map(math.isfinite, values)) or abs(math.hypot(*values[3:]) - 1) > 0.1:
        raise SonarError("a pose is not finite, or its orientation is no unit quaternion")


def _between(first: Sequence[float], second: Sequence[float], share: float) -> list[float]:
    """Linear in position, and spherical-linear (slerp) in orientation."""
    cosine = sum(a * b for a, b in zip(first[3:], second[3:], strict=True))
    angle = math.acos(min(abs(cosine), 1.0))
    old, new = 1 - share, share
    if angle > 1e-4:
        old, new = math.sin(old * angle), math.sin(new * angle)
    new *= math.copysign(1, cosine)
    return [
        *(a + (b - a) * share for a, b in zip(first[:3], second[:3], strict=True)),
        *(a * old + b * new for a, b in zip(first[3:], second[3:], strict=True)),
    ]


class Trajectory:
    """Poses that are interpolated, but never across a gap or a jump."""

    def __init__(self, name: str, history: int | None = None) -> None:
        """`history` is in nanoseconds. Without it, all is kept."""
        self.name, self._history = name, history
        self._stamps, self._values = array("q"), array("d")
        self._jumps: list[int] = []  # The stamp of the first pose after each.
        self._velocity: list[float] | None = None
        self._usual_miss = 0.0
        self._contradicted: tuple[int, int] | None = None  # From one stamp to another.

    @property
    def newest(self) -> int:
        return self._stamps[-1]

    def add(self, stamp: int, values: Sequence[float]) -> None:
        check_pose(values)
        stamps = self._stamps
        if self._history and stamps and stamp < stamps[-1] - MAX_REORDERING:
            self._drop_oldest(len(stamps))
            self._jumps, self._velocity, self._contradicted = [], None, None
        if stamps and stamp <= stamps[-1]:
            self._insert(stamp, values)
            return
        if stamps and self._is_jump(stamp, values):
            self._jumps.append(stamp)
        elif self._is_last_spare():
            del stamps[-1], self._values[-WIDTH:]
        stamps.append(stamp)
        self._values.extend(values)
        if self._history and stamp - stamps[0] > 2 * self._history:
            self._drop_oldest(bisect_left(stamps, stamp - self._history) - 1)

    def jumps_until(self, stamp: int) -> int:
        return bisect_right(self._jumps, stamp)

    def at(self, stamp: int, max_gap: float, *, extrapolate: bool = False) -> Table:
        """`max_gap` is in seconds. `extrapolate` guesses a little past the newest pose."""
        if self._contradicted and self._contradicted[0] <= stamp <= self._contradicted[1]:
            raise NoPoseError(
                f"{self.name} has two poses for one time: two nodes publish it, or the clock "
                "began again"
            )
        stamps = self._stamps
        row = bisect_left(stamps, stamp)
        if row < len(stamps) and stamps[row] == stamp:
            return pose_matrix(self._row(row))
        if row == len(stamps):
            if not (extrapolate and row > 1 and stamp - stamps[-1] < MAX_EXTRAPOLATION):
                raise LatePoseError(f"the poses of {self.name} end before the frame's stamp")
            row -= 1
        if row == 0:
            raise NoPoseError(f"the poses of {self.name} begin after the frame's stamp")
        start, end = stamps[row - 1], stamps[row]
        first, second = self._row(row - 1), self._row(row)
        if end - start > max_gap * SECOND and first != second:
            raise NoPoseError(
                f"the poses of {self.name} have a gap of over {max_gap:g} s (max_pose_gap)"
            )
        if self.jumps_until(end) != self.jumps_until(start):
            raise NoPoseError(f"the position of {self.name} jumps")
        return pose_matrix(_between(first, second, (stamp - start) / (end - start)))

    def _insert(self, stamp: int, values: Sequence[float]) -> None:
        """A pose that came out of order. If it contradicts another, neither can be trusted."""
        row = bisect_left(self._stamps, stamp)
        apart = (self._stamps[row] - stamp) / SECOND
        if math.dist(values[:3], self._row(row)[:3]) > MIN_JUMP + MAX_SPEED * apart:
            start, end = self._contradicted or (stamp, stamp)
            self._contradicted = min(start, stamp), max(end, self._stamps[row])
        elif apart:
            self._stamps.insert(row, stamp)
            self._values[row * WIDTH : row * WIDTH] = array("d", values)

    def _row(self, row: int) -> Sequence[float]:
        return self._values[row * WIDTH : (row + 1) * WIDTH]

    def _is_last_spare(self) -> bool:
        stamps = self._stamps
        is_close = len(stamps) > 1 and stamps[-1] - stamps[-2] < MIN_SPACING
        return is_close and self._jumps[-1:] != [stamps[-1]]

    def _drop_oldest(self, count: int) -> None:
        del self._stamps[:count], self._values[: count * WIDTH]

    def _is_jump(self, stamp: int, values: Sequence[float]) -> bool:
        elapsed = (stamp - self._stamps[-1]) / SECOND
        step = [new - old for new, old in zip(values[:3], self._values[-WIDTH:-4], strict=True)]
        if self._velocity is not None:
            # Some filters repeat a position until the next fix, so standing still is no jump.
            predicted = [speed * elapsed for speed in self._velocity]
            miss = min(math.dist(step, predicted), math.hypot(*step))
            allowed = max(
                MIN_JUMP + MAX_ACCELERATION * elapsed**2 / 2, JUMP_OVER_NOISE * self._usual_miss
            )
            self._usual_miss += NOISE_GAIN * (min(miss, allowed) - self._usual_miss)
            if miss > allowed:
                return True
        self._velocity = [part / elapsed for part in step]
        return False
