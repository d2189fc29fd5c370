"""Drawn fans with a target at a known place. Nothing here uses the package's own geometry."""

from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception import Box
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.sonar.positions import locate

RANGE = 10.0
TARGET = (7.0, np.radians(9))  # Metres, and to port.
PLACE = (TARGET[0] * np.cos(TARGET[1]), TARGET[0] * np.sin(TARGET[1]))


class Drawn(NamedTuple):
    image: np.ndarray
    inside: np.ndarray
    apex: tuple[float, float]
    radius: float

    def at(self, share, degrees):
        """The pixel at a share of the range and a bearing to port."""
        turn = np.radians(degrees)
        offset = share * self.radius * np.array([np.sin(turn), np.cos(turn)])
        return tuple(np.rint(self.apex - offset - 0.5).astype(int).tolist())


def speckle(shape, seed=0, level=70):
    noise = cv2.blur(np.random.default_rng(seed).normal(0, 16, shape), (2, 2))
    return (level + noise).clip(1, 180).astype(np.uint8)


def draw_fan(fov=60, radius=240, near=0.1, margin=8, seed=0, target=TARGET):
    """Apex down and on black. Its target is a disc of level 230."""
    half = np.radians(fov) / 2
    reach = radius * np.sin(min(half, np.pi / 2))
    depth = radius * (1 - np.cos(half) * (near if fov <= 180 else 1))
    apex = (round(reach) + margin, radius + margin)
    rows, columns = np.mgrid[: round(depth) + 2 * margin, : 2 * apex[0]] + 0.5
    forward, left = (apex[1] - rows) * RANGE / radius, (apex[0] - columns) * RANGE / radius
    ranges = np.hypot(forward, left)
    inside = (ranges <= RANGE) & (ranges >= near * RANGE) & (abs(np.arctan2(left, forward)) <= half)
    image = speckle(inside.shape, seed)
    away = np.hypot(forward - target[0] * np.cos(target[1]), left - target[0] * np.sin(target[1]))
    image[away < 0.35] = 230
    return Drawn(image * inside, inside, apex, radius)


def decoder(**settings):
    return Decoder(SensorSettings(**settings), need_fan=True)


def decode(picture, **settings):
    return decoder(**settings).decode(RawFrame(picture))


def target_box(image):
    """Around all that is bright, so that a drawing which is left in spoils it."""
    return Box(*cv2.boundingRect(cv2.medianBlur(image, 3) // 190))


def assert_in_place(frame, place=PLACE, within=0.01):
    position = locate(target_box(frame.image), frame.geometry)
    assert np.hypot(position.x - place[0], position.y - place[1]) < within * RANGE
    assert max(position.width, position.length) < 0.9


def jpeg(picture, quality=85):
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)


def written(picture, text, corner, colour=(255, 255, 255)):
    font = cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(picture.copy(), text, corner, font, 0.5, colour, 1, cv2.LINE_AA)


def ruled(picture, fan, colour=(255, 255, 255), width=1, shares=(0.3, 0.55, 0.85), fov=60):
    """With range rings, and spokes that miss the target."""
    picture = picture.copy()
    for share in shares:
        ring = [fan.at(share, degrees) for degrees in np.linspace(-fov / 2, fov / 2, 40)]
        cv2.polylines(picture, [np.array(ring)], False, colour, width)
    for degrees in (-15, 0, 20):
        cv2.line(picture, fan.at(0.1, degrees), fan.at(1, degrees), colour, width)
    return picture
