"""What a sonar shows that is not there: interference, surface returns, multipath and grids."""

import cv2
import numpy as np
from numpy.random import Generator

from sonar_perception.records import Floats, Grey
from sonar_perception.simulation.echoes import Echoes
from sonar_perception.simulation.sensor import blur, from_decibels, smooth_noise, white_noise
from sonar_perception.sonar.frame import FanGeometry


def interference(random: Generator, shape: tuple[int, ...]) -> Floats:
    """Another sounder's pings: dashes along or across the beams, scattered or in a train."""
    power, count = np.zeros(shape, np.float32), int(random.integers(3, 50))
    thin, long = random.integers(1, 4), random.integers(5, 36)
    size = np.array((long, thin) if random.random() < 0.5 else (thin, long))
    corners = random.uniform(0, shape, (count, 2))
    if random.random() < 0.4:
        corners = (corners[0] + np.arange(count)[:, None] * random.uniform(-30, 30, 2)) % shape
    sizes = np.ceil(size * random.uniform(0.6, 1.4, (count, 2))).astype(int)
    for (row, column), (rows, columns) in zip(corners.astype(int), sizes, strict=True):
        power[row : row + rows, column : column + columns] = random.uniform(0.4, 1)
    return power * from_decibels(random.uniform(5, 30))


def surface_return(random: Generator, shape: tuple[int, ...]) -> Floats:
    """A bowed band across the beams, from the surface or the nadir. Its phases comb it."""
    rows, across = np.arange(shape[0], dtype=np.float32)[:, None], np.linspace(-1, 1, shape[1])
    centre = shape[0] * (random.random() ** 2 + random.normal(0, 0.04) * across**2)
    behind = rows - centre.astype(np.float32)
    band = np.exp(np.maximum(np.minimum(behind, -behind / random.uniform(1, 8)), -30))
    strength = np.exp(-(((across - random.normal(0, 0.4)) / random.uniform(0.3, 2)) ** 2))
    strength *= 1 + random.integers(2) * np.sin(across * shape[1] / random.uniform(1.2, 3))
    power: Floats = band * strength.astype(np.float32) * from_decibels(random.uniform(-8, 14))
    return power


def streaks(random: Generator, shape: tuple[int, ...]) -> Floats:
    """Noise along single beams or at single ranges, or soft clouds of reverberation."""
    rows, columns = ((2, 70), (7, 40), (70, 2), (40, 7), (14, 8))[random.integers(5)]
    peaks = np.maximum(smooth_noise(random, shape, rows, columns) - random.uniform(1, 2), 0)
    power: Floats = np.square(peaks) * from_decibels(random.uniform(-12, 6))
    return power


def multipath(random: Generator, echoes: Echoes) -> Floats:
    """Faint, smeared copies of the solids, farther out."""
    ghosts, delay = np.zeros_like(echoes.solids), random.integers(10, len(echoes.solids) // 2)
    ghosts[delay:] = echoes.solids[:-delay]
    ghosts = blur(ghosts, random.uniform(1, 2.5), random.uniform(1.5, 6))
    broken = np.exp(1.2 * smooth_noise(random, ghosts.shape, int(random.integers(30, 160)), 20))
    power: Floats = ghosts * broken * from_decibels(random.uniform(-22, -9))
    return power


def reverberation(random: Generator, shape: tuple[int, ...]) -> Floats:
    """Soft, banded smudges in the far half, where sound returns by roundabout paths."""
    power = np.zeros(shape, np.float32)
    for _ in range(random.integers(1, 7)):
        row, column = random.uniform((0.55, 0), 1) * shape
        rows, columns = random.uniform((2, 1.5), (11, 9))
        edge = random.choice([2, 6])  # Some are blocks, as wide as the wall that made them.
        along = np.exp(-np.minimum(((np.arange(shape[0]) - row) / rows) ** edge, 30))
        along *= np.exp(random.uniform(0, 1.2) * white_noise(random, 1, shape[0])[0])
        across = np.exp(-np.minimum(((np.arange(shape[1]) - column) / columns) ** edge, 30))
        power += np.outer(along * from_decibels(random.uniform(-9, 10)), across)
    return power


def particles(random: Generator, shape: tuple[int, ...]) -> Floats:
    """Bubbles, fish fry and suspended matter, each within one cell."""
    is_lit = white_noise(random, *shape) > random.uniform(2.9, 3.8)
    power: Floats = is_lit * from_decibels(random.uniform(3, 20))
    return power


def random_artefacts(random: Generator, echoes: Echoes) -> Floats:
    """Power to add to a polar frame."""
    power = np.zeros_like(echoes.seabed)
    chances = {interference: 0.15, surface_return: 0.3, streaks: 0.4, particles: 0.15}
    chances[reverberation] = 0.3
    for artefact, chance in chances.items():
        if random.random() < chance:
            power += artefact(random, power.shape)
    return power + multipath(random, echoes) if random.random() < 0.45 else power


def draw_grid(random: Generator, fan: Grey, geometry: FanGeometry) -> None:
    """Range rings, spokes and their labels, as a screen recording has them."""
    apex, radius = (
        (geometry.apex_x, geometry.apex_y),
        geometry.range_max / geometry.metres_per_pixel,
    )
    ink, centre = np.zeros_like(fan), (round(apex[0]), round(apex[1]))
    thickness, has_labels = 1 + int(random.random() < 0.2), random.random() < 0.5
    for ring in np.linspace(0, radius, random.integers(4, 9))[1:]:
        cv2.circle(ink, centre, round(ring), 255, thickness, cv2.LINE_AA)
        if has_labels:
            corner = (centre[0] + 3, round(apex[1] - ring) + 12)
            text = f"{random.uniform(1, 30):.1f}m"
            cv2.putText(ink, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.35, 255, 1, cv2.LINE_AA)
    for angle in np.radians(np.arange(-90, 91, random.choice([10, 15, 30, 45, 200]))):
        end = (round(apex[0] + radius * np.sin(angle)), round(apex[1] - radius * np.cos(angle)))
        cv2.line(ink, centre, end, 255, thickness, cv2.LINE_AA)
    drawn = (ink > 0) & (fan > 0)
    opacity = ink[drawn] / 255 * random.uniform(0.4, 1)
    fan[drawn] = fan[drawn] * (1 - opacity) + random.uniform(120, 255) * opacity
