"""A few recorded scenes, made into many by warping, pasting and relighting."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from sonar_perception.boxes import intersections
from sonar_perception.datasets.dataset import LabelledFrame
from sonar_perception.io.labels.classes import IGNORED
from sonar_perception.models.detector import shrink
from sonar_perception.records import Floats, Grey
from sonar_perception.simulation.random_frames import Picture
from sonar_perception.simulation.sensor import smooth_noise
from sonar_perception.simulation.solids import Vector
from sonar_perception.sonar.turning import rotation, turned_sides

MAX_ROWS = 560  # A larger frame is shrunk once, since no view needs more.
SCENE_BALANCE = 0.6  # From 0, every frame is as likely, to 1, every scene is.
PASTED = 1.5  # The mean number of objects that are tried on each picture.
BARE = 0.25  # The share of those that are bare seabed, so that seams mean nothing.
FEATHER = 10  # The pixels over which a pasted patch fades.


class RecordedPictures:
    def __init__(self, frames: Sequence[LabelledFrame]) -> None:
        self._pictures = [_around_the_fan(frame) for frame in frames]
        lengths = Counter(frame.scene for frame in frames)
        self._odds = np.cumsum([lengths[frame.scene] ** -SCENE_BALANCE for frame in frames])

    def _any(self, random: Generator) -> Picture:
        return self._pictures[int(np.searchsorted(self._odds, random.uniform(0, self._odds[-1])))]

    def draw(self, random: Generator) -> Picture:
        source = self._any(random)
        # In a wide fan, the beams at the sides run far from upright.
        angle = random.normal(0, 0.1 if random.random() < 0.7 else 0.55)
        size = source.image.shape[::-1]
        warped, boxes = _warp(source.image, source.boxes, np.divide(size, 2), angle, 1, size)
        canvas, inside = warped.astype(np.float32), warped > 0
        for _ in range(random.poisson(PASTED)):
            boxes = self._paste(canvas, warped, boxes, random)
        clarity = np.append(source.clarity, np.ones(len(boxes) - len(source.boxes)))
        return Picture((_relit(canvas, random) * inside).astype(np.uint8), boxes, clarity)

    def _paste(self, canvas: Floats, fan: Grey, boxes: Vector, random: Generator) -> Vector:
        """Blend in a patch of another frame, and return the boxes with its own."""
        image, theirs, clarity = self._any(random)
        if is_bare := not clarity.any() or random.random() < BARE:
            chosen = np.append(random.uniform(0.1, 0.7, 2) * image.shape[::-1], [50, 50])
            if intersections(chosen + (-25, -25, 50, 50), theirs).any():
                return boxes
        else:
            chosen = theirs[random.choice(np.flatnonzero(clarity))]
        side = min(*canvas.shape, int(chosen[2:].max() * 1.5) + 4 * FEATHER)
        centre, zoom = chosen[:2] + chosen[2:] / 2, np.exp(random.normal(0, 0.2))
        patch, [box] = _warp(image, chosen[None], centre, random.normal(0, 0.2), zoom, (side, side))
        if (place := _free_place(fan, boxes, box, side, random)) is None:
            return boxes
        inward = box[2:, None] / 2 + FEATHER - np.abs(np.arange(side) - side / 2)
        across, along = (inward / FEATHER).clip(0, 1).astype(np.float32)
        alpha = np.outer(along, across) * cv2.erode(np.sign(patch), np.ones((5, 5)))
        window = canvas[place[1] : place[1] + side, place[0] : place[0] + side]
        rim, difference = alpha * (1 - alpha), patch - window
        step = (rim * difference).sum() / (rim.sum() + 1)  # In brightness, across the seam.
        window += alpha * (difference - step * random.uniform(0.6, 1))
        return boxes if is_bare else np.vstack([boxes, box + (*place, 0, 0)])


def _around_the_fan(frame: LabelledFrame) -> Picture:
    x, y, width, height = cv2.boundingRect(frame.image)
    image = frame.image[y : y + height, x : x + width] if width else frame.image
    boxes = np.array([box for box, _ in frame.boxes], float).reshape(-1, 4) - (x, y, 0, 0)
    scale = min(1, MAX_ROWS / len(image))
    clarity = np.array([label != IGNORED for _, label in frame.boxes], float)
    return Picture(shrink(image, scale), boxes * scale, clarity)


def _warp(
    image: Grey, boxes: Vector, centre: Vector, angle: float, zoom: float, size: tuple[int, ...]
) -> tuple[Grey, Vector]:
    linear = rotation(angle) * zoom
    shift = np.array(size) / 2 - linear @ centre
    pixel_centres = shift + linear.sum(axis=1) / 2 - 0.5
    warped = cv2.warpAffine(image, np.column_stack([linear, pixel_centres]), size)
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ linear.T + shift
    sides = turned_sides(boxes[:, 2:], linear)
    return np.asarray(warped, np.uint8), np.hstack([centres - sides / 2, sides])


def _free_place(
    fan: Grey, boxes: Vector, box: Vector, side: int, random: Generator
) -> tuple[int, int] | None:
    """A corner for a square patch that puts its `box` mostly in the fan and clear of the others."""
    for left, top in random.integers(np.subtract(fan.shape[::-1], side - 1), size=(8, 2)).tolist():
        x, y, width, height = np.maximum(box + (left, top, 0, 0), (0, 0, 1, 1)).astype(int)
        is_free = not intersections((x - 6, y - 6, width + 12, height + 12), boxes).any()
        if is_free and np.count_nonzero(fan[y : y + height, x : x + width]) > 0.8 * width * height:
            return left, top
    return None


def _relit(canvas: Floats, random: Generator) -> Floats:
    """Another gain, contrast, beam width and speckle."""
    if random.random() < 0.25:
        canvas = np.asarray(cv2.blur(canvas, (int(random.choice([3, 5])), 1)), np.float32)
    unit = canvas.mean() / 40  # Keeps the noise in proportion in a dark picture.
    grains = smooth_noise(random, canvas.shape, *random.integers((120, 40), (380, 160)))
    canvas = canvas + grains * np.float32(random.random() ** 3 * 14 * unit)
    canvas += smooth_noise(random, canvas.shape, 6, 4) * np.float32(7 * unit)
    gamma = np.exp(random.normal(0, 0.2)) if random.random() < 0.9 else random.uniform(1.5, 2.5)
    relit: Floats = cv2.pow(canvas.clip(1, None) / 180, gamma) * np.float32(random.normal(180, 25))
    return relit.clip(1, 255)
