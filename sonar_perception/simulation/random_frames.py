"""Endless labelled fans, each of a new scene through a new sonar."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from sonar_perception.records import Grey
from sonar_perception.simulation.artefacts import draw_grid, random_artefacts
from sonar_perception.simulation.echoes import Echoes, fan_geometry
from sonar_perception.simulation.random_scenes import Scene, random_scene
from sonar_perception.simulation.sensor import (
    Sensor,
    blur,
    from_decibels,
    random_display,
    random_levels,
    random_sensor,
    received_power,
)
from sonar_perception.simulation.solids import Vector

# Salience is an object's mean contrast, in nepers, times the square root of its area in cells.
MIN_CONTRAST, MIN_SALIENCE, FULL_SALIENCE = 0.4, 5.0, 30.0
# People draw a box partly around the object, and partly around its highlight: the cells that are
# this many nepers above the seabed.
HIGHLIGHT, HIGHLIGHT_SHARE = 0.9, 0.55
MARGIN_PIXELS, MARGIN_SHARE = 2.1, 0.03  # What people leave to each side of an object.
SHADOW_SHOWS = 3.0  # Where the seabed has this many times the noise's power.


class Picture(NamedTuple):
    image: Grey
    boxes: Vector  # Rows of x, y, width and height.
    # How surely a person would box each, up to 1. At 0 it counts as neither object nor seabed.
    clarity: Vector


def _labels(scene: Scene, echoes: Echoes, sensor: Sensor) -> tuple[Vector, Vector]:
    """Each object's tight box and clarity, which depend on how it stands out in this picture."""
    floor, cells = from_decibels(sensor.noise_floor), np.flatnonzero(echoes.owners)
    signal = blur(echoes.seabed + echoes.solids, 0.8, 0.8).ravel()[cells] + floor
    surroundings = cv2.blur(echoes.seabed, (17, 17)).ravel()[cells] + floor
    contrasts, owners = np.log(signal / surroundings), echoes.owners.ravel()[cells] - 1
    areas = np.bincount(owners, minlength=len(scene.boxes))
    contrast = np.bincount(owners, np.abs(contrasts), len(areas)) / areas.clip(1)
    salience = contrast * np.sqrt(areas)
    clarity = np.interp(salience, (MIN_SALIENCE, FULL_SALIENCE), (0.55, 1))
    clarity *= (contrast > MIN_CONTRAST) * (salience > MIN_SALIENCE)

    is_bright = contrasts > HIGHLIGHT
    rows, columns = np.divmod(cells[is_bright], echoes.owners.shape[1])
    ranges, bearings = scene.beams.ranges[rows], scene.beams.bearings[columns]
    geometry = fan_geometry(scene.to_fan, scene.beams)
    x, y = geometry.pixel_at(ranges * np.cos(bearings), ranges * np.sin(bearings))
    reach = np.full((4, len(areas)), -np.inf)
    for side, values in zip(reach, (-x, -y, x, y), strict=True):
        np.maximum.at(side, owners[is_bright], values)
    highlights = np.stack([-reach[0], -reach[1], reach[0] + reach[2], reach[1] + reach[3]], axis=1)
    highlights = np.where(np.isfinite(highlights), highlights, scene.boxes)
    return scene.boxes + HIGHLIGHT_SHARE * (highlights - scene.boxes), clarity


def picture(scene: Scene, random: Generator) -> Picture:
    """The scene as a fan from a random sonar, with boxes as a person would draw them."""
    sensor = random_sensor(random, 0.8)
    echoes = random_levels(random, scene.echoes, is_mid_water=scene.is_mid_water)
    power = received_power(echoes, sensor, random, random_artefacts(random, echoes))
    image = scene.to_fan(random_display(random, power)(power))
    if random.random() < 0.1:
        draw_grid(random, image, fan_geometry(scene.to_fan, scene.beams))
    boxes, clarity = _labels(scene, echoes, sensor)
    margins = MARGIN_PIXELS + MARGIN_SHARE * boxes[:, 2:]
    boxes = np.hstack([boxes[:, :2] - margins, boxes[:, 2:] + 2 * margins])
    if echoes.seabed.mean() > SHADOW_SHOWS * from_decibels(sensor.noise_floor):
        boxes += scene.shadows
    clarity *= np.interp(scene.in_view, (0.1, 0.5), (0.3, 1))
    is_seen = np.isfinite(boxes[:, 0])
    return Picture(image, boxes[is_seen], clarity[is_seen])


def random_frame(random: Generator, *, with_objects: bool = True) -> Picture:
    """A new scene through a new sonar. Without objects, it holds clutter alone."""
    return picture(random_scene(random, with_objects=with_objects), random)
