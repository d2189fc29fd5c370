"""Endless man-made objects, from families of procedural shapes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sonar_perception.simulation.solids import (
    BALL,
    BOX,
    CYLINDER,
    TUBE,
    TURN,
    UPRIGHT,
    Material,
    Part,
    Solid,
    Vector,
    X,
    Z,
    arc,
    circle,
    part,
    polyline,
    rod,
    rotation,
)


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def pick(random: Generator, *options: int) -> int:
    return options[random.integers(len(options))]


def _any_kind(random: Generator) -> int:
    return pick(random, BALL, CYLINDER, BOX)


def vessel(random: Generator) -> list[Part]:
    """A solid of revolution: bottles, cans and posts."""
    parts: list[Part] = []
    height, radius = 0.0, log_uniform(random, 0.14, 0.7)
    for _ in range(random.integers(1, 5)):
        half = random.uniform(0.04, 0.35) if parts else random.uniform(0.3, 0.9)
        kind = pick(random, CYLINDER, CYLINDER, CYLINDER, BALL, TUBE)
        depth = radius * (0.6 if random.random() < 0.2 else 1)
        length = half * (1.4 if kind == BALL else 1)
        parts.append(part(kind, Z * (height + half), (radius, depth, length)))
        height, radius = height + 2 * half, radius * random.uniform(0.3, 1.1)
    return parts


def post(random: Generator) -> list[Part]:
    """Standing bottles, poles and piles."""
    radius, shoulder = random.uniform(0.1, 0.3), random.uniform(0.6, 0.9)
    half = (radius, radius * random.uniform(0.5, 1), shoulder)
    trunk = part(pick(random, CYLINDER, CYLINDER, BOX), Z * shoulder, half)
    dome = part(BALL, Z * 2 * shoulder, (*half[:2], 0.25))
    return [trunk, dome, rod(Z, 2.1 * Z, 0.4 * radius)]


def drum(random: Generator) -> list[Part]:
    """Barrels, buckets and domes."""
    height = random.uniform(0.4, 1.5)
    parts = [part(pick(random, CYLINDER, TUBE), Z * height, (1, 1, height))]
    if random.random() < 0.4:
        parts.append(part(BALL, Z * 2 * height, (1, 1, random.uniform(0.3, 1))))
    ribs = np.linspace(0.1, 1.9, pick(random, 0, 0, 2, 4)) * height
    return parts + [part(TUBE, Z * z, (1.06, 1.06, 0.05)) for z in ribs]


def block(random: Generator) -> list[Part]:
    half = np.exp(random.uniform(-1.2, 0, 3))
    extras = [
        part(_any_kind(random), random.uniform(-1, 1, 3) * half, random.uniform(0.1, 0.6, 3) * half)
        for _ in range(random.poisson(0.8))
    ]
    return [part(BOX, 0, half), *extras]


def tyre(random: Generator) -> list[Part]:
    wall, height = random.uniform(0.12, 0.3), random.uniform(0.15, 0.4)
    parts = arc(1 - wall, wall, centre=Z * (height - wall * 0.7))
    parts += [part(TUBE, 0, (radius, radius, height)) for radius in (1, 1 - 2 * wall)]
    lugs = circle(np.linspace(0, TURN, pick(random, 0, 0, 18, 26), endpoint=False))
    return parts + [part(BALL, lug + Z * height * 0.7, (0.07, 0.07, 0.07)) for lug in lugs]


def wheel(random: Generator) -> list[Part]:
    """Spokes on a hub, with or without a rim: valves and hand wheels."""
    thickness, count = random.uniform(0.04, 0.14), random.integers(3, 7)
    tips = circle(np.arange(count) * TURN / count)
    hub = rod((0, 0, 0), Z * random.uniform(0.2, 1.2), random.uniform(0.1, 0.35))
    rim = arc(1, thickness) if random.random() < 0.5 else []
    return [hub, *rim, *(rod((0, 0, 0), tip, thickness) for tip in tips)]


def propeller(random: Generator) -> list[Part]:
    count, kind = random.integers(2, 6), pick(random, BALL, BALL, BOX)
    pitch, chord, hub = random.uniform((0, 0.12, 0.1), (0.9, 0.45, 0.3))
    turns = [rotation(2, TURN * blade / count) for blade in range(count)]
    blades = [part(kind, t @ X * 0.55, (0.5, chord, 0.04), t @ rotation(0, pitch)) for t in turns]
    return [part(CYLINDER, 0, (hub, hub, random.uniform(0.1, 0.6))), *blades]


def _wander(random: Generator, steps: int) -> tuple[Vector, Vector]:
    """The points and headings of a random walk with unit steps."""
    headings = np.cumsum(random.normal(random.normal(0, 0.08), random.uniform(0.03, 0.35), steps))
    return np.cumsum(circle(headings), axis=0), headings


def hose(random: Generator) -> list[Part]:
    return polyline(_wander(random, int(random.integers(6, 22)))[0], random.uniform(0.15, 0.5))


def chain(random: Generator) -> list[Part]:
    """Links in a line, which may double back beside itself or branch."""
    parts, width, abreast = [], random.uniform(0.45, 0.9), pick(random, 1, 2, 2, 3)
    for _ in range(pick(random, 1, 2, 2, 3)):
        points, headings = _wander(random, int(random.integers(7, 20)))
        turn = random.normal(0, 0.6)
        points = (points - points[random.integers(len(points) // 2)]) @ rotation(2, turn).T
        for strand in range(random.integers(abreast) + 1):
            beside = circle(headings + turn + np.pi / 2) * strand * 1.7 * width
            centres = points + beside + random.normal(0, (0.15, 0.15, 0.08), points.shape)
            for link, (centre, heading) in enumerate(zip(centres, headings + turn, strict=True)):
                turned = rotation(2, heading) @ rotation(0, 1.2 * (link % 2))
                parts.append(part(BALL, centre, (0.7, width, width * 0.55), turned))
    return parts


def tool(random: Generator) -> list[Part]:
    """A shank with a hook, a block or a crossbar at its ends."""
    thickness, length = random.uniform(0.06, 0.3), random.uniform(0.8, 3)
    parts = [rod((0, 0, 0), X * length, thickness)]
    for end in (0, length)[: random.integers(1, 3)]:
        size, style = random.uniform(0.25, 0.9), random.random()
        if style < 0.5:
            centre = (end, -size * random.integers(2), 0)
            parts += arc(size, thickness, random.uniform(2.5, TURN), centre)
        elif style < 0.75:
            parts.append(part(BOX, X * end, np.exp(random.uniform(-2, -0.4, 3))))
        else:
            parts.append(rod((end, -size, 0), (end, size, 0), thickness))
    return parts


def cage(random: Generator) -> list[Part]:
    sides, (height, bar) = pick(random, 3, 4, 4, 4, 10), random.uniform((0.2, 0.02), (1.6, 0.09))
    low = circle(np.linspace(0, TURN, sides + 1) + np.pi / sides) * (1, random.uniform(0.5, 1), 1)
    high = low * random.choice([1, 1, 0.5, 0.05]) + Z * height
    posts = [rod(foot, top, bar) for foot, top in zip(low[1:], high[1:], strict=True)]
    contents = [
        part(_any_kind(random), random.normal(Z * height / 2, 0.3), random.uniform(0.1, 0.4, 3))
        for _ in range(random.poisson(1))
    ]
    return polyline(low, bar) + polyline(high, bar) + posts + contents


def lattice(random: Generator) -> list[Part]:
    """Ladders, grids and nets."""
    width, bar = random.uniform((0.15, 0.015), (1, 0.06))
    rails = np.linspace(-width, width, random.integers(2, 6))
    rungs = np.linspace(-0.9, 0.9, random.integers(3, 9))
    return [rod((-1, y, 0), (1, y, 0), bar) for y in rails] + [
        rod((x, -width, 0), (x, width, 0), bar) for x in rungs
    ]


def body(random: Generator) -> list[Part]:
    """A trunk with mirrored limbs or fins: vehicles, animals and people."""
    half = random.uniform((1, 0.1, 0.1), (1, 0.45, 0.3))
    parts = [part(pick(random, BALL, BALL, BOX), 0, half)]
    for _ in range(random.integers(4)):
        x, sweep, kind = random.uniform(-1, 0.7), random.uniform(0.1, 2.4), pick(random, BALL, BOX)
        limb = random.uniform((0.15, 0.05, 0.03), (0.6, 0.25, 0.12))
        for turned in (rotation(2, np.pi - sweep), rotation(2, np.pi + sweep)):
            parts.append(part(kind, X * x + turned @ X * limb[0], limb, turned))
    for _ in range(random.poisson(0.8)):
        centre = (random.uniform(-1, 1.1), 0, half[2] * random.random())
        parts.append(part(_any_kind(random), centre, random.uniform(0.05, 0.3, 3)))
    return parts


def fitting(random: Generator) -> list[Part]:
    """A pipe with flanged branches."""
    radius = random.uniform(0.12, 0.4)
    parts = [rod(-X, X, radius, pick(random, CYLINDER, TUBE))]
    for _ in range(random.integers(1, 5)):
        start, direction = X * random.uniform(-1, 1), UPRIGHT[random.integers(3)]
        end = start + direction * random.uniform(0.05, 0.9)
        parts.append(rod(start, end, radius * random.uniform(0.3, 1.2)))
        parts.append(rod(end, end + direction * 0.1, radius * random.uniform(1, 2)))
    return parts


def jumble(random: Generator) -> list[Part]:
    spread = random.uniform(0.2, 0.55) * np.array([1, 1, 0.4])
    return [
        part(
            int(random.integers(4)),
            random.normal(0, spread),
            np.exp(random.uniform(-2.1, -0.2, 3)),
            rotation(2, random.uniform(0, TURN)) @ rotation(0, random.normal(0, 0.5)),
        )
        for _ in range(random.integers(2, 10))
    ]


def ball(random: Generator) -> list[Part]:
    return [part(BALL, 0, np.exp(random.normal(0, random.choice([0, 0.3]), 3)))]


class Family(NamedTuple):
    build: Callable[[Generator], list[Part]]
    frequency: float  # How often it is drawn, against the others.
    toppled: float = 0.05  # The share that lies on its side.
    size: float = 1.0  # Its usual size, against the others in a scene.


FAMILIES = {
    family.build.__name__: family
    for family in (
        Family(vessel, 3.5, toppled=0.8, size=0.9),
        Family(post, 1.2, toppled=0),
        Family(drum, 2, toppled=0.25),
        Family(block, 2.5, size=0.8),
        Family(tyre, 2.5, size=1.2),
        Family(wheel, 1),
        Family(propeller, 1, size=1.2),
        Family(hose, 0.4, toppled=0, size=1.8),
        Family(chain, 2, toppled=0, size=2.8),
        Family(tool, 1.2),
        Family(cage, 1),
        Family(lattice, 0.5, size=1.3),
        Family(body, 1.5, size=1.2),
        Family(fitting, 1),
        Family(jumble, 1.3),
        Family(ball, 1),
    )
}
_ODDS = np.array([family.frequency for family in FAMILIES.values()])


def random_family(random: Generator) -> str:
    return list(FAMILIES)[random.choice(len(FAMILIES), p=_ODDS / _ODDS.sum())]


def random_object(random: Generator, family: str, material: Material | None = None) -> Solid:
    """A new member of the family, with a radius of about 1, resting on z = 0."""
    material = material or Material(
        diffuse=log_uniform(random, 0.1, 1),
        specular=log_uniform(random, 0.2, 12),
        shininess=log_uniform(random, 4.5, 90),
        transmission=random.uniform(0.3, 0.92) * (random.random() < 0.4),
    )
    solid = Solid.of(FAMILIES[family].build(random), material)
    if random.random() < FAMILIES[family].toppled:
        solid = solid.transformed(rotation(1, np.pi / 2))
    solid.materials[:, :3] *= np.exp(random.normal(0, 0.3, (len(solid.kinds), 3)))
    return solid.normalised()
