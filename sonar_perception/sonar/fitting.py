"""Fitting a fan to the outline that a picture shows, past the text and logos around it."""

import math
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.fan import QUARTER_TURN, Fan, Table
from sonar_perception.sonar.guesses import MIN_FOV, guesses, sector
from sonar_perception.sonar.surround import Colour, foregrounds, large_shapes

MIN_AREA = 0.05  # Of a fan, as a share of the picture.
MIN_RADIUS = 24  # Pixels.
CROP_SIDE = 160  # A smaller picture is likely a crop, so only a flawless upright fan counts in it.
MAX_NEAR = 0.9  # The near arc's radius over the far one's.
STRETCHES = (0.4, 2.5)
POINTS = 300  # Of the outline, in the fit.
PART_POINTS = 64  # Along each arc and side, where a fit is judged.
INLIER_DISTANCE = 1.25  # Pixels, up to a picture of USUAL_SIDE, and in proportion beyond.
USUAL_SIDE = 800
# The scale of Tukey's loss in each Gauss-Newton step, in inlier distances.
ANNEALING = (8, 6, 4, 3, 2, 2)
# Support is the share of a fan's outline along which the picture has an edge.
MIN_SUPPORT, MIN_PART_SUPPORT, FULL_SUPPORT = 0.5, 0.25, 0.9
STRETCH_GAIN = 0.05  # The support that oblong pixels must add, to be believed.
SNAP_DISTANCE = 2  # An angle is a quarter turn if that moves the far arc by under so many pixels.
ALIGNED = math.radians(3)


class Fit(NamedTuple):
    fan: Fan
    support: float


def fit_fan(picture: Grey, surround: list[Colour]) -> Fan | None:
    """The fan whose outline a grey or BGR picture shows, or None if it shows none."""
    best: Fit | None = None
    is_small = max(picture.shape[:2]) < CROP_SIDE
    for mask in islice(foregrounds(picture, surround), 2 * len(surround) if is_small else None):
        for shape in large_shapes(mask, MIN_AREA):
            fit = _Outline(shape).fit() if shape.any() else None
            if not fit or not _is_a_step(picture, fit.fan):
                continue
            if is_small and (
                fit.support < FULL_SUPPORT or fit.fan.direction or fit.fan.fov > math.pi
            ):
                continue
            # A smaller fan within the first may be no more than a band of even brightness.
            if not best or fit.support * fit.fan.far > best.support * best.fan.far:
                best = fit._replace(fan=_with_near_echoes(fit.fan, mask))
            if best.support >= FULL_SUPPORT:
                return best.fan
    return best.fan if best else None


def _is_a_step(picture: Grey, fan: Fan) -> bool:
    """Whether the outside is flat right up to the outline. Around an echo, it fades."""
    inside, edge, close, beyond = (
        cv2.remap(
            picture,
            *(np.delete(fan.parts(PART_POINTS, inset), 1, 0) - 0.5).astype(np.float32).T,
            cv2.INTER_NEAREST,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for inset in (4, 1, -3, -9)
    )
    step = np.maximum(cv2.absdiff(inside, close), cv2.absdiff(edge, close))
    return bool(np.median(cv2.absdiff(close, beyond)) <= np.quantile(step, 0.75) / 4)


def _with_near_echoes(fan: Fan, mask: Grey) -> Fan:
    """What looks like the near arc may be a band of quiet water, with echoes before it."""
    radii, bearings = np.linspace(0, fan.near - 8, 24), np.linspace(-0.4, 0.4, 9) * fan.fov
    x, y = fan.from_polar(radii[:, None], bearings).astype(np.float32).T
    is_lit = cv2.remap(mask, x, y, cv2.INTER_NEAREST).mean() > 0.2 * 255
    return fan._replace(near=0.0) if is_lit else fan


class _Outline:
    """The edge of one filled shape, without the parts where the picture's own edge cuts it."""

    def __init__(self, shape: Grey) -> None:
        contours, _ = cv2.findContours(shape, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        self._shape, self._size = shape, np.array(shape.shape[::-1])
        self._whole = max(contours, key=cv2.contourArea)[:, 0] + 0.5
        self._edge = self._whole[self._in_view(self._whole, 1)]
        self._points = self._edge[:: len(self._edge) // POINTS + 1]
        self._tolerance = INLIER_DISTANCE * max(1, max(shape.shape) / USUAL_SIDE)

    def fit(self) -> Fit | None:
        if len(self._edge) < 2 * MIN_RADIUS:
            return None
        plausible = filter(self._is_plausible, guesses(self._whole, self._shape))
        ranked = sorted(plausible, key=self._cost)
        square = self._best([fan for fan in ranked if fan.stretch == 1][:2], stretching=False)
        if square and square.support > 1 - STRETCH_GAIN:
            return square
        oblong = self._best([fan for fan in ranked if _is_aligned(fan)][:2], stretching=True)
        if oblong and oblong.support >= (square.support if square else MIN_SUPPORT) + STRETCH_GAIN:
            return oblong
        return square

    def _best(self, starts: list[Fan], *, stretching: bool) -> Fit | None:
        best = None
        for start in starts:
            fan = self._refined(start, stretching=stretching) if self._cost(start) < 0.8 else None
            fit = self._judged(fan) if fan else None
            if fit and (best is None or fit.support > best.support):
                best = fit
            if best and best.support >= FULL_SUPPORT:
                break
        return best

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

    def _refined(self, fan: Fan, *, stretching: bool) -> Fan | None:
        """Iteratively reweighted least squares, so that what touches the fan has no say."""

        def fan_of(values: Table) -> Fan:
            near, far, half_fov, direction, stretch = values[2:].tolist()
            return sector(values[:2], near, far, half_fov, direction, stretch)

        values = np.array([*fan[:4], fan.bearing_max, fan.direction, fan.stretch])
        # Each is a step that moves the outline by about a pixel.
        steps = np.diag([1, 1, 1, 1, *[1 / fan.far] * 3])[: 7 if stretching else 6]
        for scale in ANNEALING:
            residuals = self._residuals(fan_of(values))
            moved = [self._residuals(fan_of(values + step / 20)) for step in steps]
            jacobian = (moved - residuals) * 20
            weights = (1 - (residuals / (scale * self._tolerance)) ** 2).clip(0) ** 2
            # The damping holds still what no point bears on, such as a near arc out of view.
            normal = (jacobian * weights) @ jacobian.T + 1e-3 * np.eye(len(steps))
            values -= np.linalg.solve(normal, jacobian @ (weights * residuals)) @ steps
            if not self._is_plausible(fan_of(values)):
                return None
        return _snapped(fan_of(values))

    def _judged(self, fan: Fan) -> Fit | None:
        """The fan with its support, unless too little of its far arc or of a side shows."""
        far_arc, near_arc, *sides = map(self._supported, fan.parts(PART_POINTS))
        sides = [side for side in sides if len(side) >= 8 and fan.fov < math.tau]
        support = float(np.concatenate([far_arc, *sides]).mean()) if len(far_arc) >= 8 else 0
        if support < MIN_SUPPORT or min(p.mean() for p in (far_arc, *sides)) < MIN_PART_SUPPORT:
            return None
        # An arc alone may be an echo, unless it is most of a half or whole disc.
        if len(sides) < 2 and (
            fan.fov < 0.9 * math.pi or far_arc.sum() < MIN_SUPPORT * PART_POINTS
        ):
            return None
        has_near_arc = len(near_arc) and near_arc.mean() >= MIN_SUPPORT and fan.near > 4
        return Fit(fan if has_near_arc else fan._replace(near=0.0), support)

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
    return fan._replace(
        near=max(fan.near, 0.0), bearing_min=-half_fov, bearing_max=half_fov, direction=direction
    )
