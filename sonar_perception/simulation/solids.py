"""Objects as unions of four primitives, each of them a unit solid under an affine map."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float64]

BALL, CYLINDER, BOX, TUBE = range(4)  # A tube is a cylinder without its caps. Both run along z.
X, Y, Z = UPRIGHT = np.eye(3)
TURN = 2 * np.pi


class Material(NamedTuple):
    diffuse: float = 0.5  # The strength of Lambertian scattering.
    specular: float = 2.0  # The strength of the glint from a surface that faces the sonar.
    shininess: float = 20.0  # A higher value narrows the glint.
    transmission: float = 0.0  # The share of the sound that passes through a surface.


class Part(NamedTuple):
    kind: int
    centre: Vector
    axes: Vector  # Its columns are the half-axes.


class Solid(NamedTuple):
    """Parts as arrays, with one row for each."""

    kinds: NDArray[np.int64]
    centres: Vector
    axes: Vector
    materials: Vector  # The columns are those of `Material`.

    @classmethod
    def of(cls, parts: Sequence[Part], material: Material) -> "Solid":
        kinds, centres, axes = map(np.array, zip(*parts, strict=True))
        return cls(kinds, centres, axes, np.tile(np.array(material, float), (len(parts), 1)))

    def transformed(self, linear: Vector, shift: ArrayLike = 0) -> "Solid":
        return self._replace(
            centres=self.centres @ linear.T + np.asarray(shift), axes=linear @ self.axes
        )

    def placed(self, position: ArrayLike, radius: float, yaw: float, roll: float = 0) -> "Solid":
        """A normalised solid at this size, with the middle of its base at `position`."""
        return self.transformed(radius * rotation(2, yaw) @ rotation(0, roll), position)

    def louder(self, gain: float) -> "Solid":
        return self._replace(materials=self.materials * (gain, gain, 1, 1))

    def bounds(self) -> tuple[Vector, Vector]:
        """The lowest and the highest corner of the box around it."""
        is_box = (self.kinds == BOX)[:, None]
        reach = np.where(is_box, np.abs(self.axes).sum(2), np.linalg.norm(self.axes, axis=2))
        return (self.centres - reach).min(0), (self.centres + reach).max(0)

    def normalised(self) -> "Solid":
        """With a radius of about 1, resting on z = 0 and centred above the origin."""
        low, high = self.bounds()
        scale = 2 / np.linalg.norm((high - low) * (1, 1, 0.7))
        base = np.append((low + high)[:2] / 2, low[2])
        return self.transformed(scale * UPRIGHT, -scale * base)


NOTHING = Solid(np.zeros(0, np.int64), np.zeros((0, 3)), np.zeros((0, 3, 3)), np.zeros((0, 4)))


def union(solids: Iterable[Solid]) -> Solid:
    return Solid(*map(np.concatenate, zip(NOTHING, *solids, strict=True)))


def rotation(axis: int, angle: float) -> Vector:
    """Counter-clockwise about the x (0), y (1) or z (2) axis."""
    cos, sin = np.cos(angle), np.sin(angle)
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = UPRIGHT.copy()
    matrix[i, i], matrix[i, j], matrix[j, i], matrix[j, j] = cos, -sin, sin, cos
    return matrix


def part(kind: int, centre: ArrayLike, half_sides: ArrayLike, turned: Vector = UPRIGHT) -> Part:
    return Part(int(kind), np.full(3, centre, float), turned * np.asarray(half_sides, float))


def rod(start: ArrayLike, end: ArrayLike, radius: float, kind: int = CYLINDER) -> Part:
    x, y, z = half = np.subtract(end, start) / 2
    turned = rotation(2, np.arctan2(y, x)) @ rotation(1, np.arctan2(np.hypot(x, y), z))
    length = 1.05 * float(np.linalg.norm(half))  # A little over, to close the joints of a line.
    return part(kind, np.add(half, start), (radius, radius, length), turned)


def polyline(points: Vector, radius: float) -> list[Part]:
    return [rod(start, end, radius) for start, end in pairwise(points)]


def circle(angles: Vector) -> Vector:
    """Points on the unit circle in the plane z = 0."""
    return np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=1)


def arc(radius: float, thickness: float, angle: float = TURN, centre: ArrayLike = 0) -> list[Part]:
    points = circle(np.linspace(0, angle, int(angle * 3.5) + 2))
    return polyline(np.add(radius * points, centre), thickness)
