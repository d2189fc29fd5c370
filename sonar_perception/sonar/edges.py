"""Locating a picture's edges near a path, to a fraction of a pixel."""

from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.records import Floats, Grey
from sonar_perception.sonar.fan import QUARTER_TURN, Fan, Table
from sonar_perception.sonar.palettes import PERCEIVED
from sonar_perception.sonar.surround import Mask

POINTS = 11  # In a segment. Their median is blind to speckle, and to a line that crosses it.
STEP = 0.5
INSETS = np.arange(-7, 9.1, STEP)  # Pixels inside the path, at which the picture is read.
MIDDLES = INSETS[1:-1]
NEARBY = 4.0  # Pixels from the path, at which an edge counts for about half.
FIRST_EDGE = 0.35  # Of the strongest edge: what one further out needs to be taken instead.
# The inner edge of a drawn line is at least this share of its outer one, and at most so far in.
SECOND_EDGE, MAX_LINE_WIDTH = 0.15, 4.0
DEPTHS = np.arange(0, MAX_LINE_WIDTH + 2, STEP / 2)
RINGING = 0.2  # Of an edge's strength: what JPEG may add just outside it.
FAINTEST_LINE = 6  # Levels.
FAINTEST, SALIENCE = 0.4, 3  # An edge's least strength: in levels, and over the noise outside it.


class Path(NamedTuple):
    """Segments of points, shaped (segments, POINTS, 2), and a pixel's step inward from each."""

    points: Table
    inward: Table

    @classmethod
    def arc(cls, fan: Fan, start: float, end: float, segments: int) -> "Path":
        """Along the far arc, between two bearings."""
        bearings = _spread(start, end, segments)
        return cls(fan.from_polar(fan.far, bearings), fan[:2] - fan.from_polar(1.0, bearings))

    @classmethod
    def side(cls, fan: Fan, bearing: float, start: float, end: float, segments: int) -> "Path":
        """Along a beam, between two radii."""
        points = fan.from_polar(_spread(start, end, segments), bearing)
        inward = fan.from_polar(1.0, bearing - np.sign(bearing) * QUARTER_TURN) - fan[:2]
        return cls(points, np.broadcast_to(inward, points.shape))

    def shows_in(self, shape: tuple[int, ...]) -> Mask:
        """Which segments have a pixel of the picture outside them."""
        outside = self.points - self.inward
        return np.asarray(((outside > 0) & (outside < shape[1::-1])).all(axis=(1, 2)))

    def in_view(self, shape: tuple[int, ...]) -> "Path":
        kept = self.shows_in(shape)
        return Path(self.points[kept], self.inward[kept])

    def colours(self, picture: Grey, insets: Table) -> Floats:
        """Shaped (segments, insets, channels, POINTS)."""
        points = self.points + insets[:, None, None, None] * self.inward - 0.5
        x, y = points.reshape(len(insets), -1, 2).astype(np.float32).transpose(2, 0, 1)
        pixels = cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        colours = pixels @ (PERCEIVED / 2) if picture.ndim == 3 else pixels
        shape = len(insets), len(self.points), POINTS, -1
        return np.ascontiguousarray(colours.reshape(shape).transpose(1, 0, 3, 2), np.float32)


class Edges(NamedTuple):
    """One for each segment of a path that is in view."""

    points: Table  # NaN where the picture is flat.
    inward: Table
    line_width: float = (
        0.0  # Of a line that is drawn along the path. The points are on its outside.
    )
    blur: float = 0.0  # How far in the edge lasts, in pixels, where no line shows.

    def middles(self, line_width: float) -> Table:
        return self.points + self.inward * line_width / 2


def find_edges(picture: Grey, path: Path, reach: float, faintest: float = FAINTEST) -> Edges:
    """The outermost edge that most segments show, sought within `reach` pixels of their median."""
    path = path.in_view(picture.shape)
    if not len(path.points):
        return Edges(np.zeros((0, 2)), np.zeros((0, 2)))
    colours = path.colours(picture, INSETS)
    profiles = np.sort(colours)[..., POINTS // 2]  # Several times quicker than np.median.
    slopes = np.linalg.norm(profiles[:, 2:] - profiles[:, :-2], axis=2)
    # On a surround that is as bright as the water, only the speckle starts at the edge.
    speckle = np.sort(np.abs(colours - profiles[..., None]).sum(axis=2))[..., 3 * POINTS // 4]
    strength = np.maximum(slopes, speckle[:, 2:] - speckle[:, :-2])
    common = np.median(strength, axis=0, keepdims=True)
    [usual] = MIDDLES[_first_peaks(common / (1 + (MIDDLES / NEARBY) ** 4))]
    peaks = _first_peaks(strength, np.abs(MIDDLES - usual) <= reach)
    insets = _peak_middles(strength, peaks)
    noise = np.quantile(strength[:, : max(2, np.searchsorted(MIDDLES, usual - 1.5))], 0.3, axis=1)
    deeper = (strength * (np.abs(MIDDLES - insets[:, None] - 2.5) <= 2.5)).max(axis=1)
    least = np.maximum(np.maximum(SALIENCE * noise, RINGING * deeper), faintest)
    is_seen = strength[np.arange(len(peaks)), peaks] >= least
    inward = path.inward[:, POINTS // 2]
    points = path.points[:, POINTS // 2] + np.where(is_seen, insets, np.nan)[:, None] * inward
    if not is_seen.any():
        return Edges(points, inward)
    rows = zip(insets[is_seen], slopes[is_seen], strict=True)
    shape = np.median([np.interp(inset + DEPTHS, MIDDLES, row) for inset, row in rows], axis=0)
    return Edges(points, inward, *_line_and_blur(shape))


def _line_and_blur(slopes: Table) -> tuple[float, float]:
    """From the slopes at DEPTHS behind an edge: how far in a second one runs, and its own width."""
    prominence = (slopes - np.minimum.accumulate(slopes)) * (DEPTHS <= MAX_LINE_WIDTH)
    second = prominence.argmax()
    if prominence[second] > max(SECOND_EDGE * slopes[0], slopes[second:].min(), FAINTEST_LINE):
        return float(DEPTHS[second]), 0.0
    return 0.0, float(DEPTHS[np.argmax(slopes - slopes.min() <= np.ptp(slopes) / 4)])


def _spread(start: float, end: float, segments: int) -> Table:
    shares = (np.arange(segments * POINTS) + 0.5) / (segments * POINTS)
    return (start + shares * (end - start)).reshape(segments, POINTS)


def _first_peaks(strength: Table, is_near: Table | bool = True) -> Table:
    """The place of each row's outermost strong peak, among those that are near."""
    rises = np.diff(strength, prepend=np.inf, append=np.inf)
    heights = strength * ((rises[:, :-1] > 0) & (rises[:, 1:] <= 0) & is_near)
    return np.asarray((heights >= FIRST_EDGE * heights.max(axis=1, keepdims=True)).argmax(axis=1))


def _peak_middles(strength: Table, peaks: Table) -> Table:
    """The centroid of each peak's upper half."""
    heights = np.take_along_axis(strength, peaks[:, None], axis=1)
    weights = (strength - heights / 2).clip(0) * (np.abs(MIDDLES - MIDDLES[peaks, None]) <= 1)
    return np.asarray(weights @ MIDDLES / (weights.sum(axis=1) + 1e-9))
