"""First guesses at the fan that an outline shows. The fit refines the best of them."""

import math
from collections.abc import Iterator
from itertools import combinations

import cv2
import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.fan import QUARTER_TURN, Fan, Table

MIN_FOV = math.radians(8)
EDGES = 4  # The longest straight edges tried as sides: of the outline, and again of its hull.
CIRCLE_TRIALS = 96
BEARING_STEPS = 720


def guesses(outline: Table, shape: Grey) -> Iterator[Fan]:
    """Sides give away a narrow fan's apex, and the far arc a wide one's."""
    centre = outline.mean(axis=0)
    for first, second in combinations(_straight_edges(outline), 2):
        yield from _between(first, second, outline, centre)
    yield from _within_circle(outline, shape)
    yield from _within_bounds(outline)


def sector(
    apex: Table, near: float, far: float, half_fov: float, direction: float, stretch: float = 1.0
) -> Fan:
    x, y = apex.tolist()
    return Fan(x, y, near, far, -half_fov, half_fov, direction, stretch=stretch)


def _direction_of(offset: Table) -> float:
    return math.atan2(-offset[0], -offset[1])


def _straight_edges(outline: Table) -> list[Table]:
    points, edges = outline.astype(np.float32), []
    for polygon in (points, cv2.convexHull(points)):
        corners = cv2.approxPolyDP(polygon, 2.5, True).reshape(-1, 2).astype(float)
        ends = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)
        lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        edges += list(ends[np.argsort(-lengths)[:EDGES]])
    return edges


def _between(first: Table, second: Table, outline: Table, centre: Table) -> Iterator[Fan]:
    """The fan that has these two edges as its sides, with square pixels and with oblong ones."""
    steps = np.array([first[1] - first[0], second[1] - second[0]])
    if abs(np.linalg.det(steps)) <= math.sin(MIN_FOV) * np.linalg.norm(steps, axis=1).prod():
        return
    apex = first[0] + np.linalg.solve(steps.T, second[0] - first[0])[0] * steps[0]
    corners = np.array([max(edge - apex, key=np.linalg.norm) for edge in (first, second)])
    units = corners / np.linalg.norm(corners, axis=1, keepdims=True)
    ahead = units.sum(axis=0) * np.sign(units.sum(axis=0) @ (centre - apex) or 1)
    ahead /= np.linalg.norm(ahead)
    half_fov, direction = math.acos(np.clip(units[0] @ ahead, -1, 1)), _direction_of(ahead)
    radii = np.linalg.norm(outline - apex, axis=1)
    on_axis = (outline - apex) @ ahead > radii * math.cos(half_fov / 4)
    if not on_axis.any():
        return
    near, far = float(radii.min()), float(np.quantile(radii[on_axis], 0.75))
    yield sector(apex, near, far, half_fov, direction)
    corner = max(corners, key=np.linalg.norm)
    forward, aside = corner @ ahead, abs(np.linalg.det([corner, ahead]))
    if abs(forward) < far and aside > 0:
        left = math.sqrt(far**2 - forward**2)
        yield sector(apex, near, far, math.atan2(left, forward), direction, left / aside)


def _within_circle(outline: Table, shape: Grey) -> Iterator[Fan]:
    """The circle through most of the outline, by RANSAC, whole and as far as it is lit."""
    random, count = np.random.default_rng(0), len(outline)
    starts, gaps = random.integers(count, size=(2, CIRCLE_TRIALS, 1))
    triples = outline[(starts + (count // 30 + gaps // 5) * np.arange(3)) % count]
    system = np.concatenate([2 * triples, np.ones((CIRCLE_TRIALS, 3, 1))], axis=2)
    solvable = np.abs(np.linalg.det(system)) > 1
    if not solvable.any():
        return
    triples = triples[solvable]
    centres = np.linalg.solve(system[solvable], (triples**2).sum(axis=2, keepdims=True))[:, :2, 0]
    radii = np.linalg.norm(triples[:, 0] - centres, axis=1)
    distances = np.linalg.norm(outline[:: count // 200 + 1] - centres[:, None], axis=2)
    inliers = (np.abs(distances - radii[:, None]) < 2).sum(axis=1)
    best = (inliers * (radii < 2 * max(shape.shape))).argmax()
    disc = sector(centres[best], 0, float(radii[best]), math.pi, 0)
    yield disc

    bearings = np.linspace(-math.pi, math.pi, BEARING_STEPS, endpoint=False)
    x, y = (
        disc.from_polar(disc.far * np.array([[0.3], [0.6], [0.9]]), bearings).astype(np.float32).T
    )
    lit = bearings[cv2.remap(shape, x - 0.5, y - 0.5, cv2.INTER_NEAREST).any(axis=1)]
    if len(lit):
        dark = np.diff(lit, append=lit[0] + math.tau)
        direction = float(lit[dark.argmax()] + dark.max() / 2 + math.pi)
        half_fov = float(math.pi - dark.max() / 2)
        yield sector(centres[best], float(distances[best].min()), disc.far, half_fov, direction)


def _within_bounds(outline: Table) -> Iterator[Fan]:
    """The whole and the half discs that fill the outline's bounding box."""
    middle, sides = (outline.min(axis=0) + outline.max(axis=0)) / 2, np.ptp(outline, axis=0) + 1
    yield sector(middle, 0, sides[1] / 2, math.pi, 0, sides[1] / sides[0])
    for turns, ahead in enumerate(((0, -1), (-1, 0), (0, 1), (1, 0))):
        width, depth = sides[:: -1 if turns % 2 else 1].tolist()
        apex = middle - sides * ahead / 2
        yield sector(apex, 0, depth, QUARTER_TURN, turns * QUARTER_TURN, 2 * depth / width)
