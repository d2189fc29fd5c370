"""The compact encoder's examples: simulated and real objects, as many sonars would see them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from sonar_perception.datasets.dataset import Example
from sonar_perception.records import Floats, Grey
from sonar_perception.simulation.random_crops import crop_of, random_views
from sonar_perception.sonar.crops import resize

VIEWS_PER_OBJECT, PAIRS_PER_OBJECT = 3, 12  # Casting a view costs as much as learning five crops.


class View(NamedTuple):
    image: Grey
    clean: Floats  # As in `Crop`; NaN for a real object, of which it is not known.
    identity: int  # Views of one object share it.


class Views:
    def __init__(self, examples: Sequence[Example], simulated: float) -> None:
        """`simulated` is the share of such objects, where there are real ones too."""
        groups: dict[str, list[Grey]] = {}
        for example in examples:
            groups.setdefault(example.group or example.label, []).append(example.crop)
        self._real, self._simulated = list(groups.values()), simulated if examples else 1

    def draw(self, size: int, random: Generator) -> Iterator[View]:
        """Without end. Each two in turn are a pair, which shows one object."""
        unknown = np.full((size // 2, size // 2, 3), np.nan, np.float32)
        while True:
            if random.random() < self._simulated:
                patches, identity = random_views(random, VIEWS_PER_OBJECT), random.integers(1 << 62)
                for number in range(2 * PAIRS_PER_OBJECT):
                    yield View(
                        *crop_of(patches[number % len(patches)], size, random), -int(identity)
                    )
            else:
                crops = self._real[group := int(random.integers(len(self._real)))]
                for number in random.integers(len(crops), size=2 * PAIRS_PER_OBJECT):
                    crop = _through_another_sonar(_reframed(crops[number], random), random)
                    yield View(resize([crop], size)[0, 0], unknown, group)


def _reframed(image: Grey, random: Generator) -> Grey:
    """The box as another hand might have drawn it."""
    whole = np.array(image.shape[::-1], float)
    sides = np.maximum(whole * random.uniform(0.7, 1.25) * np.exp(random.normal(0, 0.1, 2)), 12)
    angle = random.normal(0, 0.2)
    cos, sin = np.cos(angle), np.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * (random.choice([-1, 1]), 1)
    centre = whole / 2 + random.normal(0, 0.06, 2) * sides
    warp = np.column_stack([linear, sides / 2 - linear @ centre])
    size = (int(sides[0]), int(sides[1]))
    return np.asarray(cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_REFLECT), np.uint8)


def _through_another_sonar(crop: Grey, random: Generator) -> Grey:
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
