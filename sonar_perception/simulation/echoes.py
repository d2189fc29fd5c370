"""What a sonar at some pose would hear without noise: the geometric half of the simulator."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.records import Box, Floats
from sonar_perception.simulation import rays
from sonar_perception.simulation.seabed import Seabed
from sonar_perception.simulation.solids import Solid, Vector, rotation, union
from sonar_perception.sonar.frame import Beams, FanGeometry
from sonar_perception.sonar.polar import FanMap

DEFAULT_VERTICAL_FOV = np.radians(20)
REFERENCE_POWER = 0.15  # Of a flat seabed in mid-beam, at a grazing angle of 20 degrees.
ELEVATION_SPAN = 1.5  # Rays are cast this many vertical beam widths to each side of the axis.
SIDE_LOBE = 0.004  # The vertical pattern's floor, against its peak.
HIDDEN_SHARE = 0.3  # People draw a box over about this much of an object's unlit far side.
UNSEEN = -1e9


class Pose(NamedTuple):
    """Where the sonar is. The seabed is the plane z = 0, z is up, and angles are in radians."""

    x: float
    y: float
    z: float
    yaw: float = 0.0  # Counter-clockwise from the x axis.
    pitch: float = 0.0  # Positive looks down, as in REP 103.
    roll: float = 0.0

    @classmethod
    def from_matrix(cls, matrix: Vector) -> "Pose":
        """From a 4x4 transform whose columns are forward, left, up and the position."""
        yaw, pitch = np.arctan2(matrix[1, 0], matrix[0, 0]), -np.arcsin(matrix[2, 0].clip(-1, 1))
        return cls._make([*matrix[:3, 3], yaw, pitch, np.arctan2(matrix[2, 1], matrix[2, 2])])

    def rotation(self) -> Vector:
        """Its columns are the sonar's forward, left and up, in the world."""
        return rotation(2, self.yaw) @ rotation(1, self.pitch) @ rotation(0, self.roll)


class Echoes(NamedTuple):
    """Maps with a row for each range and a column for each bearing. A plain seabed's power is 1."""

    seabed: Floats
    solids: Floats
    owners: NDArray[np.int32]  # The object that echoes in each cell, counted from 1; or 0.
    # How far each object reaches left, forward, right and back in the fan's plane, from the sonar.
    extents: Vector

    def cut_by_the_edge(self) -> set[int]:
        """The objects, counted from 0, that touch the edge of the fan."""
        rim = [self.owners[:2], self.owners[-2:], self.owners[:, 0], self.owners[:, -1]]
        return set((np.concatenate(rim, axis=None) - 1).tolist())

    def box(self, index: int, geometry: FanGeometry) -> Box | None:
        """The tight box of an object in a fan's pixels, or None if no ray reaches it."""
        if self.extents[index, 0] < UNSEEN / 4:
            return None
        left, forward, right, back = (self.extents[index] / geometry.metres_per_pixel).tolist()
        return Box(geometry.apex_x - left, geometry.apex_y - forward, left + right, forward + back)


def fan_geometry(to_fan: FanMap, beams: Beams) -> FanGeometry:
    return FanGeometry.of(to_fan.fan, to_fan.metres_per_pixel(beams))


def cast(
    objects: Sequence[Solid],
    clutter: Solid,
    seabed: Seabed,
    beams: Beams,
    pose: Pose,
    *,
    ray_count: int = 640,
    elevations: tuple[float, float] | None = None,
    roll_off: float = 2.0,
) -> Echoes:
    """Cast rays along beams whose ranges rise evenly.

    `elevations` narrows the rays to a window, and a higher `roll_off` gives the vertical beam
    pattern a flatter top and sharper edges than a Gaussian's.
    """
    width = beams.vertical_fov or DEFAULT_VERTICAL_FOV
    span = min(ELEVATION_SPAN * width, 0.95)
    sines = np.linspace(*(elevations or (-span, span)), ray_count)
    pattern = 0.5 ** (np.abs(2 * sines / width) ** roll_off)
    pattern += SIDE_LOBE * np.clip(4 - 4 * np.abs(sines) / span, 0, 1)
    cos, sin, zero = np.cos(beams.bearings), np.sin(beams.bearings), np.zeros(len(beams.bearings))
    bases = np.array([[cos, sin, zero], [-sin, cos, zero], [zero, zero, zero + 1]])
    fan = rays.Fan(
        bearings=np.ascontiguousarray(beams.bearings, float),
        bases=np.ascontiguousarray(bases.transpose(2, 0, 1) @ pose.rotation().T),
        elevations=sines,
        pattern=pattern / REFERENCE_POWER,
        first_range=float(beams.ranges[0]),
        range_step=float(beams.ranges[1] - beams.ranges[0]),
        bins=len(beams.ranges),
    )
    ground = rays.Ground(float(pose.x), float(pose.y), float(pose.z), *seabed)
    shape = (len(beams.bearings), len(beams.ranges))
    power, owners = np.zeros((2, *shape), np.float32), np.zeros(shape, np.int32)
    extents = np.full((len(objects) + 1, 2, 4), UNSEEN)  # Of the lit surfaces, then of them all.
    hits, counts = np.empty((ray_count, rays.MAX_HITS, 5)), np.empty(ray_count, np.int64)
    parts = _parts_in_range([clutter, *objects], pose, float(beams.ranges[-1]))
    rays.cast_rays(parts, fan, ground, hits, counts, power, owners, extents)
    drawn = (1 - HIDDEN_SHARE) * extents[1:, 0] + HIDDEN_SHARE * extents[1:, 1]
    return Echoes(power[0].T.copy(), power[1].T.copy(), owners.T.copy(), drawn)


def normalised(echoes: Echoes) -> Echoes:
    """With the lit seabed and the objects both near a power of 1, whatever the grazing angle."""
    sample = np.sort(echoes.seabed[::4, ::4], axis=None)
    seabed = max(float(sample[int(0.8 * len(sample))]), 0.02)
    amplitudes = np.sqrt(echoes.solids[echoes.owners > 0])
    solids = max(float((amplitudes.sum() + 30) / (amplitudes.size + 10)) ** 2, 0.1)
    return echoes._replace(seabed=echoes.seabed / seabed, solids=echoes.solids / solids)


def _parts_in_range(solids: Sequence[Solid], pose: Pose, farthest: float) -> rays.Parts:
    kinds, centres, axes, materials = union(solids)
    owners = np.repeat(np.arange(len(solids)), [len(solid.kinds) for solid in solids])
    centres = centres - pose[:3]
    near = np.linalg.norm(centres, axis=1) - np.linalg.norm(axes, axis=(1, 2)) < farthest
    inverses = np.linalg.inv(axes[near])
    return rays.Parts(
        kinds[near], centres[near], axes[near], inverses, materials[near], owners[near]
    )
