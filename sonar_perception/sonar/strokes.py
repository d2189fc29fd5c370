"""Guessing a fan from the straight strokes of a picture, where no mask sets it free.

Whatever touches a fan, its sides and spokes point at the apex, and its arcs' chords face it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.fan import LEVEL, QUARTER_TURN, Fan, Table
from sonar_perception.sonar.guesses import MIN_FOV, sector
from sonar_perception.sonar.surround import Mask

WORKING_SIDE = 800  # A larger picture is shrunk to this.
MIN_LENGTH = 9  # Pixels.
VOTERS, PROPOSERS, APEXES = 200, 36, 2  # The longest strokes; and the apexes that are tried.
WOBBLE = 0.8  # Pixels by which the end of a stroke may be off.
MAX_SAGITTA = 6  # Pixels by which an arc may bulge from its chord.
SAME_RADIUS = 3  # Pixels.
MIN_ARC, MIN_SIDE = 0.15, 0.1  # Of the radius: what the strokes of an arc or a side add up to.
NEARLY_HALF = 0.3  # Radians. The sides of a half disc are often lost in a grid or a panel.
ARCS, GAPS = 3, 2  # How many of each are tried around an apex.


class Strokes(NamedTuple):
    middles: Table
    directions: Table  # Unit vectors.
    lengths: Table

    def facing(self, apexes: Table) -> tuple[Mask, Mask]:
        """For each apex, which strokes point at it, and which are chords around it."""
        offsets = self.middles - apexes[..., None, :]
        along = np.abs((offsets * self.directions).sum(axis=-1))
        aside = np.abs((offsets * _normals(self.directions)).sum(axis=-1))
        slack = 1.5 + np.maximum(along, aside) * WOBBLE / self.lengths
        is_short = self.lengths**2 < 8 * MAX_SAGITTA * aside
        return (aside < slack) & (along > self.lengths / 3), (along < slack) & is_short


def stroke_guesses(picture: Grey) -> Iterator[Fan]:
    scale = min(1, WORKING_SIDE / max(picture.shape[:2]))
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    strokes = _strokes(np.asarray(small, np.uint8))
    for apex in _apexes(strokes):
        for fan in _around(apex, strokes):
            yield fan._replace(
                apex_x=fan.apex_x / scale, apex_y=fan.apex_y / scale, far=fan.far / scale
            )


def _normals(directions: Table) -> Table:
    return directions[..., ::-1] * (1, -1)


def _strokes(picture: Grey) -> Strokes:
    """The longest first. The square root lifts a dark fan's edge over the detector's floor."""
    grey = picture if picture.ndim == 2 else cv2.transform(picture, np.full((1, 3), 1 / 3))
    lifted = cv2.LUT(grey, np.sqrt(255 * np.arange(256)).astype(np.uint8))
    found = cv2.createLineSegmentDetector().detect(lifted)[0]
    ends = np.reshape([] if found is None else found, (-1, 2, 2)) + 0.5
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    order = np.argsort(-lengths)[: np.count_nonzero(lengths >= MIN_LENGTH)]
    ends, lengths = ends[order], lengths[order]
    return Strokes(ends.mean(axis=1), (ends[:, 1] - ends[:, 0]) / lengths[:, None], lengths)


def _apexes(every: Strokes) -> Iterator[Table]:
    """Where two strokes or their bisectors meet, ranked by the strokes that agree."""
    # Panels and grids are level or upright, so such strokes have no say.
    slanted = np.flatnonzero(np.abs(every.directions).min(axis=1) > LEVEL)[:VOTERS]
    strokes = Strokes(*(column[slanted] for column in every))
    middles, directions = (
        np.tile(strokes.middles[:PROPOSERS], (2, 1)),
        strokes.directions[:PROPOSERS],
    )
    normals = np.vstack([directions, _normals(directions)])
    pairs = np.transpose(np.triu_indices(len(normals), 1))
    pairs = pairs[np.abs(np.linalg.det(normals[pairs])) > math.sin(MIN_FOV)]
    distances = (normals * middles).sum(axis=1)
    apexes = np.linalg.solve(normals[pairs], distances[pairs][..., None])[..., 0]
    agreeing = np.logical_or(*strokes.facing(apexes))
    votes = strokes.lengths.copy()
    for _ in range(APEXES if len(apexes) else 0):
        best = (agreeing @ votes).argmax()
        votes[agreeing[best]] = 0
        yield _refined(_refined(apexes[best], strokes), strokes)


def _refined(apex: Table, strokes: Strokes) -> Table:
    """The point nearest to the lines of all that agree. A long, near stroke aims best."""
    radial, chords = strokes.facing(apex)
    normals = np.where(radial[:, None], _normals(strokes.directions), strokes.directions)
    reach = np.linalg.norm(strokes.middles - apex, axis=1) + strokes.lengths
    rows = normals * ((radial | chords) * strokes.lengths**1.5 / reach)[:, None]
    misses = (rows * (strokes.middles - apex)).sum(axis=1)
    return np.asarray(apex + np.linalg.lstsq(rows, misses, rcond=None)[0])


def _around(apex: Table, strokes: Strokes) -> Iterator[Fan]:
    """For each of the longest arcs, from the outermost in, the fans that its sides allow."""
    radial, chords = strokes.facing(apex)
    radii, bearings = sector(apex, 0, 1, math.pi, 0).to_polar(*strokes.middles.T)
    is_alike = np.abs(radii[:, None] - radii) <= SAME_RADIUS
    arc_lengths = chords * (is_alike @ (chords * strokes.lengths))
    arcs: list[Mask] = []
    while len(arcs) < ARCS and (arc_lengths > MIN_ARC * radii).any():
        best = (arc_lengths * (arc_lengths > MIN_ARC * radii)).argmax()
        arcs.append(is_alike[best] & chords)
        arc_lengths[np.abs(radii - radii[best]) <= 2 * SAME_RADIUS] = 0
    is_in_line = np.abs(np.sin((bearings[:, None] - bearings) / 2)) < LEVEL
    for arc in sorted(arcs, key=lambda arc: -radii[arc].mean()):
        far = float(np.average(radii[arc], weights=strokes.lengths[arc]))
        within = radial & (radii + strokes.lengths / 2 < 1.05 * far)
        sides = within & (is_in_line @ (within * strokes.lengths) > MIN_SIDE * far)
        yield from _sectors(apex, far, np.sort(bearings[arc | sides]))


def _sectors(apex: Table, far: float, bearings: Table) -> Iterator[Fan]:
    """A fan is what is left of the circle by a wide gap between its strokes."""
    gaps = np.diff(bearings, append=bearings[0] + math.tau)
    for gap in np.argsort(-gaps)[:GAPS]:
        half_fov = float(math.pi - gaps[gap] / 2)
        direction = math.remainder(bearings[gap] - half_fov, math.tau)
        if MIN_FOV / 2 <= half_fov <= math.pi - MIN_FOV:
            yield sector(apex, 0, far, half_fov, direction)
            # Where one side is hidden, the other tells the angle of a fan that is not tilted.
            skew = math.remainder(direction, QUARTER_TURN)
            if abs(skew) > LEVEL and half_fov + abs(skew) < math.pi - MIN_FOV:
                yield sector(apex, 0, far, half_fov + abs(skew), direction - skew)
            if abs(half_fov - QUARTER_TURN) < NEARLY_HALF:
                yield sector(apex, 0, far, QUARTER_TURN, direction - skew)
    if gaps.max() < math.pi * 0.8:
        yield sector(apex, 0, far, math.pi, 0)
