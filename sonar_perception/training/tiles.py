"""Training tiles for the detector: a few scenes, made into many by warping and pasting."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sonar_perception.boxes import intersections
from sonar_perception.datasets.dataset import LabelledFrame
from sonar_perception.models.detector import lit_part, shrink
from sonar_perception.records import Floats, Grey
from sonar_perception.simulation.acoustics import ensonify
from sonar_perception.simulation.shapes import FAMILIES, random_shape
from sonar_perception.sonar.intensity import DYNAMIC_RANGE_DB

TILE = 128
CANVAS = 2 * TILE  # Tiles are composed at twice the network's scale, and then halved as frames are.
LEVELS_PER_NEPER = 255 / DYNAMIC_RANGE_DB * 10 / np.log(10)
FEATHER = 10
PASTED, SIMULATED = 1.0, 0.4  # The mean numbers of such objects tried on each tile.

Rows = NDArray[Any]  # Of x, y, width, height.


class Scene(NamedTuple):
    image: Grey
    boxes: Rows


class Tiles:
    def __init__(self, frames: Sequence[LabelledFrame]) -> None:
        self._scenes = []
        for frame in frames:
            scale = 2 * lit_part(frame.image)[2]
            # Resampling by a few percent would only blur the speckle.
            scale = 1 if 0.9 < scale < 1.1 else scale
            boxes = np.array([box for box, _ in frame.boxes], float).reshape(-1, 4)
            self._scenes.append(Scene(shrink(frame.image, scale), boxes * scale))
        # A long stare at one scene must not drown the short ones.
        lengths = Counter(frame.scene for frame in frames)
        self._odds = np.cumsum([lengths[frame.scene] ** -0.6 for frame in frames])
        random = np.random.default_rng(0)
        self._shapes = [random_shape(random, name) for name in FAMILIES for _ in range(30)]

    def _scene(self, random: Generator) -> Scene:
        return self._scenes[int(np.searchsorted(self._odds, random.uniform(0, self._odds[-1])))]

    def draw(self, random: Generator) -> tuple[Grey, Rows]:
        """A tile, and its boxes, which may overhang it."""
        image, boxes = self._scene(random)
        centre = random.uniform(0.2, 0.8, 2) * image.shape[::-1]
        if len(boxes) and random.random() < 0.6:
            box = boxes[random.integers(len(boxes))]
            centre = box[:2] + box[2:] / 2 + random.uniform(-90, 90, 2)
        # In a wide fan, the beams at the sides run far from upright.
        angle = random.normal(0, 0.12 if random.random() < 0.8 else 0.6)
        warped, boxes = _warp(image, boxes, centre, angle, (CANVAS, CANVAS), random)
        canvas, inside = warped.astype(np.float32), warped > 0
        for _ in range(random.poisson(PASTED)):
            boxes = self._paste(canvas, inside, boxes, random)
        for _ in range(random.poisson(SIMULATED)):
            boxes = self._simulate(canvas, inside, boxes, random)
        tile = cv2.resize(_relit(canvas, random) * inside, (TILE, TILE))
        return tile.astype(np.uint8), boxes / 2

    def _paste(self, canvas: Floats, inside: Rows, boxes: Rows, random: Generator) -> Rows:
        """Blend in an object from another frame, or bare seabed, so that seams mean nothing."""
        image, theirs = self._scene(random)
        chosen = theirs[random.integers(len(theirs))][None] if len(theirs) else theirs
        if is_bare := not len(chosen) or random.random() < 0.25:
            chosen = np.hstack([random.uniform(0.1, 0.7, 2) * image.shape[::-1], [50, 50]])[None]
            if intersections(chosen + (-25, -25, 50, 50), theirs).any():
                return boxes
        side = min(CANVAS, int(chosen[0, 2:].max() * 1.5) + 4 * FEATHER)
        centre = chosen[0, :2] + chosen[0, 2:] / 2
        patch, [box] = _warp(image, chosen, centre, random.normal(0, 0.2), (side, side), random)
        if (place := _free_place(inside, boxes, box, side, random)) is None:
            return boxes
        ramps = [
            np.clip(
                (box[2 + axis] / 2 + FEATHER - np.abs(np.arange(side) - side / 2)) / FEATHER, 0, 1
            )
            for axis in (1, 0)
        ]
        alpha = np.outer(*ramps).astype(np.float32) * cv2.erode(np.sign(patch), np.ones((5, 5)))
        window = canvas[place[1] : place[1] + side, place[0] : place[0] + side]
        rim = alpha * (1 - alpha)
        difference = patch - window
        window += alpha * (
            difference - (rim * difference).sum() / (rim.sum() + 1) * random.uniform(0.6, 1)
        )
        return boxes if is_bare else np.vstack([boxes, box + (*place, 0, 0)])

    def _simulate(self, canvas: Floats, inside: Rows, boxes: Rows, random: Generator) -> Rows:
        """Add an object of a kind that the real scenes lack."""
        shape, radius = self._shapes[random.integers(len(self._shapes))], random.uniform(11, 38)
        side = int(radius * 4.5)
        echo = ensonify(shape, radius, random.uniform(0, 6.3), random.uniform(0.25, 0.7), side)
        box = np.add(echo.box, (-4, -4, 8, 8))
        if (place := _free_place(inside, boxes, box, side, random)) is None:
            return boxes
        lit = np.maximum(echo.lit, random.uniform(0.02, 0.3))
        highlight = echo.highlight * np.float32(10 ** random.uniform(-0.4, 1.2))
        power = cv2.GaussianBlur(lit + highlight, (0, 0), random.uniform(0.6, 1.8), sigmaY=0.6)
        fade = np.minimum(np.arange(side, dtype=np.float32) / 15, 1)[:, None]
        canvas[place[1] : place[1] + side, place[0] : place[0] + side] += (
            LEVELS_PER_NEPER * np.log(power) * fade
        )
        return np.vstack([boxes, box + (*place, 0, 0)])


def _warp(
    image: Grey, boxes: Rows, centre: Rows, angle: float, size: tuple[int, int], random: Generator
) -> tuple[Grey, Rows]:
    zoom = np.exp(random.normal(0.1, 0.25) + random.normal(0, 0.1, 2)).clip(0.6, 2)
    cos, sin = np.cos(angle), np.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * zoom * (random.choice([-1, 1]), 1)
    shift = np.array(size) / 2 - linear @ centre
    pixel_centres = shift + linear.sum(axis=1) / 2 - 0.5
    warped = cv2.warpAffine(image, np.column_stack([linear, pixel_centres]), size)
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ linear.T + shift
    sides = np.sqrt(boxes[:, 2:] ** 2 @ (linear**2).T)  # Of the ellipse in each box.
    return np.asarray(warped, np.uint8), np.hstack([centres - sides / 2, sides])


def _free_place(
    inside: Rows, boxes: Rows, box: Rows, side: int, random: Generator
) -> tuple[int, int] | None:
    """A corner for a square patch that puts its `box` mostly in the fan and clear of the others."""
    for left, top in random.integers(CANVAS - side + 1, size=(8, 2)).tolist():
        x, y, width, height = np.maximum(box + (left, top, 0, 0), (0, 0, 1, 1)).astype(int)
        clear = not intersections((x - 6, y - 6, width + 12, height + 12), boxes).any()
        if clear and inside[y : y + height, x : x + width].sum() > 0.85 * width * height:
            return left, top
    return None


def _relit(canvas: Floats, random: Generator) -> Floats:
    """Another gain, contrast, beam width and speckle."""
    if random.random() < 0.25:
        canvas = np.asarray(cv2.blur(canvas, (int(random.choice([3, 5])), 1)), np.float32)
    grains = random.standard_normal(random.integers((64, 32), (200, 128)), np.float32)
    lighting = random.normal(0, 9, (4, 3)).astype(np.float32)
    canvas = canvas + cv2.resize(grains, canvas.shape) * np.float32(random.random() ** 3 * 14)
    canvas += cv2.resize(lighting, canvas.shape)
    gamma = np.exp(random.normal(0, 0.2)) if random.random() < 0.9 else random.uniform(1.5, 2.5)
    relit: Floats = cv2.pow(canvas.clip(1, None) / 180, gamma) * np.float32(random.normal(180, 25))
    return relit.clip(1, 255)
