"""The fan that best follows the edge of one shape."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.fan import QUARTER_TURN, Fan, Table
from sonar_perception.sonar.guesses import MIN_FOV, guesses
from sonar_perception.sonar.least_squares import adjusted, free_steps

MIN_RADIUS = 24  # Pixels.
MAX_NEAR = 0.9  # The near arc's radius over the far one's.
STRETCHES, MIN_STRETCH = (0.4, 2.5), 0.01
POINTS = 300  # Of the outline, in the fit.
MIN_SMOOTH, LONG_STROKE = 0.45, 18  # This share of an edge runs in strokes of so many pixels.
PART_POINTS = 64  # Along each arc and side, where a fit is judged.
INLIER_DISTANCE = 1.25  # Pixels, up to a picture of USUAL_SIDE, and in proportion beyond.
USUAL_SIDE = 800
# The scale of Tukey's loss in each Gauss-Newton step, in inlier distances.
ANNEALING = (8, 6, 4, 3, 2, 2)
# Support is the share of a fan's outline along which the picture has an edge.
MIN_SUPPORT, MIN_PART_SUPPORT, FULL_SUPPORT = 0.5, 0.25, 0.9
MIN_OBLONG_SUPPORT = 0.7  # With one more degree of freedom, a fan follows more shapes by chance.
MIN_ARC_SUPPORT = 0.4  # The far arc sets the scale, so it needs more than a side.
MIN_SHOWN = 0.4  # Support again, of the whole outline: a fan is not mostly out of view.
TILT_SUPPORT = 0.8  # What a fan needs that does not point along the picture's axes.
STRETCH_GAIN = 0.05  # The support that oblong pixels must add, to be believed.
SNAP_DISTANCE = 2  # An angle is a quarter turn if that moves the far arc by under so many pixels.
ALIGNED = math.radians(3)


class Fit(NamedTuple):
    fan: Fan
    support: float


class Outline:
    """The edge of one filled shape, without the parts where the picture's own edge cuts it."""

    def __init__(self, shape: Grey) -> None:
        contours, _ = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        self._shape, self._size = shape, np.array(shape.shape[::-1])
        self._whole = max(contours, key=cv2.contourArea)[:, 0] + 0.5
        self._edge = self._whole[self._in_view(self._whole, 1)]
        self._points = self._edge[:: len(self._edge) // POINTS + 1]
        self._tolerance = INLIER_DISTANCE * max(1, max(shape.shape) / USUAL_SIDE)

    def fit(self) -> Fit | None:
        if len(self._edge) < 2 * MIN_RADIUS or self._smooth_share() < MIN_SMOOTH:
            return None
        plausible = [fan for fan in guesses(self._whole, self._shape) if self._is_plausible(fan)]
        ranked = sorted(plausible, key=self._cost)
        square = self._best([fan for fan in ranked if fan.stretch == 1][:2], stretching=False)
        if square and square.support > 1 - STRETCH_GAIN:
            return square
        oblong = self._best([fan for fan in ranked if _is_aligned(fan)][:2], stretching=True)
        if oblong and oblong.support >= max(
            MIN_OBLONG_SUPPORT, square.support + STRETCH_GAIN if square else 0
        ):
            return oblong
        return square

    def _smooth_share(self) -> float:
        """How much of the edge runs in long strokes. It is a quick way to pass over an echo's."""
        corners = cv2.approxPolyDP(self._whole.astype(np.float32), 2 * self._tolerance, True)[:, 0]
        ends = np.roll(corners, -1, axis=0)
        lengths = np.linalg.norm(ends - corners, axis=1)[self._in_view((ends + corners) / 2, 2)]
        return float(lengths[lengths >= LONG_STROKE].sum() / max(1, lengths.sum()))

    def _best(self, starts: list[Fan], *, stretching: bool) -> Fit | None:
        best = None
        for start in starts:
            fan = self._refined(start, stretching=stretching) if self._cost(start) < 0.8 else None
            fit = self._judged(fan) if fan else None
            if fan and fan.is_tilted and not (fit and fit.support >= TILT_SUPPORT):
                fit = self._aligned(fan, stretching=stretching)
            if fit and (best is None or fit.support > best.support):
                best = fit
            if best and best.support >= FULL_SUPPORT:
                break
        return best

    def _aligned(self, tilted: Fan, *, stretching: bool) -> Fit | None:
        """Few fans are tilted. More often one side is hidden, and the other one is right."""
        direction = _nearest_quarter(tilted.direction)
        half_fovs = (tilted.bearing_max + side * (tilted.direction - direction) for side in (1, -1))
        starts = (
            tilted._replace(bearing_min=-half, bearing_max=half, direction=direction)
            for half in half_fovs
        )
        fans = (self._refined(fan, stretching=stretching, turning=False) for fan in starts)
        fits = filter(None, (self._judged(fan) for fan in fans if fan))
        return max(fits, key=lambda fit: fit.support, default=None)

    def _in_view(self, points: Table, margin: float) -> Table:
        inside: Table = ((points > margin) & (points < self._size - margin)).all(axis=1)
        return inside

    def _residuals(self, fan: Fan) -> Table:
        # The centres of a shape's outermost pixels lie half a pixel inside it.
        return fan.clearance(*self._points.T) - 0.5

    def _cost(self, fan: Fan) -> float:
        return float(np.minimum(np.abs(self._residuals(fan)) / (8 * self._tolerance), 1).mean())

    def _is_plausible(self, fan: Fan) -> bool:
        return (
            MIN_RADIUS <= fan.far <= 6 * self._size.max()
            and fan.near <= MAX_NEAR * fan.far
            and fan.fov >= MIN_FOV
            and STRETCHES[0] <= fan.stretch <= STRETCHES[1]
        )

    def _refined(self, fan: Fan, *, stretching: bool, turning: bool = True) -> Fan | None:
        steps = free_steps(fan, turning=turning, stretching=stretching)
        fan = adjusted(fan, self._residuals, steps, [s * self._tolerance for s in ANNEALING])
        if not self._is_plausible(fan):
            return None
        # Sides that run along the picture's edge show nowhere, and are free to wander.
        is_half_disc = abs(fan.bearing_max - QUARTER_TURN) < 2 * ALIGNED
        if is_half_disc and not self._in_view(np.array([fan[:2]]), 3)[0]:
            fan = fan._replace(bearing_min=-QUARTER_TURN, bearing_max=QUARTER_TURN)
        return _snapped(fan)

    def _judged(self, fan: Fan) -> Fit | None:
        """The fan with its support, unless too little of its far arc or of a side shows."""
        far_arc, _, *sides = map(self._supported, fan.parts(PART_POINTS))
        sides = [side for side in sides if len(side) >= 8 and fan.fov < math.tau]
        support = float(np.concatenate([far_arc, *sides]).mean()) if len(far_arc) >= 8 else 0
        if support < MIN_SUPPORT or min(p.mean() for p in (far_arc, *sides)) < MIN_PART_SUPPORT:
            return None
        # An arc alone may be an echo, unless it is most of a half or whole disc.
        if len(sides) < 2 and (
            fan.fov < 0.9 * math.pi or far_arc.sum() < MIN_SUPPORT * PART_POINTS
        ):
            return None
        shown = sum(part.sum() for part in (far_arc, *sides)) / (3 * PART_POINTS)
        if fan.fov < 0.9 * math.pi and shown < MIN_SHOWN:
            return None
        # Most of the shape's own edge lies on the fan too, so it is no corner of a rectangle.
        explained = float((np.abs(self._residuals(fan)) < 3 * self._tolerance).mean())
        if explained < MIN_SHOWN or far_arc.mean() < (
            MIN_ARC_SUPPORT if fan.stretch == 1 else MIN_SUPPORT
        ):
            return None
        if not sides:  # A disc follows the arc of any wide fan.
            support = min(support, explained)
        return Fit(fan, support)

    def _supported(self, points: Table) -> Table:
        """For each of the points that is in view, whether the edge passes it."""
        points = points[self._in_view(points, 2)]
        gaps = points[:, 0, None] - self._edge[:, 0], points[:, 1, None] - self._edge[:, 1]
        nearest: Table = (gaps[0] ** 2 + gaps[1] ** 2).min(axis=1)
        return (nearest <= (self._tolerance + 0.5) ** 2).astype(float)


def _nearest_quarter(angle: float) -> float:
    return round(angle / QUARTER_TURN) * QUARTER_TURN


def _is_aligned(fan: Fan) -> bool:
    """A picture is resized along its own axes, so only then can its pixels be oblong."""
    return abs(fan.direction - _nearest_quarter(fan.direction)) < ALIGNED


def _snapped(fan: Fan) -> Fan:
    slack = SNAP_DISTANCE / fan.far
    half_fov, direction = (
        _nearest_quarter(angle) if abs(angle - _nearest_quarter(angle)) < slack else angle
        for angle in (min(fan.bearing_max, math.pi), fan.direction)
    )
    direction = 0.0 if half_fov == math.pi else math.remainder(direction, math.tau)
    stretch = fan.stretch if abs(fan.stretch - 1) > MIN_STRETCH else 1.0
    return fan._replace(
        stretch=stretch,
        near=max(fan.near, 0.0),
        bearing_min=-half_fov,
        bearing_max=half_fov,
        direction=direction,
    )
