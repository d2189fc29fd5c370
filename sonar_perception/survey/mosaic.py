"""The frames laid on the seabed as one picture, north up, in bounded memory."""

import math

import cv2
import numpy as np

from sonar_perception.records import Floats, Grey
from sonar_perception.sonar.fan import FanGeometry, Table
from sonar_perception.sonar.frame import Frame

MAX_PIXELS, MAX_SIDE = 4 << 20, 8192  # Past either, the resolution is halved.
PIXELS_PER_RANGE = 200
GROWTH = 128  # Pixels added to a side at the least.
MESH = 8  # Pixels between the points at which the mapping is worked out exactly.
STEP, TURN = 0.08, math.radians(8)  # A frame is laid after this share of its range, or this turn.
SEABED_AT = 0.55  # With no altitude, the beam's axis meets the seabed at this share of the range.
FEATHER = 0.2  # Share of the range over which a frame fades out towards its edges.
BLEND_POWER = 2  # Above 1, the best view of a place outweighs the others and stays sharp.
PROFILE_BINS, PROFILE_GAIN = 48, 0.05  # The mean level by range, which is taken off each frame.
CONTRAST_PERCENTILES = 0.2, 99.98
OPAQUE_WEIGHT = 0.15


class Mosaic:
    def __init__(self) -> None:
        self._cell = 0.0  # Metres a pixel.
        self._west = self._north = 0.0
        self._sums = np.zeros((0, 0, 2), np.float32)  # Weighted levels, and weights.
        self._last: dict[str, Table] = {}  # The pose of each sonar's last frame.
        self._profiles: dict[tuple[str, int], Table] = {}

    @property
    def is_empty(self) -> bool:
        return not self._sums[..., 1].any()

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north of the picture, in metres."""
        left, top, width, height = self._covered()
        west, north = self._west + left * self._cell, self._north - top * self._cell
        return west, north - height * self._cell, west + width * self._cell, north

    @property
    def area(self) -> float:
        """Square metres that were seen."""
        return float(np.count_nonzero(self._sums[..., 1]) * self._cell**2)

    def picture(self) -> Grey:
        """BGRA, in the copper of a sonar's display, and clear where nothing was seen."""
        left, top, width, height = self._covered()
        sums, weights = cv2.split(self._sums[top : top + height, left : left + width])
        levels = sums / np.where(weights > 0, weights, 1)
        low, high = np.percentile(
            levels[weights >= min(OPAQUE_WEIGHT, weights.max())], CONTRAST_PERCENTILES
        )
        grey = ((levels - low) * (255 / max(high - low, 1))).clip(0, 255).astype(np.uint8)
        opacity = 255 * np.sqrt(np.minimum(weights / OPAQUE_WEIGHT, 1))
        return np.dstack([copper(grey), opacity.astype(np.uint8)])

    def add(self, frame: Frame, pose: Table, seabed: float | None) -> None:
        """`pose` and `seabed` are in east, north and up."""
        geometry = frame.geometry
        if not geometry or not self._has_moved(frame.frame_id, pose, geometry.range_max):
            return
        self._cell = self._cell or max(
            geometry.metres_per_pixel, geometry.range_max / PIXELS_PER_RANGE
        )
        rim = np.linspace(geometry.bearing_min, geometry.bearing_max, 13)
        level = pose[:2, :2] @ [np.cos(rim), np.sin(rim)]
        # The beam's upper edge reaches farther over the ground than a tilted sonar's axis.
        reach = np.minimum(1 + math.sin(geometry.vertical_fov), 1 / np.hypot(*level).clip(1e-6))
        outline = level * reach * geometry.range_max
        low = pose[:2, 3] + outline.min(axis=1).clip(None, 0)
        high = pose[:2, 3] + outline.max(axis=1).clip(0)
        left, top, columns, rows = self._make_room(*low, *high)
        if seabed is None:
            seabed = pose[2, 3] + pose[2, 0] * SEABED_AT * geometry.range_max
        east = self._west + (left + MESH * (np.arange(columns) + 0.5)) * self._cell
        north = self._north - (top + MESH * (np.arange(rows) + 0.5)) * self._cell
        ground = np.stack(np.broadcast_arrays(east, north[:, None], seabed), axis=-1)
        x, y, ranges, weights = _project((ground - pose[:3, 3]) @ pose[:3, :3], geometry)
        size = columns * MESH, rows * MESH
        levels = cv2.remap(frame.image, _enlarged(x, size), _enlarged(y, size), cv2.INTER_LINEAR)
        coarse = cv2.resize(levels, (columns, rows), interpolation=cv2.INTER_AREA)
        usual = self._usual_levels(frame.frame_id, geometry, ranges, weights > 0, coarse)
        weights = _enlarged(weights, size).clip(0, 1) ** BLEND_POWER
        region = self._sums[top : top + size[1], left : left + size[0]]
        region[..., 0] += weights * (levels - _enlarged(usual, size))
        region[..., 1] += weights

    def _covered(self) -> tuple[int, int, int, int]:
        left, top, width, height = cv2.boundingRect((self._sums[..., 1] > 0).view(np.uint8))
        return left, top, width, height

    def _has_moved(self, sonar: str, pose: Table, reach: float) -> bool:
        last = self._last.get(sonar)
        if last is not None:
            near = math.dist(last[:3, 3].tolist(), pose[:3, 3].tolist()) < STEP * reach
            if near and last[:3, 0] @ pose[:3, 0] > math.cos(TURN):
                return False
        self._last[sonar] = pose
        return True

    def _usual_levels(
        self, sonar: str, geometry: FanGeometry, ranges: Table, inside: Table, levels: Table
    ) -> Table:
        bins = (ranges / geometry.range_max * PROFILE_BINS).astype(int).clip(0, PROFILE_BINS - 1)
        totals = [np.bincount(bins[inside], w, PROFILE_BINS) for w in (levels[inside], None)]
        key = sonar, round(10 * math.log(geometry.range_max))  # Each range setting has its own.
        faded = (1 - PROFILE_GAIN) * self._profiles.get(key, 0)
        sums, counts = self._profiles[key] = faded + np.array(totals)
        if not (known := np.flatnonzero(counts)).size:
            return np.zeros_like(ranges)
        centres = (known + 0.5) * geometry.range_max / PROFILE_BINS
        return np.asarray(np.interp(ranges, centres, sums[known] / counts[known]))

    def _make_room(self, west: float, south: float, east: float, north: float) -> list[int]:
        """Grow to hold these bounds. Returns their left and top, and their size in meshes."""
        if not self._sums.size:
            self._west, self._north = west, north
        while True:
            left = math.floor((west - self._west) / self._cell)
            top = math.floor((self._north - north) / self._cell)
            columns, rows = (int(s / self._cell / MESH) + 2 for s in (east - west, north - south))
            height, width = self._sums.shape[:2]
            lacking = [-top, top + rows * MESH - height, -left, left + columns * MESH - width]
            above, below, before, after = (max(n, GROWTH) if n > 0 else 0 for n in lacking)
            height, width = height + above + below, width + before + after
            if height * width <= MAX_PIXELS and max(height, width) <= MAX_SIDE:
                break
            self._halve()
        if above or below or before or after:
            self._sums = np.pad(self._sums, ((above, below), (before, after), (0, 0)))
            self._west -= before * self._cell
            self._north += above * self._cell
        return [left + before, top + above, columns, rows]

    def _halve(self) -> None:
        height, width = (side // 2 for side in self._sums.shape[:2])
        blocks = self._sums[: 2 * height, : 2 * width].reshape(height, 2, width, 2, 2)
        self._sums, self._cell = blocks.mean(axis=(1, 3)), 2 * self._cell


def copper(grey: Grey) -> Grey:
    """As BGR."""
    levels = np.linspace(0, 1, 256)
    stops = {0: (12, 6, 4), 0.35: (14, 52, 104), 0.7: (60, 152, 226), 1: (222, 248, 255)}
    channels = [
        np.interp(levels, list(stops), values) for values in zip(*stops.values(), strict=True)
    ]
    return np.column_stack(channels).astype(np.uint8)[grey]


def _project(points: Table, geometry: FanGeometry) -> tuple[Table, Table, Table, Table]:
    """For points in the sonar's axes: the pixel, the range, and a weight that is below 0 unseen."""
    ranges = np.linalg.norm(points, axis=-1).clip(1e-6)
    stretch = ranges / np.hypot(points[..., 0], points[..., 1]).clip(1e-6)
    x, y = geometry.pixel_at(points[..., 0] * stretch, points[..., 1] * stretch)
    inside = geometry.fan.clearance(x, y) / (FEATHER * geometry.fan.far)
    off_axis = np.abs(np.arcsin(points[..., 2] / ranges)) / geometry.vertical_fov
    return x - 0.5, y - 0.5, ranges, np.minimum(inside - 0.05, 2 * (1 - off_axis))


def _enlarged(mesh: Table, size: tuple[int, int]) -> Floats:
    return np.asarray(cv2.resize(mesh.astype(np.float32), size), np.float32)
