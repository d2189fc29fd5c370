"""Finding the range rings, spokes and grid lines that a viewer drew on a fan."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from sonar_perception.records import Grey, Indices
from sonar_perception.sonar.fan import QUARTER_TURN, Fan, Table
from sonar_perception.sonar.surround import Mask

LINE_REACH = 3  # Pixels from a line's middle to the echoes beside it, up to a USUAL_RADIUS.
USUAL_RADIUS = 800
LINE_CONTRAST = 36  # Levels by which a line stands out on both sides. Side lobes stay under it.
# A line stands out along this share of each quarter of its length, which a dashed one does too.
LINE_SHARE, QUARTERS, SAMPLES = 0.4, 4, 96
WATCHED_PATHS = 12


class LineWatch:
    """A few beams and arcs that show, for next to nothing, when rings or spokes appear."""

    def __init__(self, fan: Fan, shape: tuple[int, ...]) -> None:
        self._reach = round(_reach(fan))
        along = (np.arange(WATCHED_PATHS)[:, None] + 0.5) / WATCHED_PATHS
        beams = fan.from_polar(np.arange(fan.near, fan.far), fan.bearing_min + along * fan.fov)
        arcs = fan.from_polar(
            fan.far - along * (fan.far - fan.near) / 3,
            np.arange(fan.bearing_min, fan.bearing_max, 1 / fan.far),
        )
        points = np.hstack([beams, arcs]).clip(0, np.subtract(shape[::-1], 1)).astype(np.intp)
        self._pixels = points[..., 1] * shape[1] + points[..., 0]

    def sees_lines(self, image: Grey) -> bool:
        levels, reach = image.take(self._pixels), self._reach
        if levels.shape[1] <= 2 * reach:
            return False
        beside = np.maximum(levels[:, : -2 * reach], levels[:, 2 * reach :])
        stands_out = cv2.subtract(levels[:, reach:-reach], beside) >= LINE_CONTRAST
        return bool(
            np.count_nonzero(stands_out.sum(axis=0, dtype=np.uint8) >= WATCHED_PATHS / 2) >= 2
        )


def find_lines(image: Grey, fan: Fan, inside: Mask) -> Mask:
    """The pixels of thin lines that cross the whole fan, along a ring, a beam, a row or a column.

    The image is black outside its fan.
    """
    thin = _reach(fan)
    reaches, along = (thin, 2 * thin), (np.arange(SAMPLES) + 0.5) / SAMPLES
    # A ring too short for its samples is as likely the transducer's ringing.
    radii = np.arange(max(SAMPLES / 2 / fan.fov, fan.near - thin), fan.far + thin, 0.5)
    outward = fan.from_polar(1.0, fan.bearing_min + along * fan.fov) - fan[:2]
    rings = radii[_ridges(image, fan[:2] + radii[:, None, None] * outward, outward, reaches)]

    # Spokes merge near the apex, so they are judged further out.
    lengths = fan.near + (fan.far - fan.near) * (0.2 + 0.8 * along[:, None])
    turn = 1 / fan.far
    bearings = np.arange(fan.bearing_min - thin * turn, fan.bearing_max + thin * turn, turn)
    outward, sideways = (
        fan.from_polar(1.0, bearings + angle)[:, None] - fan[:2] for angle in (0, QUARTER_TURN)
    )
    spokes = bearings[_ridges(image, fan[:2] + lengths * outward, sideways, reaches)]

    rows, columns = _grid_rows(image, inside, reaches), _grid_rows(image.T, inside.T, reaches)
    # A wall or a cable may cross the beams too, and its side lobes draw a ring. It comes alone.
    if not (_runs(rows, thin) > 1 and _runs(columns, thin) > 1):
        rows, columns = rows[:0], columns[:0]
    drawn = np.zeros(image.shape, bool)
    if _runs(rings, thin) < 2 and not len(spokes) and not len(rows):
        return drawn
    y, x = np.nonzero(inside)
    radius, bearing = fan.to_polar(x + 0.5, y + 0.5)
    # A spoke keeps its width where the bearings that were found on it draw together.
    half_width = 1 + (1 - radius / fan.far) * thin / 2
    drawn[inside] = (_gap(radius, rings) <= 1) | (_gap(bearing, spokes) * radius <= half_width)
    drawn[rows] = drawn[:, columns] = True
    return drawn


def _reach(fan: Fan) -> float:
    return LINE_REACH * max(1, fan.far / USUAL_RADIUS)


def _runs(places: Table | Indices, reach: float) -> int:
    """How many separate lines these sorted places belong to."""
    return int(np.count_nonzero(np.diff(places, prepend=-np.inf) > 2 * reach))


def _gap(values: Table, marks: Table) -> Table:
    """The distance from each value to the nearest of the sorted marks."""
    bounded = np.r_[-1e9, marks, 1e9]
    after = np.searchsorted(bounded, values)
    return np.asarray(np.minimum(bounded[after] - values, values - bounded[after - 1]))


def _ridges(image: Grey, paths: Table, normals: Table, reaches: Sequence[float]) -> Mask:
    """Which paths, as rows of points, stand out from what lies on both sides of them."""
    if not len(paths):
        return np.zeros(0, bool)
    points, across = (paths - 0.5).astype(np.float32), normals.astype(np.float32)

    def levels_at(offset: float) -> Grey:
        moved = points + np.float32(offset) * across
        return np.asarray(
            cv2.remap(image, moved[..., 0], moved[..., 1], cv2.INTER_LINEAR), np.uint8
        )

    return _stand_out(levels_at, reaches)


def _grid_rows(image: Grey, inside: Mask, reaches: Sequence[float]) -> Indices:
    rows = np.flatnonzero(np.count_nonzero(inside, axis=1) >= SAMPLES // 2)[:, None]
    first, last = inside.argmax(axis=1), inside.shape[1] - 1 - inside[:, ::-1].argmax(axis=1)
    columns = first[rows] + (last - first)[rows] * np.arange(SAMPLES) // SAMPLES

    def levels_at(offset: float) -> Grey:
        return np.asarray(image[(rows + round(offset)).clip(0, len(image) - 1), columns])

    return rows[_stand_out(levels_at, reaches), 0]


def _stand_out(levels_at: Callable[[float], Grey], reaches: Sequence[float]) -> Mask:
    """Which rows of levels are brighter, or darker, than their neighbours at some reach."""
    middle = levels_at(0).astype(np.int16)
    found = np.zeros(len(middle), bool)
    for reach in reaches if len(middle) else ():
        before, after = levels_at(-reach), levels_at(reach)
        for contrast in (middle - np.maximum(before, after), np.minimum(before, after) - middle):
            shares = (contrast >= LINE_CONTRAST).reshape(len(middle), QUARTERS, -1).mean(axis=2)
            # Coarse speckle stands out here and there on every path.
            found |= shares.min(axis=1) >= LINE_SHARE + np.median(shares)
    return found
