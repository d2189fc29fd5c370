"""From range and bearing to a metric fan."""

import math

import cv2
import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.records import Grey
from sonar_perception.sonar.beams import Beams, outer_edges, pixels_at
from sonar_perception.sonar.fan import QUARTER_TURN, Fan, Table

MIN_ROWS, MAX_ROWS, MAX_COLUMNS = 256, 1024, 2048
OUTSIDE = -8.0


def _edges(centres: Table, what: str) -> tuple[float, float]:
    """The outer edges of the first and last bin, lowest first."""
    steps = np.diff(centres)
    if len(centres) < 2 or not np.isfinite(centres).all():
        raise SonarError(f"a polar frame needs two or more finite {what}")
    if not ((steps > 0).all() or (steps < 0).all()):
        raise SonarError(f"the frame's {what} neither only rise nor only fall")
    low, high = sorted(outer_edges(centres))
    return low, high


def _index_of(values: Table, centres: Table) -> Table:
    return (pixels_at(values, centres) - 0.5).clip(0, len(centres) - 1)


class FanMap:
    """The remap for one beam layout, in units of the farthest range.

    Ranges that only scale, as they do with every new sound speed, keep the same map.
    """

    def __init__(self, beams: Beams) -> None:
        near, far = _edges(beams.ranges, "ranges")
        right, left = _edges(beams.bearings, "bearings")
        if beams.ranges.min() < 0 or np.abs(beams.bearings).max() > math.pi + 1e-3:
            raise SonarError("ranges must not be negative, nor bearings over 180 degrees to a side")
        self._bearings = beams.bearings
        self._unit = int(beams.ranges.argmax())
        unit = beams.ranges[self._unit]
        self._ranges = beams.ranges / unit
        self._near, self._far = max(near, 0) / unit, far / unit

        angles = (QUARTER_TURN * np.arange(-2, 3)).clip(right, left)
        angles = np.r_[right, left, angles]
        radii = np.array([[self._near], [self._far]])
        forward, leftward = radii * np.cos(angles), radii * np.sin(angles)
        depth, breadth = np.ptp(forward), np.ptp(leftward)
        bin_size = (self._far - self._near) / len(self._ranges)
        self._step = float(
            max(min(bin_size, depth / MIN_ROWS), depth / MAX_ROWS, breadth / MAX_COLUMNS)
        )
        height, width = max(1, round(depth / self._step)), max(1, round(breadth / self._step))
        apex_x, apex_y = float(width * leftward.max() / breadth), float(forward.max() / self._step)
        radii_in_pixels = float(self._near / self._step), float(self._far / self._step)
        self.fan = Fan(apex_x, apex_y, *radii_in_pixels, right, left)

        y = (apex_x - np.arange(width) - 0.5)[None] * self._step
        x = (apex_y - np.arange(height) - 0.5)[:, None] * self._step
        distance, bearing = np.hypot(x, y), np.arctan2(y, x)
        inside = (distance >= self._near) & (distance <= self._far)
        inside &= (bearing >= right) & (bearing <= left)
        # Averaging surplus samples first keeps a thin echo from falling between two pixels.
        self._rows = max(1, len(self._ranges) // max(1, int(self._step / bin_size)))
        shrink = self._rows / len(self._ranges)
        rows = np.clip((_index_of(distance, self._ranges) + 0.5) * shrink - 0.5, 0, self._rows - 1)
        self._maps = [
            np.where(inside, indices, OUTSIDE).astype(np.float32)
            for indices in (_index_of(bearing, beams.bearings), rows)
        ]

    def fits(self, beams: Beams) -> bool:
        if len(beams.ranges) != len(self._ranges) or not beams.ranges[self._unit] > 0:
            return False
        drift = np.abs(beams.ranges / beams.ranges[self._unit] - self._ranges).max()
        return bool(drift < self._step / 10) and np.array_equal(beams.bearings, self._bearings)

    def metres_per_pixel(self, beams: Beams) -> float:
        return self._step * float(beams.ranges[self._unit])

    def __call__(self, polar: Grey) -> Grey:
        if self._rows != len(polar):
            size = (polar.shape[1], self._rows)
            polar = np.asarray(cv2.resize(polar, size, interpolation=cv2.INTER_AREA), np.uint8)
        return np.asarray(
            cv2.remap(polar, self._maps[0], self._maps[1], cv2.INTER_LINEAR), np.uint8
        )
