"""The default encoder's material: real and simulated objects, as other sonars would see them."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from sonar_perception.datasets.dataset import Example
from sonar_perception.records import Box, Grey
from sonar_perception.simulation.shapes import FAMILIES, random_shape
from sonar_perception.simulation.views import random_view

SIMULATED_SHARE = 0.45
SHAPES_PER_FAMILY = 40


class Views:
    """Draws crops, each with the number of its object."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        names = dict.fromkeys(example.group or example.label for example in examples)
        self._numbers = {name: number for number, name in enumerate(names)}
        random = np.random.default_rng(0)
        self._shapes = [
            random_shape(random, family) for family in FAMILIES for _ in range(SHAPES_PER_FAMILY)
        ]
        self.objects = len(names) + len(self._shapes)

    def draw(self, random: Generator) -> tuple[Grey, int]:
        if random.random() < SIMULATED_SHARE:
            number = int(random.integers(len(self._shapes)))
            patch, box = random_view(self._shapes[number], random)
            crop = _framed(patch, box, random.uniform(0.95, 1.7), random)
            return _resensed(crop, random), len(self._numbers) + number
        example = self._examples[int(random.integers(len(self._examples)))]
        whole = Box(0, 0, *example.crop.shape[::-1])
        crop = _framed(example.crop, whole, random.uniform(0.55, 1.25), random)
        return _resensed(crop, random), self._numbers[example.group or example.label]


def _framed(image: Grey, box: Box, margin: float, random: Generator) -> Grey:
    """The box as another hand might have drawn it, on a sonar mounted another way."""
    sides = np.array(box[2:], float)
    if random.random() < 0.3:
        sides[:] = sides.max()
    sides = np.maximum(sides * margin * np.exp(random.normal(0, 0.12, 2)), 12)
    angle = random.normal(0, 0.2) + (random.random() < 0.25) * random.integers(4) * np.pi / 2
    cos, sin = np.cos(angle), np.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * (random.choice([-1, 1]), 1)
    centre = np.add(box[:2], np.divide(box[2:], 2)) + random.normal(0, 0.06, 2) * sides
    warp = np.column_stack([linear, sides / 2 - linear @ centre])
    size = (int(sides[0]), int(sides[1]))
    return np.asarray(cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_REFLECT), np.uint8)


def _resensed(crop: Grey, random: Generator) -> Grey:
    """Another resolution, beam width, speckle and display curve."""
    levels = crop.astype(np.float32)
    if random.random() < 0.4:
        scale = max(random.uniform(0.35, 1), 12 / min(crop.shape))
        levels = np.asarray(cv2.resize(levels, None, fx=scale, fy=scale), np.float32)
    if random.random() < 0.25:
        levels = np.asarray(cv2.blur(levels, (int(random.choice([3, 5])), 1)), np.float32)
    grains = random.standard_normal(
        np.maximum(levels.shape // random.uniform(1, 3, 2), 2).astype(int)
    )
    levels += cv2.resize(grains, levels.shape[::-1]) * random.random() ** 3 * 20
    gamma = np.exp(random.normal(0, 0.25)) if random.random() < 0.8 else random.uniform(1.5, 3.5)
    relit = cv2.pow(levels.clip(0, None) / 180, gamma) * random.normal(180, 30)
    grey: Grey = relit.clip(0, 255).astype(np.uint8)
    return grey
