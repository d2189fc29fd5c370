"""Endless crops of single objects, each from a new side and through a new sonar."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from sonar_perception.records import Floats, Grey
from sonar_perception.simulation.echoes import Echoes, Pose, cast, normalised
from sonar_perception.simulation.families import random_family, random_object
from sonar_perception.simulation.seabed import SEABEDS, random_seabed
from sonar_perception.simulation.sensor import (
    from_decibels,
    random_display,
    random_levels,
    random_sensor,
    received_power,
)
from sonar_perception.simulation.solids import NOTHING, TURN, Solid, Vector
from sonar_perception.sonar.frame import Beams

PATCH = 88  # Cells to a side of the window around an object.
SEABED_ODDS = (0.45, 0.35, 0.05, 0.15)
CLEARER = 4.0  # Decibels over a frame's objects, the faintest of which nobody would cut out.
SHADOW = 0.1  # Of the lit seabed's power.


class Patch(NamedTuple):
    """Costly geometry, which `crop_of` can show many times."""

    echoes: Echoes
    outline: Vector  # The columns and rows of points around the object.


class Crop(NamedTuple):
    image: Grey
    clean: Floats  # Noise-free maps at half the size: log power, shadow, and the object's mask.


def cast_patch(shape: Solid, yaw: float, grazing: float, random: Generator) -> Patch:
    """The object at range 1, in a window that leaves room around it."""
    radius = random.uniform(0.03, 0.1)
    lift = radius * random.uniform(0, 2) * (random.random() < 0.15)
    placed = shape.placed((np.cos(grazing), 0, lift), radius, yaw, random.normal(0, 0.06))
    middle = np.hypot(np.cos(grazing), lift + 0.3 * radius - np.sin(grazing))
    steps = np.linspace(-radius, radius, PATCH)
    beams = Beams(middle + 0.1 * radius + 1.6 * steps, -1.6 * steps, vertical_fov=0.9)
    seabed = random_seabed(random, SEABEDS[random.choice(len(SEABEDS), p=SEABED_ODDS)], radius)
    pose, window = Pose(0, 0, np.sin(grazing), pitch=grazing), (-2 * radius, 3 * radius + lift)
    echoes = cast([placed], NOTHING, seabed, beams, pose, ray_count=300, elevations=window)
    points = cv2.findNonZero((echoes.owners > 0).astype(np.uint8))
    outline = np.full((1, 2), PATCH / 2) if points is None else cv2.convexHull(points)
    return Patch(normalised(echoes), outline.reshape(-1, 2).astype(float))


def random_views(random: Generator, count: int) -> list[Patch]:
    """One new object, `count` times. Some views turn it freely, and some barely."""
    shape = random_object(random, random_family(random))
    yaw, grazing = random.uniform(0, TURN), random.uniform(0.15, 0.65)
    yaws = yaw + random.normal(0, np.where(random.random(count) < 0.5, 0.3, 4))
    grazings = random.normal(grazing, 0.08, count).clip(0.08, 0.8)
    return [cast_patch(shape, *angles, random) for angles in zip(yaws, grazings, strict=True)]


def _framing(outline: Vector, size: int, random: Generator) -> Vector:
    """The affine map from a patch to the box that a person might draw, stretched to a square."""
    angle = random.normal(0, 0.22) if random.random() < 0.92 else random.uniform(0, TURN)
    cos, sin, mirror = np.cos(angle), np.sin(angle), 1 if random.random() < 0.5 else -1
    turn = np.array([[cos * mirror, sin * mirror], [sin, -cos]])  # Far ranges go to the top.
    points = outline @ turn.T
    low, high = points.min(axis=0), points.max(axis=0)
    sides = np.maximum(high - low, 9) * random.uniform(0.95, 1.45, 2) + random.uniform(0, 9, 2)
    centre = (low + high) / 2 + sides * random.normal((0, -0.03), 0.045)
    return np.asarray(np.column_stack([turn, sides / 2 - centre]) * (size / sides)[:, None])


def crop_of(patch: Patch, size: int, random: Generator) -> Crop:
    sensor = random_sensor(random, 0.9 if random.random() < 0.75 else 1.9)
    echoes = random_levels(random, patch.echoes, is_mid_water=random.random() < 0.15)
    echoes = echoes._replace(solids=echoes.solids * from_decibels(CLEARER))
    power = received_power(echoes, sensor, random)
    warp = _framing(patch.outline, size, random)
    grey = random_display(random, power)(power)
    image = cv2.warpAffine(grey, warp, (size, size), borderMode=cv2.BORDER_REFLECT)
    floor = from_decibels(sensor.noise_floor)
    contrast = (echoes.seabed + echoes.solids + floor) / (echoes.seabed.mean() + floor)
    maps = [np.log(contrast).clip(-2, 3) / 2, patch.echoes.seabed < SHADOW, echoes.owners > 0]
    smooth = cv2.blur(cv2.merge([layer.astype(np.float32) for layer in maps]), (3, 3))
    clean = cv2.warpAffine(smooth, warp / 2, (size // 2,) * 2, borderMode=cv2.BORDER_REFLECT)
    if random.random() < 0.12:  # The fan's edge cuts some objects.
        angle, line = random.uniform(0, TURN), np.linspace(-1, 1, size)
        image[line * np.cos(angle) + line[:, None] * np.sin(angle) > random.uniform(0.2, 1.1)] = 0
    return Crop(np.asarray(image, np.uint8), np.asarray(clean, np.float32))
