"""Where poses come from, and which contacts raise an alert."""

import math
import re
from dataclasses import dataclass

from sonar_perception.errors import SonarError
from sonar_perception.settings.parsing import check_values, setting

MAX_DRIFT_PERCENT = 20


@dataclass(frozen=True)
class SurveySettings:
    world_frame: str | None = setting(None, "The frame of the contacts. Default: map, then odom.")
    world_axes: str | None = setting(
        None, "Of the world frame. Default: ned if its name says so, else enu.", "enu", "ned"
    )
    mount: str | None = setting(
        None,
        "The sonar on the vehicle, where no transform gives it: forward,left,up in metres, then "
        "tilt (down), pan (to port) and roll (port side up) in degrees.",
    )
    origin: str | None = setting(None, "latitude,longitude of the world frame's origin.")
    altitude: float | None = setting(None, "The sonar's steady height over the seabed, in metres.")
    clock_offset: float | None = setting(
        None, "Seconds to add to the sonar's stamps. Default: measured, if it is over 3 s."
    )
    max_pose_gap: float = setting(2.0, "Seconds between two poses, past which nothing is placed.")
    navigation_drift: float | None = setting(
        None, "In percent of the distance run. Default: measured on objects that are seen again."
    )
    odometry_topic: str | None = setting(None, "Of nav_msgs/Odometry. Default: the only one.")
    fix_topic: str | None = setting(None, "Of sensor_msgs/NavSatFix. Default: the only one.")
    altitude_topic: str | None = setting(
        None, "Of sensor_msgs/Range. Default: the only one with `alt` in its name."
    )
    alert_classes: str | None = setting(None, "The classes that raise an alert. Default: all.")

    def __post_init__(self) -> None:
        check_values(self)
        for name in ("altitude", "max_pose_gap"):
            if (value := getattr(self, name)) is not None and value <= 0:
                raise SonarError(f"{name} must be above 0, not {value}")
        if not 0 <= (self.navigation_drift or 0) <= MAX_DRIFT_PERCENT:
            raise SonarError(
                f"navigation_drift must be from 0 to {MAX_DRIFT_PERCENT} percent, "
                f"not {self.navigation_drift}"
            )
        self.mounting()
        self.origin_on_globe()

    def mounting(self) -> list[float] | None:
        """Forward, left, up, tilt, pan and roll."""
        expected = "forward,left,up in metres, and then tilt,pan,roll in degrees"
        return _numbers(self.mount, "mount", expected, 3, 6)

    def origin_on_globe(self) -> list[float] | None:
        """Latitude, longitude and height."""
        expected = "latitude,longitude in decimal degrees"
        origin = _numbers(self.origin, "origin", expected, 2, 3)
        if origin and (abs(origin[0]) > 90 or abs(origin[1]) > 180):
            raise SonarError(f"origin must be {expected}, not {self.origin!r}")
        return origin

    def alert_names(self) -> frozenset[str]:
        """In lower case. None at all stands for every class."""
        names = (name.strip(" '\"") for name in (self.alert_classes or "").strip("[]").split(","))
        return frozenset(name.casefold() for name in names if name)


def _numbers(
    text: str | None, name: str, expected: str, fewest: int, most: int
) -> list[float] | None:
    """Those that are left off the end are zero."""
    if text is None:
        return None
    try:
        values = [float(cell) for cell in re.split(r"[\s,;]+", text.strip("[]() "))]
    except ValueError:
        values = []
    if not (fewest <= len(values) <= most and all(map(math.isfinite, values))):
        raise SonarError(f"{name} must be {expected}, not {text!r}")
    return values + [0.0] * (most - len(values))
