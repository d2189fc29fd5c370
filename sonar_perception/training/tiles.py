"""Square training tiles for the detector, cut from labelled pictures at random scales."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from sonar_perception.models.detector import shrink
from sonar_perception.models.detector_design import DetectorDesign
from sonar_perception.models.detector_levels import MEAN, levelling_table
from sonar_perception.simulation.families import log_uniform
from sonar_perception.simulation.random_frames import Picture, picture
from sonar_perception.simulation.random_scenes import random_scene
from sonar_perception.training.recorded import RecordedPictures

TILE = 160
PICTURES_PER_SCENE, TILES_PER_PICTURE = 2, 4  # Casting a scene costs more than learning a tile.
CLUTTER_ONLY = 0.04  # The share of simulated scenes that hold no object.
ZOOMS = (0.585, 1.395)  # The scales of tiles, against the detector's own. They span its views.
OVERDRIVEN = 0.15  # The share of recorded pictures whose gain is raised until they clip.
TURNED = 0.04  # The share that gets quarter turns, as a picture with no fitted fan may have.
STRETCHED = 0.12  # The share with the contrast that levelling gives a frame of mostly open water.
AIMED = 0.7  # The share of tiles that are placed on an object.


def cut_tile(source: Picture, design: DetectorDesign, random: Generator) -> Picture:
    """The boxes may overhang the tile."""
    rows = design.rows * log_uniform(random, *ZOOMS)
    image = shrink(source.image, rows / len(source.image))
    boxes = source.boxes * np.tile(np.divide(image.shape, source.image.shape)[::-1], 2)
    size = np.array(image.shape[::-1])
    centre = size * random.uniform((0.3, 0.15), (0.7, 0.7))
    if len(boxes) and random.random() < AIMED:
        box = boxes[random.integers(len(boxes))]
        centre = box[:2] + box[2:] / 2 + random.uniform(-0.4, 0.4, 2) * TILE
    slack = np.maximum(size / 2 - 0.4 * TILE, 0.1 * TILE)  # Little is spent outside the picture.
    centre = centre.clip(size / 2 - slack, size / 2 + slack)
    linear = np.diag([random.choice([-1.0, 1.0]), 1.0])
    if random.random() < TURNED:
        linear = np.rot90(linear, int(random.integers(1, 4)))
    if random.random() < 0.3:
        linear = linear * np.exp(random.normal(0, 0.12, 2))
    shift = np.rint(TILE / 2 - linear @ centre)
    warp = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
    tile = cv2.warpAffine(image, warp, (TILE, TILE))
    if design.levelled:
        # Levels differ with what else is in the frame.
        table = levelling_table(image) - np.float32(MEAN)
        contrasts = (1.25, 2.5) if random.random() < STRETCHED else (0.8, 1.25)
        table = table * log_uniform(random, *contrasts) + random.normal(MEAN, 4)
        tile = cv2.LUT(tile, table.clip(0, 255).astype(np.uint8))
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ linear.T + shift
    sides = boxes[:, 2:] @ np.abs(linear).T
    return Picture(np.asarray(tile), np.hstack([centres - sides / 2, sides]), source.clarity)


def with_random_gain(source: Picture, random: Generator) -> Picture:
    """Some pictures are so dark that few levels are left, and some so bright that they clip."""
    if random.random() < 0.8:
        return source
    return _amplified(source, log_uniform(random, 0.13, 2.6))


def _amplified(source: Picture, gain: float) -> Picture:
    return source._replace(image=np.asarray(cv2.convertScaleAbs(source.image, alpha=gain)))


def simulated_tiles(design: DetectorDesign, random: Generator) -> Iterator[Picture]:
    while True:
        scene = random_scene(random, with_objects=random.random() > CLUTTER_ONLY)
        for _ in range(PICTURES_PER_SCENE):
            source = with_random_gain(picture(scene, random), random)
            for _ in range(TILES_PER_PICTURE):
                yield cut_tile(source, design, random)


def recorded_tiles(
    pictures: RecordedPictures, design: DetectorDesign, random: Generator
) -> Iterator[Picture]:
    while True:
        source = pictures.draw(random)
        if random.random() < OVERDRIVEN:
            source = _amplified(source, random.uniform(1.5, 2.8))
        else:
            source = with_random_gain(source, random)
        for _ in range(TILES_PER_PICTURE):
            yield cut_tile(source, design, random)
