"""The compiled ray caster. Each beam is a plane of rays, whose echoes are summed by range.

The sonar is at the origin, with z up. A ray is named by the sine of its elevation in the beam.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sonar_perception.records import Floats
from sonar_perception.simulation.solids import BALL, BOX, CYLINDER, Vector

Function = TypeVar("Function", bound=Callable[..., Any])
Triple = tuple[float, float, float]

MAX_HITS = 4  # The surfaces kept on each ray, for objects that sound passes through.
TEXTURE_SIDE = 256  # A power of two, so that a bit mask wraps it.
ON_FACE = 0.999  # Of a unit solid's coordinate.
LIT = 0.1  # A ray with less power, about 2% of the peak, does not count towards a box.


def compiled(function: Function) -> Function:
    return cast(Function, njit(fastmath=True, cache=True, error_model="numpy")(function))


class Parts(NamedTuple):
    kinds: NDArray[np.int64]
    centres: Vector
    axes: Vector
    inverses: Vector  # Of the axes.
    materials: Vector
    owners: NDArray[np.int64]  # Each part's object, counted from 1. Clutter is 0.


class Fan(NamedTuple):
    """The beams. Each has a basis whose rows are its axis, its normal and its own up."""

    bearings: Vector
    bases: Vector
    elevations: Vector  # Evenly spaced sines.
    pattern: Vector  # The power on each ray.
    first_range: float
    range_step: float
    bins: int


class Ground(NamedTuple):
    x: float  # Of the sonar.
    y: float
    altitude: float
    relief: Floats
    relief_height: float
    relief_frequency: float  # Texels per unit of length.
    albedo: Floats
    albedo_contrast: float
    albedo_frequency: float
    bounce: float  # The strength of echoes that return by way of the seabed.


@compiled
def _bilinear(texture: Floats, x: float, y: float) -> float:
    i, j, wrap = math.floor(x), math.floor(y), TEXTURE_SIDE - 1
    u, v = x - i, y - j
    a, b, c, d = i & wrap, j & wrap, (i + 1) & wrap, (j + 1) & wrap
    low = texture[a, b] * (1 - v) + texture[a, d] * v
    high = texture[c, b] * (1 - v) + texture[c, d] * v
    return float(low * (1 - u) + high * u)


@compiled
def _splat(power: Floats, beam: int, position: float, energy: float) -> None:
    below = int(position)
    if position >= 0 and below < power.shape[1] - 1:
        power[beam, below] += energy * (1 - position + below)
        power[beam, below + 1] += energy * (position - below)


@compiled
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _mix(a: Triple, of_a: float, b: Triple, of_b: float) -> Triple:
    return a[0] * of_a + b[0] * of_b, a[1] * of_a + b[1] * of_b, a[2] * of_a + b[2] * of_b


@compiled
def _row(matrices: Vector, index: int, row: int) -> Triple:
    return matrices[index, row, 0], matrices[index, row, 1], matrices[index, row, 2]


@compiled
def _times(matrices: Vector, index: int, vector: Triple) -> Triple:
    x, y, z = _row(matrices, index, 0), _row(matrices, index, 1), _row(matrices, index, 2)
    return _dot(x, vector), _dot(y, vector), _dot(z, vector)


@compiled
def _transposed_times(matrices: Vector, index: int, vector: Triple) -> Triple:
    partial = _mix(_row(matrices, index, 0), vector[0], _row(matrices, index, 1), vector[1])
    return _mix(partial, 1.0, _row(matrices, index, 2), vector[2])


@compiled
def _half_extent(axes: Vector, index: int, direction: Triple) -> float:
    x, y, z = _transposed_times(axes, index, direction)
    return abs(x) + abs(y) + abs(z)


@compiled
def _crossings(kind: int, origin: Triple, direction: Triple) -> tuple[float, float]:
    """Where a ray enters and leaves a unit solid. If it misses, it leaves first."""
    ox, oy, oz = origin
    dx, dy, dz = direction[0] + 1e-9, direction[1] + 1e-9, direction[2] + 1e-9
    if kind == BOX:
        enter = max(-ox / dx - abs(1 / dx), -oy / dy - abs(1 / dy))
        leave = min(-ox / dx + abs(1 / dx), -oy / dy + abs(1 / dy))
    else:
        round_z = 1.0 if kind == BALL else 0.0
        a, b = dx * dx + dy * dy + round_z * dz * dz, ox * dx + oy * dy + round_z * oz * dz
        discriminant = b * b - a * (ox * ox + oy * oy + round_z * oz * oz - 1)
        if discriminant <= 0:
            return 1.0, 0.0
        enter, leave = (-b - math.sqrt(discriminant)) / a, (-b + math.sqrt(discriminant)) / a
    if kind in (CYLINDER, BOX):
        return max(enter, -oz / dz - abs(1 / dz)), min(leave, -oz / dz + abs(1 / dz))
    return enter, leave


@compiled
def _unit_normal(kind: int, point: Triple) -> Triple:
    x, y, z = point
    if kind == BALL:
        return point
    if kind == BOX:
        return x * (abs(x) > ON_FACE), y * (abs(y) > ON_FACE), z * (abs(z) > ON_FACE)
    return (0.0, 0.0, z) if kind == CYLINDER and abs(z) > ON_FACE else (x, y, 0.0)


@compiled
def _intersect(
    parts: Parts, fan: Fan, beam: int, altitude: float, hits: Vector, counts: NDArray[np.int64]
) -> None:
    """Fill each ray's nearest hits, in order: the range, the part, and the normal."""
    kinds, centres, axes, inverses, _, _ = parts
    axis, aside, up = _row(fan.bases, beam, 0), _row(fan.bases, beam, 1), _row(fan.bases, beam, 2)
    sines = fan.elevations
    lowest, spacing = sines[0], sines[1] - sines[0]
    for index in range(len(kinds)):
        centre, kind = (centres[index, 0], centres[index, 1], centres[index, 2]), kinds[index]
        if abs(_dot(centre, aside)) > _half_extent(axes, index, aside):
            continue
        along, depth = _dot(centre, axis), _half_extent(axes, index, axis)
        above, height = _dot(centre, up), _half_extent(axes, index, up)
        near, far, low, high = (
            max(along - depth, 1e-9),
            along + depth,
            above - height,
            above + height,
        )
        low /= math.hypot(low, near if low < 0 else far)
        high /= math.hypot(high, far if high < 0 else near)
        origin = _times(inverses, index, (-centre[0], -centre[1], -centre[2]))
        local_axis, local_up = _times(inverses, index, axis), _times(inverses, index, up)
        first, last = int((low - lowest) / spacing), int((high - lowest) / spacing) + 1
        for ray in range(max(first, 0), min(last, len(sines))):
            cosine = math.sqrt(1 - sines[ray] ** 2)
            direction = _mix(local_axis, cosine, local_up, sines[ray])
            enter, leave = _crossings(kind, origin, direction)
            if enter >= leave:
                continue
            for distance in (enter, leave):
                point, slot = _mix(origin, 1.0, direction, distance), min(counts[ray], MAX_HITS - 1)
                buried = distance * (axis[2] * cosine + up[2] * sines[ray]) < -altitude
                if distance <= 0 or buried or abs(point[2]) > 2 - ON_FACE:
                    continue
                if counts[ray] == MAX_HITS and distance >= hits[ray, slot, 0]:
                    continue
                while slot > 0 and hits[ray, slot - 1, 0] > distance:
                    for field in range(5):
                        hits[ray, slot, field] = hits[ray, slot - 1, field]
                    slot -= 1
                normal = _transposed_times(inverses, index, _unit_normal(kind, point))
                hits[ray, slot, 0], hits[ray, slot, 1] = distance, index
                hits[ray, slot, 2], hits[ray, slot, 3], hits[ray, slot, 4] = normal
                counts[ray] = min(counts[ray] + 1, MAX_HITS)


@compiled
def _shade_parts(
    parts: Parts,
    fan: Fan,
    ground: Ground,
    beam: int,
    hits: Vector,
    counts: NDArray[np.int64],
    power: Floats,
    owners: NDArray[np.int32],
    extents: Vector,
) -> None:
    axis, up, materials = _row(fan.bases, beam, 0), _row(fan.bases, beam, 2), parts.materials
    sines, pattern, part_owners = fan.elevations, fan.pattern, parts.owners
    forward, left = math.cos(fan.bearings[beam]), math.sin(fan.bearings[beam])
    for ray in range(len(sines)):
        if not counts[ray]:
            continue
        direction = _mix(axis, math.sqrt(1 - sines[ray] ** 2), up, sines[ray])
        carried = pattern[ray] * (sines[1] - sines[0]) / fan.range_step
        for hit in range(counts[ray]):
            distance, index = hits[ray, hit, 0], int(hits[ray, hit, 1])
            position, owner = (distance - fan.first_range) / fan.range_step, part_owners[index]
            if owner and pattern[ray] > LIT and 0 <= position < fan.bins - 1:
                if carried:
                    owners[beam, int(position + 0.5)] = owner
                for layer in range(0 if carried else 1, 2):
                    for side, reach in enumerate((left, forward, -left, -forward)):
                        reached = extents[owner, layer, side]
                        extents[owner, layer, side] = max(reached, reach * distance)
            if not carried:
                continue
            normal = hits[ray, hit, 2], hits[ray, hit, 3], hits[ray, hit, 4]
            length = math.sqrt(_dot(normal, normal)) + 1e-12
            facing = _dot(normal, direction) / length
            diffuse, transmission = materials[index, 0], materials[index, 3]
            glint = materials[index, 1] * math.exp(materials[index, 2] * (abs(facing) - 1))
            scattered = (diffuse * (abs(facing) + 0.05) + glint) * (1 - 0.6 * transmission)
            _splat(power, beam, position, carried * distance * scattered)
            mirrored = _mix(direction, 1.0, normal, -2 * facing / length)
            if hit == 0 and mirrored[2] < -0.05:
                # A second bounce, off the seabed: bright corners, and ghosts behind the object.
                onward = (-ground.altitude - distance * direction[2]) / mirrored[2]
                landing = _mix(direction, distance, mirrored, onward)
                path = (distance + onward + math.sqrt(_dot(landing, landing))) / 2
                returning = 2 * mirrored[2] * direction[2] - _dot(mirrored, direction)
                corner = 0.15 + 3 * math.exp(30 * (min(returning, 1.0) - 1))
                energy = carried * distance * ground.bounce * diffuse * corner
                _splat(power, beam, (path - fan.first_range) / fan.range_step, energy)
            carried *= transmission


@compiled
def _shade_seabed(
    parts: Parts,
    fan: Fan,
    ground: Ground,
    beam: int,
    hits: Vector,
    counts: NDArray[np.int64],
    power: Floats,
) -> None:
    """March outwards with a rising horizon, below which the relief shadows itself."""
    axis, up = _row(fan.bases, beam, 0), _row(fan.bases, beam, 2)
    steepness = math.hypot(axis[2], up[2]) + 1e-9  # Under 1 where the beam's plane leans.
    sin_tilt, cos_tilt, drop = axis[2] / steepness, up[2] / steepness, ground.altitude / steepness
    level, rising = _mix(axis, cos_tilt, up, -sin_tilt), _mix(axis, sin_tilt, up, cos_tilt)
    sines, pattern, materials = fan.elevations, fan.pattern, parts.materials
    relief, albedo, horizon = ground.relief, ground.albedo, -2.0
    lowest, rays_per_sine = sines[0], 1 / (sines[1] - sines[0])
    for cell in range(-1, fan.bins):
        distance = fan.first_range + cell * fan.range_step
        if distance <= drop:
            continue
        x, y, _ = _mix(level, math.sqrt(distance**2 - drop**2), rising, -drop)
        x, y = x + ground.x, y + ground.y
        height = _bilinear(relief, x * ground.relief_frequency, y * ground.relief_frequency)
        sine = min(max((ground.relief_height * height - drop) / distance, -1.0), 1.0)
        elevation = sine * cos_tilt - math.sqrt(1 - sine**2) * sin_tilt
        ray = math.floor((elevation - lowest) * rays_per_sine + 0.5)
        if elevation > horizon > -2 and 0 <= ray < len(sines):
            grazing = (elevation - horizon) * distance / fan.range_step  # Its tangent.
            shade = _bilinear(albedo, x * ground.albedo_frequency, y * ground.albedo_frequency)
            energy = grazing * min(1.0, grazing + 0.05) * math.exp(ground.albedo_contrast * shade)
            for hit in range(counts[ray]):
                if hits[ray, hit, 0] < distance:
                    energy *= materials[int(hits[ray, hit, 1]), 3]
            power[beam, cell] = energy * pattern[ray]
        horizon = max(horizon, elevation)


@compiled
def cast_rays(
    parts: Parts,
    fan: Fan,
    ground: Ground,
    hits: Vector,
    counts: NDArray[np.int64],
    power: Floats,
    owners: NDArray[np.int32],
    extents: Vector,
) -> None:
    """Fill `power` (the seabed's, then the parts'), `owners` and `extents`; see `Echoes`.

    The caller allocates, `hits` and `counts` too, because that halves the time to compile.
    """
    for beam in range(len(fan.bearings)):
        for ray in range(len(counts)):
            counts[ray] = 0
        _intersect(parts, fan, beam, ground.altitude, hits, counts)
        _shade_parts(parts, fan, ground, beam, hits, counts, power[1], owners, extents)
        _shade_seabed(parts, fan, ground, beam, hits, counts, power[0])
