"""Endless scenes of objects among clutter, cast for a random sonar. The farthest range is 1."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sonar_perception.simulation.echoes import Echoes, Pose, cast, fan_geometry, normalised
from sonar_perception.simulation.families import (
    FAMILIES,
    Family,
    log_uniform,
    pick,
    random_family,
    random_object,
)
from sonar_perception.simulation.seabed import SEABEDS, Seabed, random_seabed
from sonar_perception.simulation.solids import (
    BALL,
    BOX,
    CYLINDER,
    TURN,
    Material,
    Solid,
    Vector,
    part,
    rotation,
    union,
)
from sonar_perception.sonar.frame import Beams, FanGeometry
from sonar_perception.sonar.polar import FanMap

BINS = 352
OPENING_ANGLES = (28, 30, 30, 32, 45, 60, 70, 70, 90, 120, 130, 130, 178)  # Degrees.
NEAREST_RANGES = (0.01, 0.01, 0.1, 0.2, 0.3)
SEABED_ODDS = (0.33, 0.25, 0.1, 0.32)
LIBRARY = 3000  # Building a shape costs more than casting it, so shapes recur.
MAX_OBJECTS = 16
MIN_RADIUS, MAX_RADIUS = 0.009, 0.27
SMOOTH_POSTS = 0.12  # The share of objects that show little but their shadow.
SLENDER = 2.2  # A post is this many times as high as it is wide.


class Scene(NamedTuple):
    """Costly geometry, which `picture` can show many times."""

    beams: Beams
    to_fan: FanMap
    geometry: FanGeometry
    echoes: Echoes
    boxes: Vector  # Tight, in the fan's pixels: a row for each object, NaN if no ray reaches it.
    shadows: Vector  # From `_shadow`. People box a post together with its shadow.
    in_view: Vector  # The share of each object that the fan's edge leaves.
    is_mid_water: bool = False


@cache
def _shape(number: int) -> tuple[Solid, Family]:
    random = np.random.default_rng([1, number])
    if random.random() < SMOOTH_POSTS:
        smooth = Material(log_uniform(random, 0.01, 0.2), log_uniform(random, 0.2, 5), 12)
        return random_object(random, "post", smooth), FAMILIES["post"]._replace(size=1.5)
    family = random_family(random)
    return random_object(random, family), FAMILIES[family]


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


def _walls(random: Generator, beams: Beams) -> Solid:
    """A wall, a ledge or a seam; or two that meet in a corner."""
    bearing, distance = random.uniform(-1.2, 1.2) * beams.bearings[0], random.uniform(0.55, 1.05)
    anchor = distance * np.array([np.cos(bearing), np.sin(bearing), 0])
    length, height = random.uniform(0.4, 1.5), log_uniform(random, 3e-3, 0.25)
    facing, style = bearing + random.normal(0, pick(random, 1, 1, 3) * 0.55), random.random()
    angles, offset = [facing], 0.0
    if style < 0.45:  # The corner is open to the sonar, or juts out at it.
        angles, offset = [facing + TURN / 8, facing + 3 * TURN / 8], length * np.sign(style - 0.15)
    half = (random.uniform(0.002, 0.02), length, height)
    turns = [rotation(2, angle) for angle in angles]
    walls = [part(BOX, anchor + turned[:, 1] * offset, half, turned) for turned in turns]
    return Solid.of(walls, Material(log_uniform(random, 0.1, 4), random.uniform(0, 3)))


def _clutter(random: Generator, spot: Callable[[], Vector], beams: Beams, radius: float) -> Solid:
    """Walls, pebbles and smooth dark patches, none of which is an object."""
    solids = [_walls(random, beams) for _ in range(pick(random, 0, 0, 0, 1, 1, 2))]
    if count := int(pick(random, 0, 6, 50) * random.random()):
        sizes = random.uniform(0.3, 1, (count, 3)) * min(0.007, radius / 5)
        material = Material(random.uniform(0.05, 1), random.uniform(0, 3))
        solids.append(Solid.of([part(BALL, spot(), size) for size in sizes], material))
    for _ in range(pick(random, 0, 0, 0, 0, 1, 2)):
        half, turned = (*random.uniform(0.03, 0.15, 2), 2e-4), rotation(2, random.uniform(0, TURN))
        patch = part(pick(random, BOX, CYLINDER), spot() * (1, 1, 0), half, turned)
        solids.append(Solid.of([patch], Material(diffuse=0.003, specular=0)))
    return union(solids)


def _objects(
    random: Generator, spot: Callable[[], Vector], count: int, radius: float, lean: float
) -> list[Solid]:
    """As many of `count` as find room."""
    objects: list[Solid] = []
    taken: list[tuple[Vector, float]] = []
    for _ in range(count):
        (shape, family), place = _shape(random.integers(LIBRARY)), spot()
        size = radius * family.size * np.exp(random.normal(0, 0.35))
        size = float(np.clip(size, MIN_RADIUS * family.size**2, MAX_RADIUS))
        if all(np.hypot(*(place - other)[:2]) > 0.9 * (size + reach) for other, reach in taken):
            taken.append((place, size))
            placed = shape.placed(place, size, random.uniform(0, TURN), random.normal(0, lean))
            objects.append(placed.louder(np.exp(random.normal(0, 0.7))))
    return objects


def _shadow(solid: Solid, altitude: float) -> Vector:
    """The bearing of a standing post's shadow, and its first and last range. NaN for others."""
    low, high = solid.bounds()
    length, width, height = high - low
    if not SLENDER * max(length, width) < height < altitude or low[2] > 0.1 * height:
        return np.full(3, np.nan)
    x, y = (low + high)[:2] / 2
    grounds = np.hypot(x, y) * np.array([1, altitude / (altitude - height)])
    return np.array([np.arctan2(y, x), *np.hypot(grounds, altitude).clip(max=1)])


def _labels(objects: list[Solid], echoes: Echoes, geometry: FanGeometry) -> tuple[Vector, Vector]:
    """A `Scene`'s boxes, and the shares that are in view."""
    boxes, in_view = np.full((len(objects), 4), np.nan), np.ones(len(objects))
    cut = echoes.cut_by_the_edge()
    for index, solid in enumerate(objects):
        if not (box := echoes.box(index, geometry)):
            continue
        boxes[index] = box
        if index in cut:
            low, high = solid.bounds()
            area = box.width * box.height * geometry.metres_per_pixel**2
            in_view[index] = min(1, area / (high - low)[:2].prod())
    return boxes, in_view


def cast_scene(
    objects: list[Solid],
    clutter: Solid,
    seabed: Seabed,
    beams: Beams,
    pose: Pose,
    to_fan: FanMap,
    roll_off: float = 2.0,
) -> Scene:
    echoes = cast(objects, clutter, seabed, beams, pose, roll_off=roll_off)
    geometry = fan_geometry(to_fan, beams)
    boxes, in_view = _labels(objects, echoes, geometry)
    shadows = np.reshape([_shadow(solid, pose.z) for solid in objects], (-1, 3))
    return Scene(beams, to_fan, geometry, normalised(echoes), boxes, shadows, in_view)


def random_scene(random: Generator, *, with_objects: bool = True) -> Scene:
    degrees, nearest = int(random.choice(OPENING_ANGLES)), float(random.choice(NEAREST_RANGES))
    beams, to_fan = _layout(degrees, nearest)
    beams = beams._replace(vertical_fov=random.uniform(0.16, 0.45))
    pitch = random.uniform(0.12, 0.6) if random.random() < 0.75 else random.uniform(0.5, 0.9)
    altitude = np.sin(pitch) * random.uniform(0.4, 0.85)
    pose = Pose(0, 0, altitude, pitch=pitch, roll=random.normal(0, 0.03))
    is_mid_water = random.random() < 0.25
    radius = log_uniform(random, 0.016, 0.15) * (1 - nearest)
    spot = partial(_spot, random, beams, pose, is_mid_water)
    count = min(random.poisson(4.5 + degrees / 15), MAX_OBJECTS) * with_objects
    objects = _objects(random, spot, count, radius, lean=0.4 if is_mid_water else 0.05)
    clutter = _clutter(random, spot, beams, radius)
    kind = random.choice(SEABEDS, p=SEABED_ODDS)
    seabed = random_seabed(random, kind, radius)
    scene = cast_scene(objects, clutter, seabed, beams, pose, to_fan, pick(random, 2, 2, 3, 6))
    if kind in ("rock", "ripples"):  # One shadow among many is not drawn around.
        scene.shadows[:] = np.nan
    return scene._replace(is_mid_water=is_mid_water)
