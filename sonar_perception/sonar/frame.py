"""A frame before and after decoding."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.records import Grey

MAX_SIDE = 16_384
MAX_PIXELS = 1 << 25


def check_size(height: int, width: int) -> None:
    """Called on a header's claim, before any memory is taken."""
    if height < 1 or width < 1:
        raise SonarError(f"the frame is empty ({width}x{height})")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise SonarError(
            f"a {width}x{height} frame is past the limit of {MAX_SIDE} a side "
            f"and {MAX_PIXELS} pixels"
        )


class Beams(NamedTuple):
    """The centres of a polar image's rows and columns."""

    ranges: NDArray[np.float64]  # Metres.
    bearings: NDArray[np.float64]  # Radians, positive to the left.
    vertical_fov: float | None = None  # Radians.


class RawFrame(NamedTuple):
    """Pixels as the driver sent them: any number type, grey or BGR, fan or polar."""

    pixels: NDArray[Any]
    stamp: int = 0
    frame_id: str = "sonar"
    beams: Beams | None = None
    name: str = ""  # The file's, in a folder of images.


@dataclass(frozen=True)
class FanGeometry:
    """Where a fan's pixels lie. Pixel (0, 0) covers the square from (0, 0) to (1, 1)."""

    apex_x: float
    apex_y: float
    metres_per_pixel: float
    range_min: float
    range_max: float
    vertical_fov: float = math.radians(20)  # The widest among the supported sonars.
    axes: str = "rep103"

    def forward_and_left(self, x: float, y: float) -> tuple[float, float]:
        return (self.apex_y - y) * self.metres_per_pixel, (self.apex_x - x) * self.metres_per_pixel


class Frame(NamedTuple):
    """An 8-bit picture on the models' scale: a fan with its apex down, or a plain crop."""

    image: Grey
    stamp: int = 0  # Nanoseconds.
    frame_id: str = "sonar"
    geometry: FanGeometry | None = None
    name: str = ""
