"""A small model of a forward-looking sonar: highlight, layover, shadow, beam blur and speckle.

Arrays are laid out as pictures are: columns are beams, and the last row is the nearest.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from sonar_perception.records import Box, Floats, Grey
from sonar_perception.simulation.shapes import EXTENT, GRID, Shape
from sonar_perception.sonar.intensity import DYNAMIC_RANGE_DB


class Echo(NamedTuple):
    """What an object does to a patch, in power relative to the seabed's."""

    highlight: Floats
    lit: Floats  # The share of the seabed's own echo that is left.
    box: Box  # Around the highlight and the footprint.


def ensonify(shape: Shape, radius: float, yaw: float, grazing: float, side: int) -> Echo:
    """The echo of an object `radius` pixels in radius, in the middle of a square patch."""
    scale = radius * 2 * EXTENT / GRID
    pose = cv2.getRotationMatrix2D((GRID / 2, GRID / 2), float(np.degrees(yaw)), scale)
    pose[:, 2] = pose[:, 2] + (side - GRID) / 2
    heights = cv2.warpAffine(shape.heights, pose, (side, side))[::-1] * np.float32(radius)
    solid = heights > 0.02 * radius
    rows = np.arange(side, dtype=np.float32)[:, None]
    sin, cos = np.float32(np.sin(grazing)), np.float32(np.cos(grazing))

    clearance = heights + rows * sin / cos
    seen = clearance >= np.maximum.accumulate(clearance, axis=0) - 0.01
    passed = np.where(seen, np.float32(1), np.float32(1 - shape.opacity))
    away, sideways = np.gradient(heights)
    area = np.sqrt(1 + away**2 + sideways**2)
    facing = np.abs(away * cos + sin) / area
    scatter = (1 - shape.gloss) * facing**2 + shape.gloss * 4 * facing**16
    power = shape.strength * scatter * np.minimum(area, 4) * solid * passed

    # A raised point is nearer than the ground under it, so its echo arrives early.
    arrival = np.clip(np.rint(rows - heights * sin / cos), 0, side - 1).astype(np.intp)
    cells = (arrival * side + np.arange(side)).ravel()
    highlight = np.bincount(cells, power.ravel(), side * side).reshape(side, side).astype(float)
    x, y, width, height = cv2.boundingRect((solid | (highlight > 1))[::-1].astype(np.uint8))
    delay = max(2, round(float(heights.max(initial=0)) * 0.45) % side)
    for _ in range(3 if shape.ringing else 0):
        highlight[delay:] += shape.ringing * 0.4 * highlight[:-delay]
    lit = passed * np.where(solid, np.float32(1 - shape.opacity), np.float32(1))
    return Echo(highlight[::-1].astype(np.float32), lit[::-1], Box(x, y, width, height))


def seabed(random: Generator, shape: tuple[int, int], roughness: float) -> Floats:
    """Patchy backscatter around 1. `roughness` is its deviation in decibels."""
    decibels = np.zeros(shape, np.float32)
    for cell in (48, 12, 4):
        size = (shape[0] // cell + 2, shape[1] // (cell * int(random.integers(1, 4))) + 2)
        coarse = random.standard_normal(size, np.float32) * (cell / 48) ** 0.4
        decibels += cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.exp(decibels * np.float32(roughness * 0.23)), np.float32)


def display(
    power: Floats, random: Generator, *, beam: float, noise: float, seabed_level: float
) -> Grey:
    """Blur by a beam `beam` pixels wide, add a noise floor and speckle, and scale to decibels."""
    blurred = cv2.GaussianBlur(power, (0, 0), beam / 2, sigmaY=0.5)
    side_lobes = cv2.blur(power, (round(beam * 12) | 1, 1)) * np.float32(0.02)
    grains = (len(power), max(2, round(power.shape[1] / beam)))
    speckle = 10 * np.log10(random.standard_gamma(2, grains, np.float32) / 2 + 1e-3)
    decibels = 10 * np.log10(blurred + side_lobes + noise) + cv2.resize(speckle, power.shape[::-1])
    grey: Grey = np.clip(seabed_level + decibels * 255 / DYNAMIC_RANGE_DB, 1, 255).astype(np.uint8)
    return grey
