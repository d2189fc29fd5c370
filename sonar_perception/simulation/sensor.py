"""From noise-free echoes to a sonar's grey levels: beam blur, noise, speckle and display curve."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from sonar_perception.records import Floats, Grey
from sonar_perception.simulation.echoes import Echoes
from sonar_perception.simulation.families import log_uniform

NEPERS_PER_DECIBEL = float(np.log(10) / 10)
NOISE_BANK = 1 << 20


class Sensor(NamedTuple):
    """Widths are Gaussian deviations in cells. Levels are decibels against a plain seabed."""

    beam_width: float = 0.7
    pulse_length: float = 0.6
    noise_floor: float = -10.0
    side_lobes: float = -18.0  # What each beam hears of the mean of all beams at its range.
    speckle: float = 0.8  # From 0, none, to 1, fully developed.
    glitter: float = 0.3  # The deviation of the logarithm of a solid's reflectivity.
    uneven_gain: float = 0.0  # The same of the gain, over the frame.


class Display(NamedTuple):
    """Grey levels as a power of the echo: 0 is logarithmic, 0.5 amplitude and 1 power."""

    black: float = -26.0  # Decibels.
    white: float = 40.0
    exponent: float = 0.0

    def __call__(self, power: Floats) -> Grey:
        """Black is 1, because 0 marks what lies outside a fan."""
        levels = np.log(power + np.float32(1e-9)) - np.float32(self.white * NEPERS_PER_DECIBEL)
        black, white = (self.black - self.white) * NEPERS_PER_DECIBEL, 0.0
        if self.exponent:
            levels = np.exp(levels * np.float32(self.exponent))
            black, white = float(np.exp(black * self.exponent)), 1.0
        levels = (levels - np.float32(black)) * np.float32(255 / (white - black))
        grey: Grey = levels.clip(1, 255).astype(np.uint8)
        return grey


@cache
def _noise_bank() -> Floats:
    return np.random.default_rng(0).standard_normal(NOISE_BANK, np.float32)


def white_noise(random: Generator, rows: int, columns: int) -> Floats:
    """Standard normal values, to be read only. Drawing new ones would double a frame's cost."""
    if rows * columns > NOISE_BANK // 2:
        return random.standard_normal((rows, columns), np.float32)
    start = random.integers(NOISE_BANK - rows * columns)
    return _noise_bank()[start : start + rows * columns].reshape(rows, columns)


def smooth_noise(random: Generator, shape: tuple[int, ...], rows: int, columns: int) -> Floats:
    """A field of this shape that has only `rows` by `columns` independent values."""
    return np.asarray(cv2.resize(white_noise(random, rows, columns), shape[::-1]), np.float32)


def blur(power: Floats, across: float, along: float) -> Floats:
    size = (2 * int(2.5 * across + 0.5) + 1, 2 * int(2.5 * along + 0.5) + 1)
    return np.asarray(cv2.GaussianBlur(power, size, across, sigmaY=along), np.float32)


def from_decibels(level: float) -> np.float32:
    return np.float32(10 ** (level / 10))


def received_power(
    echoes: Echoes, sensor: Sensor, random: Generator, clutter: Floats | None = None
) -> Floats:
    """One ping. `clutter` is more power that is no object's, such as interference."""
    rows, columns = shape = echoes.seabed.shape
    glitter = smooth_noise(random, shape, rows // 3 + 1, columns // 3 + 1)
    power = echoes.seabed + echoes.solids * np.exp(np.float32(sensor.glitter) * glitter)
    lobes = np.exp(white_noise(random, 1, columns) * np.float32(0.4))
    power += power.mean(axis=1, keepdims=True) * (lobes * from_decibels(sensor.side_lobes))
    if clutter is not None:
        power += clutter
    power = blur(power, sensor.beam_width, sensor.pulse_length) + from_decibels(sensor.noise_floor)
    # Speckle is the power of a complex Gaussian field, with grains of the resolution's size.
    field = blur(
        white_noise(random, 2 * rows, columns), 0.8 * sensor.beam_width, sensor.pulse_length
    )
    speckle = np.square(field[:rows]) + np.square(field[rows:])
    power *= speckle * (sensor.speckle / speckle.mean()) + np.float32(1 - sensor.speckle)
    if sensor.uneven_gain:
        power *= np.exp(np.float32(sensor.uneven_gain) * smooth_noise(random, shape, 4, 3))
    return power


def random_sensor(random: Generator, coarseness: float = 1.0) -> Sensor:
    return Sensor(
        beam_width=(0.4 + 1.7 * random.random() ** 1.7) * coarseness,
        pulse_length=(0.3 + 0.9 * random.random() ** 2.5) * coarseness,
        noise_floor=random.uniform(-22, -2),
        side_lobes=random.uniform(-28, -8),
        speckle=1 - 0.7 * random.random() ** 3,
        glitter=random.uniform(0, 1.5),
        uneven_gain=random.uniform(0, 0.7),
    )


def random_levels(random: Generator, echoes: Echoes, *, is_mid_water: bool) -> Echoes:
    """Objects from barely above the seabed to glaring, and a seabed that may be lost in noise."""
    seabed = -random.uniform(0, 25) * (is_mid_water or random.random() < 0.15)
    solids = random.uniform(0, 17) + seabed / 3
    return echoes._replace(
        seabed=echoes.seabed * from_decibels(seabed), solids=echoes.solids * from_decibels(solids)
    )


def random_display(random: Generator, power: Floats) -> Display:
    """A curve that an operator might choose for this picture, from washed out to nearly black."""
    levels = np.sort(10 * np.log10(power[::3, ::3].ravel() + 1e-9))
    low, middle, high, peak = levels[(np.array([0.05, 0.5, 0.9, 0.998]) * len(levels)).astype(int)]
    style = random.random()
    if style < 0.35:  # Logarithmic, with the noise floor well above black.
        black = low - random.uniform(3, 22)
        return Display(black, max(peak + random.uniform(-2, 14), black + random.uniform(35, 70)))
    if style < 0.5:  # Logarithmic, with the noise cut off.
        return Display(random.uniform(low - 3, middle), peak + random.uniform(-2, 8))
    white = random.uniform(high + 1, peak + 1) if style < 0.7 else peak + random.uniform(-3, 6)
    black = random.uniform(low - 6, middle - 2) if random.random() < 0.3 else low - 60
    return Display(black, white, log_uniform(random, 0.22, 0.6))
