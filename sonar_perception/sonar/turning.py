"""Turning a part of a fan until its beam points up, which is how the networks know objects."""

import math

import cv2
import numpy as np

from sonar_perception.records import Box, Grey
from sonar_perception.sonar.crops import cut, visible_part
from sonar_perception.sonar.fan import Fan, Table

UPRIGHT_ENOUGH = math.radians(20)  # So that no crop of a narrow fan is resampled.


def rotation(angle: float) -> Table:
    """What brings upright a beam that is this far anticlockwise of the picture's top."""
    sine, cosine = math.sin(angle), math.cos(angle)
    return np.array([[cosine, -sine], [sine, cosine]])


def turned_sides(sides: Table, turn: Table) -> Table:
    """Of boxes after a rotation. As on polar pictures, a box stands for the ellipse inside it."""
    return np.asarray(np.sqrt(sides**2 @ turn.T**2))


def turned_part(image: Grey, centre: Table, size: Table, turn: Table) -> Grey:
    """The rectangle of this whole width and height around a point, after a rotation about it."""
    to_image = np.column_stack([turn.T, centre - 0.5 - turn.T @ (size - 1) / 2])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP  # Bilinear would smooth the speckle.
    width, height = map(int, size)
    return np.asarray(cv2.warpAffine(image, to_image, (width, height), flags=flags), np.uint8)


def lean(box: Box, fan: Fan | None) -> float:
    """The angle by which a box's crop is turned: 0, or that of its beam from the picture's top."""
    if fan is None:
        return 0.0
    left, ahead = fan.apex_x - box.x - box.width / 2, fan.apex_y - box.y - box.height / 2
    holds_apex = abs(left) <= box.width / 2 and abs(ahead) <= box.height / 2
    angle = math.atan2(left, ahead)
    return 0.0 if holds_apex or abs(angle) <= UPRIGHT_ENOUGH else angle


def beam_crop(image: Grey, box: Box, fan: Fan | None) -> Grey:
    """A box of an upright view, with its shadow falling upwards. Every crop is cut by this."""
    if not lean(box, fan):
        return cut(image, box)
    whole = visible_part(box, image.shape)
    turn, sides = rotation(lean(whole, fan)), np.array(whole[2:], float)
    return turned_part(image, whole[:2] + sides / 2, np.rint(turned_sides(sides, turn)), turn)
