"""An object's place from the sightings of one pass, and whether it stayed there.

An imaging sonar measures range and bearing, so one sighting puts the object on an arc through
the beam's height. Arcs from different places cross where the object is, and the seabed cuts them
too. Each elevation on the middle sighting's arc is a hypothesis, weighted by how well it fits.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sonar_perception.sonar.fan import Table
from sonar_perception.stamps import SECOND

ELEVATIONS = np.linspace(-2.5, 2.5, 31)  # In half beam heights. Strong echoes come from outside.
BEAM_SIGMA = 0.7  # Of the prior on elevation, likewise.
INDEPENDENT_SIGHTINGS = 4  # A box's errors change slowly, so a whole pass counts as this many.

# The standard deviation of a box's centre about the object's has a part for each of these.
SIZE_ERROR = 0.11  # Share of the object's length.
RANGE_ERROR = 0.004  # Share of the range.
SEABED_ERROR = 0.02  # Share of the range: the seabed is not level, and the sounder is not there.
OFF_SEABED = 1e-3  # The likelihood left for an object that floats.
HEIGHT_OF_CENTRE = 0.2  # Over the seabed, as a share of the object's width.


class Ray(NamedTuple):
    """One sighting in the world."""

    stamp: int
    origin: Sequence[float]
    direction: Sequence[float]  # A unit vector in the sonar's plane.
    normal: Sequence[float]  # The sonar's up.
    range: float
    half_beam: float  # Radians from the sonar's plane to the beam's edge.
    length: float
    width: float
    seabed: float | None
    is_whole: bool  # The fan's edge does not cut the box.


class Estimate(NamedTuple):
    position: Table
    covariance: Table
    line_of_sight: Table
    length: float
    width: float
    range: float
    seconds: float  # From the first sighting that was used to the last.
    speed: float  # Of a straight line through the sightings, in m/s.
    speed_error: float  # Its standard error.
    scatter: float  # The RMS distance of the sightings from the position.


def triangulate(rays: Sequence[Ray], up: float) -> Estimate:
    """`up` is the z of the world's up."""
    whole = [ray for ray in rays if ray.is_whole]
    rays = whole if 3 * len(whole) >= len(rays) and len(whole) > 2 else rays
    count, middle = len(rays), rays[len(rays) // 2]
    rows = np.array([(*ray.origin, *ray.direction, *ray.normal, ray.range) for ray in rays])
    origins, directions, normals = rows[:, :3] - middle.origin, rows[:, 3:6], rows[:, 6:9]
    ranges = rows[:, 9]
    length = sorted(ray.length for ray in rays)[count // 2]
    width = sorted(ray.width for ray in rays)[count // 2]
    variance = (SIZE_ERROR * length) ** 2 + (RANGE_ERROR * middle.range) ** 2

    angles = (ELEVATIONS * middle.half_beam).clip(-1.5, 1.5)[:, None]
    hypotheses = middle.range * (np.cos(angles) * middle.direction + np.sin(angles) * middle.normal)
    heights = hypotheses @ normals.T - (origins * normals).sum(axis=1)  # Hypothesis by sighting.
    heights = heights.clip(-ranges, ranges)
    in_plane = np.sqrt(ranges**2 - heights**2)
    points = origins + in_plane[..., None] * directions + heights[..., None] * normals
    means = points.sum(axis=1) / count
    residuals = points - means[:, None]
    misfit = np.einsum("hsi,hsi->h", residuals, residuals) / count
    off_axis = np.square(np.arcsin(heights / ranges)).sum(axis=1) / count

    log_weights = -min(count, INDEPENDENT_SIGHTINGS) * misfit / (2 * variance)
    log_weights -= off_axis / (2 * (BEAM_SIGMA * middle.half_beam) ** 2)
    weights = np.exp(log_weights - log_weights.max())
    if seabeds := [ray.seabed for ray in rays if ray.seabed is not None]:
        resting = sum(seabeds) / len(seabeds) + up * HEIGHT_OF_CENTRE * width - middle.origin[2]
        spread = math.hypot(SEABED_ERROR * middle.range, HEIGHT_OF_CENTRE * width)
        weights *= np.exp(-np.square((means[:, 2] - resting) / spread) / 2) + OFF_SEABED
    weights /= weights.sum()
    position = weights @ means
    covariance = ((means - position).T * weights) @ (means - position) + variance * np.eye(3)

    times = np.array([(ray.stamp - middle.stamp) / SECOND for ray in rays])
    drift = np.tensordot(weights, residuals, 1)
    return Estimate(
        position + middle.origin,
        covariance,
        directions.sum(axis=0) / count,
        length,
        width,
        middle.range,
        float(times[-1] - times[0]),
        *_motion(times, drift),
    )


def _motion(times: Table, offsets: Table) -> tuple[float, float, float]:
    """The speed by linear regression, its standard error, and the RMS offset."""
    times = times - times.sum() / len(times)
    leverage, squares = float(times @ times), float(np.square(offsets).sum())
    scatter = math.sqrt(squares / len(times))
    if len(times) < 3 or not leverage:
        return 0.0, math.inf, scatter
    speed = math.hypot(*(times @ offsets).tolist()) / leverage
    unexplained = max(squares - speed**2 * leverage, 0) / (len(times) - 2)
    return speed, math.sqrt(unexplained / leverage), scatter
