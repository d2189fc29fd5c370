"""A dive along a lane of objects, as a sonar's polar frames with their true boxes."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.records import Box, Floats, LabelledBox
from sonar_perception.simulation.acoustics import display, ensonify, seabed
from sonar_perception.simulation.shapes import FAMILIES, Shape
from sonar_perception.sonar.frame import Beams, RawFrame
from sonar_perception.sonar.polar import FanMap, Table
from sonar_perception.stamps import SECOND

BEAMS = Beams(np.linspace(0.8, 4.4, 420), np.radians(np.linspace(32, -32, 192)), np.radians(14))
RATE, STEP = 10, 0.03  # Frames a second, and metres a frame.
ALTITUDE, SPACING, LANE = 1.1, 0.75, 0.5  # Metres.
PIXEL, PATCH = 0.009, 128  # Of an object's own patch: metres, and its side.
GROUND_PIXEL, GROUND_SIDE = 0.02, 512
# Each class's family of shapes, the seed that picks its member, and its radius in metres.
CLASSES = {"ring": ("tyre", 3, 0.24), "crate": ("box", 4, 0.22), "wheel": ("spokes", 5, 0.26)}


class Placed(NamedTuple):
    label: str
    shape: Shape
    forward: float
    left: float
    yaw: float


def _lane(random: np.random.Generator, length: float) -> list[Placed]:
    labels, placed = random.permutation(list(CLASSES)).tolist(), []
    for number, forward in enumerate(np.arange(2, length + BEAMS.ranges[-1], SPACING)):
        family, seed, _ = CLASSES[label := labels[number % len(labels)]]
        shape = Shape(
            FAMILIES[family](np.random.default_rng(seed)).astype(np.float32), 90, 0.15, 1, 0
        )
        left = (-1) ** number * random.uniform(0.3, 1) * LANE
        placed.append(Placed(label, shape, float(forward), left, random.uniform(0, 2 * np.pi)))
    return placed


def _sample(picture: Floats, columns: Table, rows: Table, border: int) -> Floats:
    x, y = columns.astype(np.float32), rows.astype(np.float32)
    return np.asarray(cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=border), np.float32)


def simulate_dive(seed: int, frames: int) -> Iterator[tuple[RawFrame, list[LabelledBox]]]:
    """The boxes are those of the objects that lie wholly in view, in the fan's pixels."""
    random, to_fan = np.random.default_rng(seed), FanMap(BEAMS)
    ground, lane = seabed(random, (GROUND_SIDE,) * 2, 1.2), _lane(random, frames * STEP)
    ranges, bearings = BEAMS.ranges[:, None], BEAMS.bearings[None]
    for number in range(frames):
        travelled, heading = number * STEP, 0.08 * np.sin(number / 18)
        forward, left = (
            travelled + ranges * np.cos(bearings + heading),
            ranges * np.sin(bearings + heading),
        )
        power = _sample(
            ground,
            left / GROUND_PIXEL + GROUND_SIDE / 2,
            forward / GROUND_PIXEL,
            cv2.BORDER_REFLECT,
        )
        boxes = []
        for label, shape, ahead, aside, yaw in lane:
            distance, bearing = (
                np.hypot(ahead - travelled, aside),
                np.arctan2(aside, ahead - travelled),
            )
            if ahead < travelled or distance > ranges.max() + PATCH * PIXEL / 2:
                continue
            echo = ensonify(
                shape,
                CLASSES[label][2] / PIXEL,
                yaw - bearing,
                np.arctan2(ALTITUDE, distance),
                PATCH,
            )
            columns = PATCH / 2 - np.sin(bearings + heading - bearing) * ranges / PIXEL
            rows = PATCH / 2 - (np.cos(bearings + heading - bearing) * ranges - distance) / PIXEL
            shade, highlight = (
                _sample(p, columns, rows, cv2.BORDER_CONSTANT)
                for p in (1 - echo.lit, echo.highlight)
            )
            power = power * (1 - shade) + highlight
            body = highlight > 1
            if body.any() and body[1:-1, 1:-1].sum() == body.sum():
                boxes.append(
                    LabelledBox(Box(*cv2.boundingRect(to_fan(body.astype(np.uint8)))), label)
                )
        pixels = display(power, random, beam=1.5, noise=0.1, seabed_level=85)
        yield RawFrame(pixels, (number + 1) * SECOND // RATE, "simulated_sonar", BEAMS), boxes
