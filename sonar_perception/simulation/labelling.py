"""The boxes that a person would draw on a simulated picture, and how surely."""

import cv2
import numpy as np

from sonar_perception.records import Indices
from sonar_perception.simulation.echoes import Echoes
from sonar_perception.simulation.random_scenes import Scene
from sonar_perception.simulation.sensor import Sensor, blur, from_decibels
from sonar_perception.simulation.solids import Vector

# Salience is an object's mean contrast, in nepers, times the square root of its area in cells.
MIN_CONTRAST, MIN_SALIENCE, FULL_SALIENCE = 0.4, 5.0, 70.0
MIN_CLARITY = 0.35  # From one salience to the other, clarity rises from this to 1.
# People draw a box partly around the object, and partly around its highlight: the cells that are
# this many nepers above the seabed.
HIGHLIGHT, HIGHLIGHT_SHARE = 0.9, 0.7
BLUR_MARGIN = 1.2  # To each side of an object, in deviations of the sonar's blur.
SMALLEST_SIDE = 12  # In pixels. Nobody draws a tight box around a speck.
SHADOW_SHOWS = 2.0  # Where the seabed to each side has this many times its power.
SHADOW_CLARITY = 0.9


def label(scene: Scene, echoes: Echoes, sensor: Sensor) -> tuple[Vector, Vector]:
    """The box and the clarity of each object that a ray reaches."""
    cells = np.flatnonzero(echoes.owners)
    owners = echoes.owners.ravel()[cells].astype(np.intp) - 1
    floor = from_decibels(sensor.noise_floor)
    signal = blur(echoes.seabed + echoes.solids, sensor.beam_width, sensor.pulse_length)
    surroundings = cv2.blur(echoes.seabed, (17, 17))
    contrasts = np.log((signal.ravel()[cells] + floor) / (surroundings.ravel()[cells] + floor))
    clarity = _clarity(contrasts, owners, len(scene.boxes))
    highlights = _highlights(scene, cells[contrasts > HIGHLIGHT], owners[contrasts > HIGHLIGHT])
    boxes = _loosened(scene.boxes + HIGHLIGHT_SHARE * (highlights - scene.boxes), scene, sensor)
    is_seen = np.isfinite(boxes[:, 0])
    for index in np.flatnonzero(is_seen & np.isfinite(scene.shadows[:, 0])).tolist():
        if _shadow_shows(scene, index, echoes, sensor):
            boxes[index] = _with_shadow(boxes[index], scene, index)
            clarity[index] = max(clarity[index], SHADOW_CLARITY)
    clarity *= np.interp(scene.in_view, (0.1, 0.5), (0.3, 1))
    return boxes[is_seen], clarity[is_seen]


def _clarity(contrasts: Vector, owners: Indices, count: int) -> Vector:
    areas = np.bincount(owners, minlength=count)
    contrast = np.bincount(owners, np.abs(contrasts), count) / areas.clip(1)
    salience = contrast * np.sqrt(areas)
    rising = np.interp(np.sqrt(salience), np.sqrt([MIN_SALIENCE, FULL_SALIENCE]), (MIN_CLARITY, 1))
    return np.asarray(rising * (contrast > MIN_CONTRAST) * (salience > MIN_SALIENCE))


def _highlights(scene: Scene, cells: Indices, owners: Indices) -> Vector:
    """The box around each object's share of these cells, or its whole box if it has none."""
    rows, columns = np.divmod(cells, len(scene.beams.bearings))
    ranges, bearings = scene.beams.ranges[rows], scene.beams.bearings[columns]
    x, y = scene.geometry.pixel_at(ranges * np.cos(bearings), ranges * np.sin(bearings))
    reach = np.full((4, len(scene.boxes)), -np.inf)
    for side, values in zip(reach, (-x, -y, x, y), strict=True):
        np.maximum.at(side, owners, values)
    boxes = np.stack([-reach[0], -reach[1], reach[0] + reach[2], reach[1] + reach[3]], axis=1)
    return np.where(np.isfinite(boxes), boxes, scene.boxes)


def _loosened(boxes: Vector, scene: Scene, sensor: Sensor) -> Vector:
    """People box what they see, which the beams have smeared across and the pulse along."""
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    outward = np.abs(centres - (scene.geometry.apex_x, scene.geometry.apex_y))
    across = sensor.beam_width * abs(np.diff(scene.beams.bearings).mean()) * outward[:, ::-1]
    blurred = boxes[:, 2:] + 2 * BLUR_MARGIN * np.hypot(across, sensor.pulse_length)
    sides = np.hypot(blurred, SMALLEST_SIDE)
    return np.hstack([centres - sides / 2, sides])


def _shadow_shows(scene: Scene, index: int, echoes: Echoes, sensor: Sensor) -> bool:
    bearing, first, last = scene.shadows[index]
    rows = (scene.beams.ranges > first) & (scene.beams.ranges < last)
    if not rows.any():
        return False
    profile = blur(echoes.seabed[rows].mean(axis=0)[None], sensor.beam_width, 0.1)[0]
    width = scene.boxes[index, 2] * scene.geometry.metres_per_pixel / first
    sampled = bearing + width * np.array([0, -1.2, 1.2])
    powers = np.interp(-sampled, -scene.beams.bearings, profile)  # Bearings fall with the column.
    inside, *beside = powers + from_decibels(sensor.noise_floor)
    return bool(np.mean(beside) > SHADOW_SHOWS * inside)


def _with_shadow(box: Vector, scene: Scene, index: int) -> Vector:
    bearing, _, last = scene.shadows[index]
    x, y = scene.geometry.pixel_at(last * np.cos(bearing), last * np.sin(bearing))
    if abs(x - box[0] - box[2] / 2) > 1.5 * box[2]:  # A slanting one would be mostly seabed.
        return box
    low, high = np.minimum(box[:2], (x - box[2] / 4, y)), box[:2] + box[2:]
    high[0] = max(high[0], x + box[2] / 4)
    return np.hstack([low, high - low])
