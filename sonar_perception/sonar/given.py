"""The geometry that the user's settings give a picture, and which settings bear on which kind."""

import math
import re
from functools import lru_cache

import numpy as np

from sonar_perception.errors import SonarError
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.beams import Beams, PolarPicture
from sonar_perception.sonar.fan import Fan
from sonar_perception.sonar.layout import Layout
from sonar_perception.sonar.wording import UNPLACED, unplaced

OF_PINGS = ("beam_major", "y_is_port", "sound_speed")
OF_POLAR = ("far_first", "beam_spacing", "range_along")
OF_POSITIONS = ("range_min", "vertical_fov", "axes", "mirror")
OF_FANS_AND_POLAR = ("range_max", "fov", *OF_POLAR, *OF_POSITIONS)
OF_PICTURES = ("layout", "range_min", "range_max", "fov", "fan_axis", *OF_POLAR)


@lru_cache(maxsize=8)
def polar_picture(settings: SensorSettings, shape: tuple[int, ...]) -> PolarPicture:
    """With no `range_max`, the ranges are shares of the farthest, which is enough to draw a fan."""
    # A preset names the opening angle of a sonar whose range window may not start at zero.
    needs_range = not settings.fov or settings.range_min or settings.sensor
    needed = ("range_max", "fov") if needs_range else ("fov",)
    if missing := [name for name in needed if not getattr(settings, name)]:
        raise SonarError(f"a polar image does not carry its geometry: set {' and '.join(missing)}")
    if not settings.range_max:
        settings.refuse_unused(("vertical_fov", "axes"), "there are no positions without range_max")
    fov, far = settings.fov or 0, settings.range_max or 1
    transposed = settings.range_along == "columns"
    samples, beams = shape[::-1] if transposed else shape
    near, half = settings.range_min or 0, math.radians(fov) / 2
    ranges = near + (np.arange(samples) + 0.5) * (far - near) / samples
    across = 1 - (2 * np.arange(beams) + 1) / beams
    sine = settings.beam_spacing == "sine"
    if sine and fov > 180:
        raise SonarError(f"beams in sine spacing span at most 180 degrees, not {fov:g}")
    bearings = np.arcsin(across * math.sin(half)) if sine else across * half
    return PolarPicture(Beams(ranges[::-1] if settings.far_first else ranges, bearings), transposed)


def fan(settings: SensorSettings) -> Fan | None:
    """The fan that `fan_axis` describes."""
    if not settings.fan_axis:
        return None
    try:
        x, y, far_x, far_y = map(float, re.split(r"[\s,;]+", settings.fan_axis.strip("[]() ")))
    except ValueError:
        x = y = far_x = far_y = math.nan
    far = math.hypot(far_x - x, far_y - y)
    if not 1 <= far < 1e6:
        raise SonarError(
            "fan_axis must be the pixels x,y of the apex and x,y of the far arc's middle, "
            f"not {settings.fan_axis!r}"
        )
    if not settings.fov:
        raise SonarError("fan_axis needs fov too")
    near = far * (settings.range_min or 0) / (settings.range_max or math.inf)
    half = math.radians(settings.fov) / 2
    return Fan(x, y, near, far, -half, half, math.atan2(x - far_x, y - far_y))


def filling_fan(settings: SensorSettings, shape: tuple[int, ...]) -> Fan:
    """A centred fan with its apex down, as high as the picture."""
    near_share = (settings.range_min or 0) / (settings.range_max or math.inf)
    if near_share and not settings.fov:
        raise SonarError("a fan that starts at range_min needs fov too")
    half = math.radians(settings.fov or 180) / 2
    lowest = math.cos(half) * (near_share if half <= math.pi / 2 else 1)
    far = shape[0] / (1 - lowest)
    return Fan(shape[1] / 2, far, near_share * far, far, -half, half, 0, bool(settings.mirror))


def check_for_fan(settings: SensorSettings, layout: Layout) -> None:
    """Refuse the settings that a drawn fan has no use for, and a range that it cannot place."""
    settings.refuse_unused(OF_POLAR, "these pictures show a fan. If they are polar, set layout")
    if not settings.range_max:
        settings.refuse_unused(OF_POSITIONS, "a drawn fan gives positions only with range_max")
    elif layout.origin in UNPLACED:
        raise SonarError(unplaced(layout))
