"""Tracing a rough fan on the picture itself, to place it exactly or to find that it is none.

A mask's outline has a JPEG's fringe and half of any drawn line, and a pixel on the sides of a
narrow fan moves its apex by six.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.edges import Path, find_edges
from sonar_perception.sonar.fan import QUARTER_TURN, Fan, Table
from sonar_perception.sonar.least_squares import (
    adjusted,
    free_steps,
    jacobian,
    normal_matrix,
    stepped,
)
from sonar_perception.sonar.surround import Mask

SIDE_SEGMENTS, ARC_SEGMENTS = 16, (14, 48)
MIN_SEGMENTS = 4  # A part with fewer in view is hidden.
# For each pass, in pixels: how far edges are sought, and the scales of Tukey's loss.
PASSES = ((5, (6, 4, 3)), (2.5, (3, 2)), (2, (2, 1.5)), (1.5, (1.5, 1.2)))
INLIER_DISTANCE, USUAL_RADIUS = 0.7, 500  # Pixels, and in proportion for a larger fan.
# Support is the share of the segments in view on which the edge lies.
MIN_SUPPORT, MIN_ARC_SUPPORT, MIN_SIDE_SUPPORT = 0.6, 0.45, 0.3
# A tilt or oblong pixels give the fit more freedom, so the sides or the arc then need more.
MIN_TILTED_SUPPORT, MIN_OBLONG_SUPPORT = 0.55, 0.85
# A fan that is so near to the picture's axes, or to square pixels, is also tried without.
SLIGHT_SKEW, SLIGHT_STRETCH, FREEDOM_GAIN = math.radians(2), 0.05, 0.1
SHORT_ARC, TRIED_STRETCHES = math.radians(50), (0.75, 1.2, 1.4)
CURVED = 2  # A true arc's points lie this many times nearer to it than to a straight line.
MIN_NOISE = 0.12  # Pixels by which a segment's edge is off.
# Pixels by which all of a side may be off: a crisp one, and one whose blur may hide a drawn line.
CRISP_BIAS, BLURRED_BIAS, CRISP = 0.2, 0.5, 1.5


class Trace(NamedTuple):
    fan: Fan
    support: float
    error: float  # By how much positions may be off, as a share of the range.


def trace(picture: Grey, rough: Fan) -> Trace | None:
    """None where the picture's edges do not follow the far arc and the sides."""
    plain, skew = rough, math.remainder(rough.direction, QUARTER_TURN)
    if abs(skew) < SLIGHT_SKEW:
        plain = plain._replace(direction=rough.direction - skew)
    if abs(rough.stretch - 1) < SLIGHT_STRETCH:
        plain = plain._replace(stretch=1.0)
    simple = _traced(picture, plain)
    free = _traced(picture, rough) if rough != plain else None
    if simple and not free and simple.support < 1 - FREEDOM_GAIN:
        free = _oblong(picture, simple.fan)
    # Slightly oblong pixels would let a half disc reach to the edge of its panel.
    if rough.stretch != plain.stretch and abs(rough.fov - math.pi) < SLIGHT_SKEW:
        return simple
    return free if free and (not simple or free.support > simple.support + FREEDOM_GAIN) else simple


def _oblong(picture: Grey, fan: Fan) -> Trace | None:
    """The same sides, with oblong pixels. A circle follows much of a short arc that has them."""
    if fan.fov > SHORT_ARC or fan.stretch != 1 or fan.direction % math.pi:
        return None
    traces = []
    for stretch in TRIED_STRETCHES:
        half = math.atan(stretch * math.tan(fan.bearing_max))
        start = fan._replace(bearing_min=-half, bearing_max=half, stretch=stretch)
        traces.append(_traced(picture, start))
    return max(filter(None, traces), key=lambda found: found.support, default=None)


def outline_paths(fan: Fan) -> list[Path]:
    """The far arc, and the sides if there are any."""
    segments = int(np.clip(fan.fov * SIDE_SEGMENTS, *ARC_SEGMENTS))
    bearings = fan.bearing_min, fan.bearing_max
    sides = [Path.side(fan, bearing, fan.near, fan.far, SIDE_SEGMENTS) for bearing in bearings]
    return [Path.arc(fan, *bearings, segments), *sides * (fan.fov < math.tau)]


def tolerance(fan: Fan) -> float:
    return INLIER_DISTANCE * max(1, fan.far / USUAL_RADIUS)


def offsets(fan: Fan, parts: list[Table]) -> list[Table]:
    """How far inside the far arc, and then each side, that part's points lie."""
    (radii, _), *sides = (fan.to_polar(*points.T) for points in parts)
    limits = (fan.bearing_min, 1), (fan.bearing_max, -1)
    pairs = zip(sides, limits, strict=False)
    return [fan.far - radii, *(sign * r * np.sin(b - limit) for (r, b), (limit, sign) in pairs)]


def _residuals(parts: list[Table], fan: Fan) -> Table:
    return np.concatenate(offsets(fan, parts))


def _traced(picture: Grey, rough: Fan) -> Trace | None:
    fan, scale = rough, tolerance(rough) / INLIER_DISTANCE
    steps = free_steps(fan, turning=fan.is_tilted, stretching=fan.stretch != 1)
    for reach, scales in PASSES:
        edges, bias = _outline_edges(picture, fan, reach)
        parts = [points[np.isfinite(points[:, 0])] for points in edges]
        if len(parts[0]) < MIN_SEGMENTS:
            return None
        fan = adjusted(fan, partial(_residuals, parts), steps, [scale * s for s in scales])
        if not 0 < fan.fov <= math.tau or fan.far <= fan.near or fan.stretch <= 0:
            return None
    hits = [np.abs(gaps) <= tolerance(fan) for gaps in offsets(fan, edges)]
    inliers = [points[hit] for points, hit in zip(edges, hits, strict=True)]
    support = float(np.concatenate(hits).mean())
    if support < MIN_SUPPORT or not _is_supported(fan, hits) or _is_straight(fan, inliers[0]):
        return None
    # What fringed the far arc also fringed the near one.
    (near, far), _ = fan.to_polar(*rough.from_polar(np.array([rough.near, rough.far]), 0.0).T)
    near = rough.near and float(round(near + far - fan.far))
    return Trace(fan._replace(near=near), support, _error(fan, inliers, steps, bias) / support)


def _outline_edges(picture: Grey, fan: Fan, reach: float) -> tuple[list[Table], float]:
    """Points on the far arc and on each side, and the bias that the sides may have.

    A drawn outline is centred on the fan's edge. It runs along both sides or along neither.
    """
    arc, *sides = (find_edges(picture, path, reach) for path in outline_paths(fan))
    shown = [side for side in sides if len(side.points) >= MIN_SEGMENTS]
    width = min((side.line_width for side in shown), default=0)
    is_crisp = width or all(side.blur <= CRISP and not side.line_width for side in shown)
    points = [arc.middles(arc.line_width), *(side.middles(width) for side in sides)]
    return points, CRISP_BIAS if is_crisp else BLURRED_BIAS


def _is_supported(fan: Fan, hits: list[Mask]) -> bool:
    """From whether the edge lies on each segment in view: of the far arc, and of each side."""
    arc, *sides = hits
    if arc.mean() < (MIN_ARC_SUPPORT if fan.stretch == 1 else MIN_OBLONG_SUPPORT):
        return False
    # Sides may start further out than was guessed.
    sides = [side[min(side.argmax(), len(side) // 3) :] for side in sides if len(side)]
    shown = [side.mean() for side in sides if len(side) >= MIN_SEGMENTS]
    if not fan.is_tilted:
        return bool(min(shown, default=1) >= MIN_SIDE_SUPPORT)
    # Only its sides tell which way a tilted fan looks, and a level one is more likely a panel's.
    has_level_side = fan.is_level_at(fan.bearing_min) or fan.is_level_at(fan.bearing_max)
    return bool(len(shown) == 2 and min(shown) >= MIN_TILTED_SUPPORT and not has_level_side)


def _is_straight(fan: Fan, arc: Table) -> bool:
    """The edge of a panel, or a line of text, is within a pixel of much of a narrow fan's arc."""
    forward, left = fan.forward_and_left(*arc.T)
    off_line, off_arc = (
        np.median(np.abs(v - np.median(v))) for v in (forward, np.hypot(forward, left))
    )
    return bool(off_line < CURVED * off_arc)


def _error(fan: Fan, inliers: list[Table], steps: Table, bias: float) -> float:
    """Three standard deviations of the worst position, and what a bias of the sides adds."""
    residuals = _residuals(inliers, fan)
    slopes = jacobian(partial(_residuals, inliers), fan, steps)
    covariance = np.linalg.inv(normal_matrix(slopes))
    noise = max(MIN_NOISE, math.sqrt(residuals @ residuals / max(1, len(residuals) - len(steps))))
    bearings = np.linspace(fan.bearing_min, fan.bearing_max, 5)
    x, y = np.vstack([fan.from_polar(radius, bearings) for radius in (fan.near, fan.far)]).T

    def places(fan: Fan) -> Table:
        return np.divide(fan.forward_and_left(x, y), fan.far)

    moves = jacobian(places, fan, steps)
    deviations = noise * np.sqrt(np.einsum("iap,ij,jap->p", moves, covariance, moves))
    biases = bias * (np.arange(len(residuals)) >= len(inliers[0]))
    biased = stepped(fan, covariance @ slopes @ biases @ steps)
    return float((3 * deviations + np.hypot(*(places(biased) - places(fan)))).max())
