"""Seabeds of sand, ripples and rock, as repeating textures of height and reflectivity."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sonar_perception.records import Floats
from sonar_perception.simulation.families import log_uniform
from sonar_perception.simulation.rays import TEXTURE_SIDE

SEABEDS = ("flat", "sand", "ripples", "rock")
TEXTURES_PER_KIND = 24


class Seabed(NamedTuple):
    """The plane z = 0, with relief. Lengths are in the world's unit."""

    relief: Floats
    relief_height: float
    relief_frequency: float  # Texels per unit of length.
    albedo: Floats
    albedo_contrast: float  # The deviation of the reflectivity's logarithm.
    albedo_frequency: float
    bounce: float  # The strength of echoes that return from an object by way of the seabed.


@cache
def _texture(kind: str, number: int) -> Floats:
    """Noise with a shaped spectrum, a median of 0 and a deviation of about 1."""
    random, line = np.random.default_rng(number), np.fft.fftfreq(TEXTURE_SIDE)
    across, along = line[:, None], line[None]
    frequency = np.hypot(across, along) + 1e-3
    if kind == "ripples":
        angle, peak = random.uniform(0, np.pi), random.uniform(0.04, 0.1)
        offset = np.hypot(across - peak * np.cos(angle), along - peak * np.sin(angle))
        spectrum = np.exp(-((offset / log_uniform(random, 0.003, 0.02)) ** 2))
    else:
        slope = random.uniform(1.3, 2.2) if kind == "rock" else random.uniform(0.6, 1.6)
        spectrum = (frequency + 0.015) ** -slope * np.exp(-((frequency / 0.3) ** 2))
    phases = random.normal(size=spectrum.shape) + 1j * random.normal(size=spectrum.shape)
    field = np.fft.ifft2(spectrum * phases).real
    field /= field.std()
    if kind == "rock" and number % 3 == 1:  # Outcrops on a level floor.
        field = np.maximum(field, random.uniform(0, 1.2))
    elif kind == "rock" and number % 3 == 2:  # Slabs with hollows between them.
        field = 1.5 * np.minimum(field, random.uniform(-0.7, 0.3)) + 0.25 * field
    return np.asarray(field - np.median(field), np.float32)


def random_seabed(random: Generator, kind: str, scale: float) -> Seabed:
    """One of SEABEDS, with features in proportion to objects whose radius is `scale`."""
    height, contrast = {
        "flat": (0.0, 0.25),
        "sand": (0.03, 0.7),
        "ripples": (0.08, 0.9),
        "rock": (0.3, 1.5),
    }[kind]
    relief, albedo = random.integers(TEXTURES_PER_KIND, size=2).tolist()
    frequency = log_uniform(random, 2, 14) / scale
    is_patterned = kind in ("ripples", "rock") and random.random() < 0.6
    return Seabed(
        relief=_texture(kind, relief),
        relief_height=scale * height * random.uniform(0.15, 1),
        relief_frequency=frequency * (2 if kind == "ripples" else 1),
        albedo=_texture(kind if is_patterned else "sand", albedo),
        albedo_contrast=contrast * random.uniform(0.2, 1),
        albedo_frequency=frequency * random.uniform(0.8, 1.8),
        bounce=random.random() ** 2,
    )
