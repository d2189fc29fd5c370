"""Random objects as height maps. Lengths are in units of half the object's footprint."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sonar_perception.records import Floats

GRID = 96
EXTENT = 1.25  # The map runs from -EXTENT to EXTENT both ways.
Y, X = np.meshgrid(*[np.linspace(-EXTENT, EXTENT, GRID)] * 2, indexing="ij")

Heights = NDArray[Any]


class Shape(NamedTuple):
    heights: Floats
    strength: float  # Of its echo, over that of the seabed.
    gloss: float  # The share that is mirror-like.
    opacity: float  # A water-filled bottle casts little shadow.
    ringing: float  # Hollow things repeat their echo down range.


def _axes(x: float, y: float, angle: float) -> tuple[Heights, Heights]:
    cos, sin = np.cos(angle), np.sin(angle)
    return (X - x) * cos + (Y - y) * sin, (Y - y) * cos - (X - x) * sin


def _rounded(distance: Heights, radius: float | Heights, centre: float | None = None) -> Heights:
    """The top of a round section, which rests on the ground unless its centre is given."""
    bulge = np.sqrt(np.maximum(radius**2 - distance**2, 0))
    return np.where(bulge > 0, bulge + (radius if centre is None else centre), 0)


def _rod(x: float, y: float, angle: float, half_length: float, radius: float) -> Heights:
    along, across = _axes(x, y, angle)
    return _rounded(across, radius) * (np.abs(along) < half_length)


def _block(x: float, y: float, angle: float, sides: NDArray[Any], height: float) -> Heights:
    along, across = _axes(x, y, angle)
    return np.where((np.abs(along) < sides[0]) & (np.abs(across) < sides[1]), height, 0.0)


def bottle(random: Generator) -> Heights:
    radius, shoulder = random.uniform(0.18, 0.6), random.uniform(0.1, 1.1)
    profile = radius * np.interp(X, [shoulder, shoulder + 0.3], [1, random.uniform(0.25, 0.6)])
    ribs = 1 + random.choice([0, 0.06]) * np.sin(X * random.uniform(12, 30))
    return _rounded(Y, profile * ribs, radius) * (np.abs(X) < 1)


def post(random: Generator) -> Heights:
    distance = np.hypot(X, Y / random.uniform(0.5, 1)) / random.uniform(0.3, 0.7)
    return random.uniform(0.6, 3) * np.clip((1 - distance) * random.uniform(2, 12), 0, 1)


def box(random: Generator) -> Heights:
    return _block(0, 0, 0, np.array([0.85, random.uniform(0.25, 0.8)]), random.uniform(0.15, 1))


def tyre(random: Generator) -> Heights:
    tube = random.uniform(0.1, 0.38)
    tread = 1 + random.choice([0, 0.08]) * np.sin(np.arctan2(Y, X) * random.integers(12, 30))
    heights: Heights = _rounded(np.hypot(X, Y) - 1 + tube, tube) * tread * random.uniform(0.6, 1.3)
    return heights


def spokes(random: Generator) -> Heights:
    count, radius = random.integers(2, 7), random.uniform(0.04, 0.13)
    angles = (np.arange(count) + random.normal(0, 0.08, count)) * 2 * np.pi / count
    parts = [_rod(np.cos(a) / 2, np.sin(a) / 2, a, 0.5, radius) for a in angles]
    hub = _rounded(np.hypot(X, Y), random.uniform(0.1, 0.3))
    rim = _rounded(np.hypot(X, Y) - 1, radius) * (random.random() < 0.25)
    heights: Heights = np.max([*parts, hub, rim], axis=0)
    return heights


def propeller(random: Generator) -> Heights:
    count, chord, pitch = random.integers(2, 6), *random.uniform((0.15, 0.2), (0.4, 0.9))
    parts = [_rounded(np.hypot(X, Y), random.uniform(0.12, 0.28), 0.35)]
    for angle in np.arange(count) * 2 * np.pi / count:
        along, across = _axes(np.cos(angle) * 0.55, np.sin(angle) * 0.55, angle)
        parts.append((np.hypot(along / 0.48, across / chord) < 1) * (0.4 + pitch * across))
    heights: Heights = np.max(parts, axis=0)
    return heights


def _strand(points: NDArray[Any], radii: NDArray[Any]) -> Heights:
    distances = np.hypot(X - points[:, :1, None], Y - points[:, 1:, None])
    heights: Heights = _rounded(distances, radii[:, None, None]).max(axis=0)
    return heights


def chain(random: Generator) -> Heights:
    """A wandering line: beaded like a chain, or smooth like a hose."""
    heading = np.cumsum(np.repeat(random.normal(0, random.uniform(0.02, 0.3), 8), 6))
    points = np.cumsum(np.stack([np.cos(heading), np.sin(heading)], axis=1), axis=0)
    points -= (points.max(axis=0) + points.min(axis=0)) / 2
    beads = 1 + random.choice([0, 0.4, 0.5]) * np.sin(np.arange(48) * random.uniform(1, 3))
    return _strand(points / np.abs(points).max(), random.uniform(0.05, 0.12) * beads)


def hook(random: Generator) -> Heights:
    bend, arc = random.uniform(0.3, 0.6), np.linspace(0, random.uniform(2, 5), 20)
    shank = np.stack([np.linspace(-1, 0.4, 16), np.full(16, -bend)], axis=1)
    curve = np.stack([0.4 + bend * np.sin(arc), -bend * np.cos(arc)], axis=1)
    first, last = random.uniform(0.07, 0.25, 2)
    return _strand(np.vstack([shank, curve]), np.linspace(first, last, 36))


def rock(random: Generator) -> Heights:
    coarse = random.normal(0, 0.3, (random.integers(4, 16),) * 2)
    bumps = cv2.resize(coarse, (GRID, GRID), interpolation=cv2.INTER_CUBIC)
    dome = 1 - X**2 - (Y / random.uniform(0.4, 1)) ** 2
    return np.sqrt(np.maximum(dome + bumps * (dome > -0.3), 0)) * random.uniform(0.2, 0.8)


def assembly(random: Generator) -> Heights:
    parts = []
    for _ in range(random.integers(2, 6)):
        x, y, angle = *random.uniform(-0.45, 0.45, 2), random.integers(8) * np.pi / 8
        if random.random() < 0.6:
            parts.append(_rod(x, y, angle, random.uniform(0.2, 0.7), random.uniform(0.05, 0.3)))
        else:
            parts.append(_block(x, y, angle, random.uniform(0.1, 0.5, 2), random.uniform(0.1, 0.8)))
    heights: Heights = np.max(parts, axis=0)
    return heights


FAMILIES: dict[str, Callable[[Generator], Heights]] = {
    family.__name__: family
    for family in (bottle, post, box, tyre, spokes, propeller, chain, hook, rock, assembly)
}


def random_shape(random: Generator, family: str) -> Shape:
    return Shape(
        FAMILIES[family](random).astype(np.float32),
        strength=10 ** random.uniform(1.1, 2.4),
        gloss=random.uniform(0.1, 0.95),
        opacity=min(1, random.uniform(0.2, 1.8)),
        ringing=max(0, random.uniform(-0.5, 0.5)),
    )
