"""Range rings, spokes, grids and text that a viewer drew over the echoes."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.records import Grey, Indices
from sonar_perception.sonar.fan import Fan, Table

LINE_REACH = 3  # Pixels from a line's middle to the echoes beside it, up to a USUAL_RADIUS.
USUAL_RADIUS = 800
LINE_CONTRAST = 36  # Levels by which a line stands out on both sides. Side lobes stay under it.
# A line stands out along this share of each quarter of its length, which a dashed one does too.
LINE_SHARE, QUARTERS, SAMPLES = 0.4, 4, 96
# Text is at least this bright. Each pixel of it, and a word's best quarter, stand out by so much.
INK, INK_CONTRAST, WORD_CONTRAST = 170, 60, 120
TEXT_HEIGHTS = (6, 48)
WATCHED_PATHS = 12
MAX_COVER = 0.4  # Of the fan. What seems to cover more is no drawing.
PROBES, PROBE_TOLERANCE, STILL_DRAWN = 200, 24, 0.6

Mask = NDArray[np.bool_]


class Drawings:
    """The drawn pixels of one layout, each with the nearest pixel that shows an echo."""

    def __init__(self, image: Grey, drawn: Mask, inside: Mask) -> None:
        self.pixels: Indices = np.flatnonzero(drawn & inside)
        clear = inside & ~drawn
        depth, nearest = cv2.distanceTransformWithLabels(
            (~clear).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        self._donors = np.flatnonzero(clear)[nearest.take(self.pixels) - 1]
        # Deep in a logo, neighbours would draw streaks. Quiet pixels from anywhere draw speckle.
        is_deep, levels = depth.take(self.pixels) > LINE_REACH, image[clear]
        quiet = np.flatnonzero(clear)[np.abs(levels - np.median(levels)) <= 16]
        if len(quiet):
            self._donors[is_deep] = np.random.default_rng(0).choice(quiet, is_deep.sum())
        # The mask has a rim, so only the pixels that stand out most vouch for it.
        contrast = np.abs(image.take(self.pixels).astype(int) - image.take(self._donors))
        core = self.pixels[contrast >= np.quantile(contrast, 0.75)]
        self._probes = core[:: len(core) // PROBES + 1]
        self._levels = image.take(self._probes).astype(np.int16)

    def are_in(self, image: Grey) -> bool:
        unchanged = np.abs(image.take(self._probes) - self._levels) <= PROBE_TOLERANCE
        return np.count_nonzero(unchanged) >= STILL_DRAWN * len(unchanged)

    def inpainted(self, image: Grey) -> Grey:
        """Copying a neighbour keeps the speckle, which a blend would smooth into a new line."""
        result = image.copy()
        result.reshape(-1)[self.pixels] = image.take(self._donors)
        return result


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
        return np.count_nonzero(stands_out.sum(axis=0, dtype=np.uint8) >= WATCHED_PATHS / 2) >= 2


def find_drawings(image: Grey, fan: Fan, inside: Mask, foreign: Mask | None) -> Drawings | None:
    """In an image that is black outside its fan. `foreign` pixels are in no colour of the map."""
    lines = _lines(image, fan, inside)
    # A ring's label may touch the ring.
    marks = _text(np.where(lines, cv2.erode(image, np.ones((5, 5), np.uint8)), image))
    if foreign is not None:
        marks |= foreign & inside
    drawn = cv2.dilate(marks.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    drawn |= lines
    covered = np.count_nonzero(drawn & inside) / max(1, np.count_nonzero(inside))
    return Drawings(image, drawn, inside) if 0 < covered < MAX_COVER else None


def _lines(image: Grey, fan: Fan, inside: Mask) -> Mask:
    """Thin lines that cross the whole fan, along a ring, a beam, a row or a column."""
    reach = _reach(fan)
    along = (np.arange(SAMPLES) + 0.5) / SAMPLES
    drawn = np.zeros(image.shape, bool)

    radii = np.arange(fan.near, fan.far + 1, 0.5)
    bearings = fan.bearing_min + along * fan.fov
    is_ring = _ridges(
        image, *(fan.from_polar(radii[:, None] + step, bearings) for step in (0, -reach, reach))
    )
    # Spokes merge near the apex, so they are judged further out.
    start, turn = fan.near + (fan.far - fan.near) / 5, 1 / fan.far
    spokes, lengths = (
        np.arange(fan.bearing_min, fan.bearing_max, turn),
        start + along * (fan.far - start),
    )
    is_spoke = _ridges(
        image,
        *(fan.from_polar(lengths, spokes[:, None] + step / lengths) for step in (0, -reach, reach)),
    )
    rows = _grid_rows(image, inside, round(reach))
    columns = _grid_rows(image.T, inside.T, round(reach))
    # One line alone across the beams may be a wall or a cable.
    along_beams, across_beams = (rows, columns) if fan.quarter_turns % 2 else (columns, rows)
    crossings = _runs(radii[is_ring], reach) + _runs(across_beams, reach)
    if crossings < 2 and not (is_spoke.any() or len(along_beams)):
        return drawn
    if is_ring.any() or is_spoke.any():
        y, x = np.nonzero(inside)
        radius, bearing = fan.to_polar(x + 0.5, y + 0.5)
        drawn[inside] = (_gap(radius, radii[is_ring]) <= 1) | (
            _gap(bearing, spokes[is_spoke]) * radius <= _spoke_reach(radius / fan.far, reach)
        )
    drawn[rows] = drawn[:, columns] = True
    return drawn


def _reach(fan: Fan) -> float:
    return LINE_REACH * max(1, fan.far / USUAL_RADIUS)


def _runs(places: Table | Indices, reach: float) -> int:
    """How many separate lines these sorted places belong to."""
    return int(np.count_nonzero(np.diff(places, prepend=-np.inf) > 2 * reach))


def _spoke_reach(share_of_range: Table, reach: float) -> Table:
    """A spoke keeps its width where the bearings that were found on it draw together."""
    return 1 + (1 - share_of_range) * reach / 3


def _gap(values: Table, marks: Table) -> Table:
    """The distance from each value to the nearest of the sorted marks."""
    bounded = np.r_[-1e9, marks, 1e9]
    after = np.searchsorted(bounded, values)
    return np.minimum(bounded[after] - values, values - bounded[after - 1])


def _ridges(image: Grey, *paths: Table) -> Mask:
    """Which paths (rows of points) stand out from the paths on either side of them."""
    maps = ((path - 0.5).astype(np.float32) for path in paths)
    return _stand_out(*(cv2.remap(image, points, None, cv2.INTER_LINEAR) for points in maps))  # type: ignore[call-overload]


def _grid_rows(image: Grey, inside: Mask, reach: int) -> Indices:
    widths = np.count_nonzero(inside, axis=1)
    rows = np.flatnonzero(widths >= SAMPLES)
    rows = rows[(rows >= reach) & (rows < len(image) - reach), None]
    first, last = inside.argmax(axis=1), inside.shape[1] - 1 - inside[:, ::-1].argmax(axis=1)
    columns = first[rows] + (last - first)[rows] * np.arange(SAMPLES) // SAMPLES
    return rows[_stand_out(*(image[rows + step, columns] for step in (0, -reach, reach))), 0]


def _stand_out(middle: Grey, before: Grey, after: Grey) -> Mask:
    levels = middle.astype(np.int16)
    bright, dark = levels - np.maximum(before, after), np.minimum(before, after) - levels
    shape = (2, len(middle), QUARTERS, SAMPLES // QUARTERS)
    shares = (np.array([bright, dark]) >= LINE_CONTRAST).reshape(shape).mean(axis=3)
    # Speckle stands out here and there, and rivals a dashed line's share only by chance.
    usual = np.median(shares.mean(axis=2), axis=1, keepdims=True) if len(middle) else 0
    return np.asarray((shares.min(axis=2) >= LINE_SHARE + usual).any(axis=0))


def _text(image: Grey) -> Mask:
    """Words: rows of separate thin strokes with hard edges. An echo fades at its edges."""
    contrast = cv2.morphologyEx(image, cv2.MORPH_TOPHAT, np.ones((5, 5), np.uint8))
    # Halfway from what is behind a stroke up to the brightest level near it.
    ink = cv2.dilate(image, np.ones((5, 5), np.uint8))
    strokes = (ink >= INK) & (contrast >= INK_CONTRAST) & (contrast >= ink - image)
    joined = cv2.morphologyEx(strokes.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 9), np.uint8))
    text = np.zeros(image.shape, bool)
    for contour in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        word = np.s_[y : y + height, x : x + width]
        is_tall = TEXT_HEIGHTS[0] <= height <= min(width, TEXT_HEIGHTS[1])
        if is_tall and _is_word(contrast[word], strokes[word]):
            # With its points and units, which may stand apart.
            line = np.s_[max(0, y - 1) : y + height + 2, max(0, x - height) : x + width + height]
            text[line] |= strokes[line]
    return text


def _is_word(contrast: Grey, strokes: Mask) -> bool:
    """Whether two or more letters stand on one line, and rise sharply from what is behind them."""
    _, _, sizes, _ = cv2.connectedComponentsWithStats(strokes.astype(np.uint8))
    tops, heights = sizes[1:, cv2.CC_STAT_TOP], sizes[1:, cv2.CC_STAT_HEIGHT]
    feet = np.sort((tops + heights)[heights >= 0.55 * len(strokes)])
    is_sharp = np.quantile(contrast[strokes], 0.75) >= WORD_CONTRAST
    return bool((np.diff(feet) <= 1).any() and 0.2 < strokes.mean() < 0.7 and is_sharp)
