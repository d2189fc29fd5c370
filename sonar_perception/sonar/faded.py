"""Estimating a fan that shows no outline, because its quiet water is as black as its surround."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.fan import QUARTER_TURN, Fan, Table
from sonar_perception.sonar.guesses import MIN_FOV, sector
from sonar_perception.sonar.surround import Colour, closed, differs, square

TOLERANCE = 6  # Levels by which JPEG moves a flat surround.
DARK_SURROUND = 160  # A colour map's lowest level has no brighter channel.
MAX_FOV = math.radians(60)  # A wider fan's echoes also narrow toward its corners and its far arc.
MIN_SIDE = 96
MIN_SPAN = 0.5  # A few echoes in a dark polar picture narrow too, but do not span this much of it.
CLUSTER_GAP = 0.04  # Of the picture: echoes that lie closer belong together.
NEAR_BAND = 1 / 8
# That nearest part over the echoes' whole width: at most, and to be sure of the apex.
NARROWING, POINTED = 0.75, 0.4
OFF_CENTRE = 0.1  # Of the echoes' width: how far to one side their narrow end may lie.
WIDENING = 1.2  # The outer beams are the faintest, so a fan is wider than its echoes.
# The scale is known where the echoes end this near the picture's edge, and start this near the
# apex, as shares of the radius.
FAR_SLACK, NEAR_SLACK = 0.06, 0.15


class Estimate(NamedTuple):
    fan: Fan
    has_scale: bool  # Whether both ends of the centre beam are known to a few percent.


def estimate_fan(picture: Grey, surround: list[Colour]) -> Estimate | None:
    """The wedge around echoes that narrow toward one edge of the picture, as a fan's do."""
    if not surround or min(picture.shape[:2]) < MIN_SIDE:
        return None
    echoes = _without_text(picture, differs(picture, surround[:1], TOLERANCE))
    views = (np.ascontiguousarray(np.rot90(echoes, -turns)) for turns in range(4))
    wedges = {turns: wedge for turns, view in enumerate(views) if (wedge := _upright_wedge(view))}
    pointed = [turns for turns, (_, narrowing) in wedges.items() if narrowing <= POINTED]
    # On a light surround, quiet water would show the outline.
    is_dark = max(surround[0]) <= DARK_SURROUND
    if is_dark and len(pointed) == 1 and wedges[pointed[0]][0].fan.fov <= MAX_FOV:
        fan, has_scale = wedges[pointed[0]][0]
        shape = np.rot90(echoes, pointed[0]).shape
        return Estimate(fan.turned(shape, -pointed[0]), has_scale)
    # The usual way up serves for boxes, but gives no positions.
    return Estimate(wedges[0][0].fan, False) if 0 in wedges else None


def _without_text(picture: Grey, lit: Grey) -> Grey:
    """Text is what lies apart from the main echoes and has few but its brightest level."""
    count, labels, sizes, _ = cv2.connectedComponentsWithStats(lit)
    levels = np.atleast_3d(picture)[lit > 0].max(axis=1)
    owners, brightest = labels[lit > 0].astype(np.intp), np.zeros(count, np.uint8)
    np.maximum.at(brightest, owners, levels)
    areas = sizes[:, cv2.CC_STAT_AREA]
    inked = np.bincount(owners, levels >= 0.8 * brightest[owners], count)
    is_echo = (brightest < 128) | (inked < 0.3 * areas) | (areas == areas[1:].max(initial=0))
    is_echo[0] = False
    return np.asarray(is_echo[labels.astype(np.intp)], np.uint8)


def _main_cluster(echoes: Grey) -> Grey:
    """The largest cluster of echoes, and those that lie beyond it."""
    joined = cv2.dilate(echoes, square(round(CLUSTER_GAP * max(echoes.shape))))
    count, labels, sizes, _ = cv2.connectedComponentsWithStats(joined)
    if count < 2:
        return echoes
    main = 1 + sizes[1:, cv2.CC_STAT_AREA].argmax()
    left, top, width = sizes[main, :3]
    kept = labels == main
    kept[:top, max(0, left - width // 4) : left + width + width // 4] = True
    return np.asarray(echoes * kept, np.uint8)


def _upright_wedge(echoes: Grey) -> tuple[Estimate, float] | None:
    """The wedge, if the echoes narrow downward, and how much they do."""
    echoes = _main_cluster(echoes)
    body = cv2.morphologyEx(closed(echoes), cv2.MORPH_OPEN, square(3))
    left, top, width, height = cv2.boundingRect(body)
    bottom = top + height
    band = math.ceil(NEAR_BAND * height)
    start, _, breadth, _ = cv2.boundingRect(body[bottom - band : bottom])
    rows_lit = np.count_nonzero(body.any(axis=1))
    if rows_lit < MIN_SPAN * len(body) or breadth > NARROWING * width:
        return None
    if (
        breadth > POINTED * width
        and breadth > NARROWING * cv2.boundingRect(body[top : top + band])[2]
    ):
        return None  # A round echo narrows at both ends.
    middle = start + breadth / 2
    if abs(middle - (left + width / 2)) > OFF_CENTRE * max(width, echoes.shape[1]):
        return None
    rows, columns = np.nonzero(echoes[:bottom])
    ahead, aside = bottom - rows - 0.5, np.abs(columns + 0.5 - middle)
    tip = float(aside[(ahead < 4) & (aside <= breadth / 2)].max(initial=0))
    slope = _side_slope(ahead, aside - tip, height)
    if slope < math.tan(MIN_FOV / 2):
        return None
    near = tip / slope
    apex = np.array([middle, bottom + near])
    farthest = float(np.hypot(ahead + near, aside).max())
    half_fov = min(WIDENING * math.atan(slope), QUARTER_TURN)
    # Echoes that run along the picture's edge are cut off there, short of the far arc.
    is_cut = np.count_nonzero(body[0]) > width / 4 or farthest > (1 + FAR_SLACK) * apex[1]
    has_scale = apex[1] - farthest < FAR_SLACK * farthest and near < NEAR_SLACK * farthest
    far = (farthest + apex[1]) / 2 if has_scale else max(farthest, apex[1])
    fan = sector(apex, 0, float(far), half_fov, 0)
    return Estimate(fan, bool(has_scale and not is_cut)), breadth / width


def _side_slope(ahead: Table, aside: Table, height: int) -> float:
    """How steeply a side must leave the tip to hold all but a few stray echoes."""
    beyond_tip = ahead > NEAR_BAND * height
    return float(np.quantile(aside[beyond_tip] / ahead[beyond_tip], 0.998))
