"""What frames' names and attitudes say of their axes (REP 103 and REP 105)."""

import math
import re
from functools import lru_cache

import numpy as np

from sonar_perception.sonar.fan import Table
from sonar_perception.sonar.positions import AXES
from sonar_perception.survey.trajectory import pose_matrix, quaternion

UPRIGHT = 0.75  # The least cosine between a frame's up and the world's.
FORWARD_RIGHT_DOWN = np.diag([1.0, -1, -1, 1])
WORLD_NAMES = ("map", "odom", "world")  # In order of preference.


def _says(name: str, *words: str) -> bool:
    return any(word in words for word in re.split(r"[\W_]", name.lower()))


def is_named_ned(frame: str) -> bool:
    return _says(frame, "ned")


@lru_cache(maxsize=1)
def world_frames(frames: frozenset[str]) -> list[str]:
    """Those that REP 105 fixes to the earth, the best first. A name may have a prefix."""
    return [
        frame
        for name in WORLD_NAMES
        for ending in (name, f"{name}_enu", f"{name}_ned")
        for frame in sorted(sorted(frames), key=len)
        if frame.rpartition("/")[2] == ending
    ]


def likeliest_axes(world_up: Table, *, is_ned: bool) -> tuple[str, str | None]:
    """A plain image does not show its frame's axes, but most sonars look ahead or down.

    `world_up` is in the frame's axes. Returns them, and what the user should know of the choice.
    """
    uprightness = {name: float(world_up @ axes[:, 2]) for name, axes in AXES.items()}
    best = max(uprightness, key=uprightness.__getitem__)
    if best == "rep103" or uprightness[best] < UPRIGHT:
        return "rep103", None
    if best == "frd" and not is_ned:
        return "rep103", (
            "holds the sonar upside down. If it is not, set world_axes to ned where z is depth, "
            "or axes to frd where the sonar's y points to starboard"
        )
    return best, (
        f"holds the sonar upright only if that frame has {best} axes, so it is taken to have "
        "them. If the sonar looks up or lies on its side, set axes to rep103"
    )


def mounted(body: Table, name: str, mounting: list[float], *, is_ned: bool) -> Table:
    """The sonar's pose, from that of the frame `name` and the setting `mount`."""
    # A body under a NED world is forward-right-down, unless its own z shows otherwise.
    if _says(name, "frd", "ned") or (is_ned and body[2, 2] > 0):
        body = body @ FORWARD_RIGHT_DOWN
    tilt, pan, roll = map(math.radians, mounting[3:])
    return body @ pose_matrix((*mounting[:3], *quaternion(roll, tilt, pan)))
