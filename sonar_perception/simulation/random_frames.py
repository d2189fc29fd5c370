"""Endless labelled fans, each of a new scene through a new sonar. The farthest range is 1."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sonar_perception.records import Grey
from sonar_perception.simulation.artefacts import draw_grid, random_artefacts
from sonar_perception.simulation.echoes import Echoes, Pose, cast, fan_geometry, normalised
from sonar_perception.simulation.families import FAMILIES, log_uniform, random_family, random_object
from sonar_perception.simulation.seabed import SEABEDS, random_seabed
from sonar_perception.simulation.sensor import (
    Sensor,
    blur,
    from_decibels,
    random_display,
    random_levels,
    random_sensor,
    received_power,
)
from sonar_perception.simulation.solids import (
    BALL,
    BOX,
    TURN,
    Material,
    Solid,
    Vector,
    part,
    rotation,
    union,
)
from sonar_perception.sonar.frame import Beams
from sonar_perception.sonar.polar import FanMap

BINS = 352
OPENING_ANGLES = (28, 30, 30, 32, 45, 60, 70, 70, 90, 120, 130, 130, 178)  # Degrees.
NEAREST_RANGES = (0.01, 0.01, 0.1, 0.2, 0.3)
SEABED_ODDS = (0.3, 0.3, 0.12, 0.28)
LIBRARY = 3000  # Building a shape costs more than casting it, so shapes recur.
MAX_OBJECTS, MAX_RADIUS = 16, 0.27
# An object counts once its mean contrast, in nepers, and that times its side in cells, pass these.
MIN_CONTRAST, MIN_SALIENCE = 0.45, 6.0


class Scene(NamedTuple):
    """Costly geometry, which `picture` can show many times."""

    beams: Beams
    to_fan: FanMap
    echoes: Echoes
    is_mid_water: bool


class Picture(NamedTuple):
    image: Grey
    boxes: Vector  # Rows of x, y, width and height.
    is_clear: NDArray[np.bool_]  # The others are too faint to count as either object or seabed.


@cache
def _shape(number: int) -> tuple[Solid, float]:
    random = np.random.default_rng([1, number])
    family = random_family(random)
    return random_object(random, family), FAMILIES[family].size


@cache
def _layout(degrees: int, nearest: float) -> tuple[Beams, FanMap]:
    bearings = np.radians(np.linspace(degrees, -degrees, 100 + round(1.4 * degrees)) / 2)
    beams = Beams(np.linspace(nearest, 1, BINS), bearings)
    return beams, FanMap(beams)


def _spot(random: Generator, beams: Beams, pose: Pose, is_mid_water: bool) -> Vector:
    """A place that the sonar probably lights."""
    width = beams.vertical_fov or 0
    nearest = max(
        beams.ranges[0], 0.12 if is_mid_water else pose.z / np.sin(pose.pitch + 0.7 * width)
    )
    distance = random.uniform(min(nearest, 0.8), 1)
    bearing = random.uniform(-1.05, 1.05) * beams.bearings[0]
    depth = pose.z
    if is_mid_water:
        depth = min(
            depth, distance * np.sin(pose.pitch * np.cos(bearing) + random.normal(0, width / 4))
        )
    ground = np.sqrt(max(distance**2 - depth**2, 0.003))
    return np.array([ground * np.cos(bearing), ground * np.sin(bearing), pose.z - depth])


def _structures(random: Generator, beams: Beams) -> list[Solid]:
    """Walls, corners, ledges and seams, none of which is an object."""
    solids = []
    for _ in range(random.choice([0, 0, 0, 1, 1, 2])):
        bearing, distance = random.uniform(-1.2, 1.2) * beams.bearings[0], random.uniform(0.5, 1.05)
        anchor = distance * np.array([np.cos(bearing), np.sin(bearing), 0])
        facing = bearing + random.normal(0, 0.7)
        half = (
            random.uniform(0.002, 0.02),
            random.uniform(0.4, 1.5),
            log_uniform(random, 2e-3, 0.2),
        )
        turns, offset = [rotation(2, facing)], 0.0
        if random.random() < 0.35:  # Two walls that meet at the anchor.
            turns, offset = (
                [rotation(2, facing + np.pi / 4), rotation(2, facing + 0.75 * np.pi)],
                half[1],
            )
        material = Material(log_uniform(random, 0.05, 2), random.uniform(0, 3))
        walls = [part(BOX, anchor + turned[:, 1] * offset, half, turned) for turned in turns]
        solids.append(Solid.of(walls, material))
    return solids


def random_scene(random: Generator, *, with_objects: bool = True) -> Scene:
    degrees, nearest = int(random.choice(OPENING_ANGLES)), float(random.choice(NEAREST_RANGES))
    beams, to_fan = _layout(degrees, nearest)
    beams = beams._replace(vertical_fov=random.uniform(0.16, 0.45))
    pitch = random.uniform(0.12, 0.6) if random.random() < 0.9 else random.uniform(0.6, 0.9)
    altitude = np.sin(pitch) * random.uniform(0.4, 0.85)
    pose = Pose(0, 0, altitude, pitch=pitch, roll=random.normal(0, 0.03))
    is_mid_water = random.random() < 0.25
    radius = log_uniform(random, 0.018, 0.13) * (1 - nearest)

    objects, taken = [], []
    for _ in range(min(random.poisson(4 + degrees / 15), MAX_OBJECTS) * with_objects):
        (shape, size), spot = (
            _shape(random.integers(LIBRARY)),
            _spot(random, beams, pose, is_mid_water),
        )
        size = float(np.clip(radius * size * np.exp(random.normal(0, 0.35)), 0.009, MAX_RADIUS))
        if all(np.hypot(*(spot - other)[:2]) > size + reach for other, reach in taken):
            taken.append((spot, size))
            roll = random.normal(0, 0.4 if is_mid_water else 0.06)
            placed = shape.placed(spot, size, random.uniform(0, TURN), roll)
            objects.append(placed.louder(np.exp(random.normal(0, 0.7))))
    clutter = _structures(random, beams)
    if count := int(random.choice([0, 6, 50]) * random.random()):
        largest = min(0.006, radius / 5)
        pebbles = [
            part(
                BALL, _spot(random, beams, pose, is_mid_water), random.uniform(0.3, 1, 3) * largest
            )
            for _ in range(count)
        ]
        clutter.append(Solid.of(pebbles, Material(random.uniform(0.05, 0.6), random.uniform(0, 3))))
    seabed = random_seabed(random, random.choice(SEABEDS, p=SEABED_ODDS), radius)
    roll_off = random.choice([2, 2, 3, 6])
    echoes = cast(objects, union(clutter), seabed, beams, pose, roll_off=roll_off)
    return Scene(beams, to_fan, normalised(echoes), is_mid_water)


def _are_clear(echoes: Echoes, sensor: Sensor) -> NDArray[np.bool_]:
    floor, cells = from_decibels(sensor.noise_floor), np.flatnonzero(echoes.owners)
    signal = blur(echoes.seabed + echoes.solids, 0.8, 0.8).ravel()[cells] + floor
    surroundings = blur(echoes.seabed, 5, 5).ravel()[cells] + floor
    owners, length = echoes.owners.ravel()[cells], len(echoes.extents) + 1
    areas = np.bincount(owners, minlength=length)[1:]
    contrast = np.bincount(owners, np.abs(np.log(signal / surroundings)), length)[1:] / areas.clip(
        1
    )
    return np.asarray((contrast > MIN_CONTRAST) & (contrast * np.sqrt(areas) > MIN_SALIENCE))


def picture(scene: Scene, random: Generator) -> Picture:
    """The scene as a fan from a random sonar, with boxes as a person would draw them."""
    sensor = random_sensor(random, 0.8)
    echoes = random_levels(random, scene.echoes, is_mid_water=scene.is_mid_water)
    power = received_power(echoes, sensor, random, random_artefacts(random, echoes))
    image = scene.to_fan(random_display(random, power)(power))
    geometry = fan_geometry(scene.to_fan, scene.beams)
    if random.random() < 0.1:
        draw_grid(random, image, geometry)
    found = [echoes.box(index, geometry) for index in range(len(echoes.extents))]
    boxes = np.array([box for box in found if box]).reshape(-1, 4)
    margins = 2.2 + 0.04 * boxes[:, 2:] + (0.5 * sensor.beam_width, 0)
    boxes = np.hstack([boxes[:, :2] - margins, boxes[:, 2:] + 2 * margins])
    is_seen = np.array([box is not None for box in found], bool)
    return Picture(image, boxes, _are_clear(echoes, sensor)[is_seen])


def random_frame(random: Generator, *, with_objects: bool = True) -> Picture:
    """A new scene through a new sonar. Without objects, it holds clutter alone."""
    return picture(random_scene(random, with_objects=with_objects), random)
