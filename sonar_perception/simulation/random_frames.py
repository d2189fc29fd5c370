"""Endless labelled fans, each of a new scene through a new sonar."""

from typing import NamedTuple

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
MARGIN_PIXELS, MARGIN_SHARE = 1.6, 0.025  # What people leave to each side of an object.
SHADOW_SHOWS = 3.0  # Where the seabed has this many times the noise's power.


class Picture(NamedTuple):
    image: Grey
    boxes: Vector  # Rows of x, y, width and height.
    # How surely a person would box each, up to 1. At 0 it counts as neither object nor seabed.
    clarity: Vector


def _clarity(echoes: Echoes, sensor: Sensor) -> Vector:
    floor, cells = from_decibels(sensor.noise_floor), np.flatnonzero(echoes.owners)
    signal = blur(echoes.seabed + echoes.solids, 0.8, 0.8).ravel()[cells] + floor
    surroundings = blur(echoes.seabed, 5, 5).ravel()[cells] + floor
    owners, length = echoes.owners.ravel()[cells], len(echoes.extents) + 1
    areas = np.bincount(owners, minlength=length)[1:]
    contrast = np.bincount(owners, np.abs(np.log(signal / surroundings)), length)[1:] / areas.clip(
        1
    )
    salience = contrast * np.sqrt(areas)
    clarity = np.interp(salience, (MIN_SALIENCE, FULL_SALIENCE), (0.55, 1))
    return np.asarray(clarity * (contrast > MIN_CONTRAST) * (salience > MIN_SALIENCE))


def picture(scene: Scene, random: Generator) -> Picture:
    """The scene as a fan from a random sonar, with boxes as a person would draw them."""
    sensor = random_sensor(random, 0.8)
    echoes = random_levels(random, scene.echoes, is_mid_water=scene.is_mid_water)
    power = received_power(echoes, sensor, random, random_artefacts(random, echoes))
    image = scene.to_fan(random_display(random, power)(power))
    if random.random() < 0.1:
        draw_grid(random, image, fan_geometry(scene.to_fan, scene.beams))
    has_shadows = echoes.seabed.mean() > SHADOW_SHOWS * from_decibels(sensor.noise_floor)
    boxes, is_seen = (
        scene.with_shadows if has_shadows else scene.boxes,
        np.isfinite(scene.boxes[:, 0]),
    )
    margins = MARGIN_PIXELS + MARGIN_SHARE * scene.boxes[:, 2:] + (0.6 * sensor.beam_width, 0)
    boxes = np.hstack([boxes[:, :2] - margins, boxes[:, 2:] + 2 * margins])
    clarity = _clarity(echoes, sensor) * np.interp(scene.in_view, (0.15, 0.7), (0.3, 1))
    return Picture(image, boxes[is_seen], clarity[is_seen])


def random_frame(random: Generator, *, with_objects: bool = True) -> Picture:
    """A new scene through a new sonar. Without objects, it holds clutter alone."""
    return picture(random_scene(random, with_objects=with_objects), random)
