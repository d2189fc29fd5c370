"""What the user is told about a picture's fan."""

import math
from collections.abc import Iterator

from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.fan import QUARTER_TURN, Fan
from sonar_perception.sonar.layout import Layout, Origin

APEX_PLACES = ("down", "to the right", "up", "to the left")  # By quarter turns.
PORT_PLACES = ("left", "bottom", "right", "top")
ORIGINS = {
    "fitted": "fitted to its outline",
    "rough": "fitted to its outline, but not to 1% of the range (positions need fan_axis and fov)",
    "given": "as fan_axis gives it",
    "estimated": "estimated from its echoes, since no outline shows",
    "unscaled": "guessed from its echoes (positions need fan_axis and fov)",
}
UNPLACED = {
    "rough": "the fan's outline is too small, blurred or hidden to give 1% of the range, or the "
    "echoes end short of it, as inside a bezel",
    "unscaled": "the echoes narrow as a fan's do, but its outline does not show",
}
DISAGREEMENT = 0.1  # Between a setting and the picture: of the opening angle, or of the range.


def no_fan(shape: tuple[int, ...], settings: SensorSettings) -> str:
    if settings.fov:
        return (
            f"the {shape[1]}x{shape[0]} image has no fan outline, yet does not look polar. If it "
            "is polar, set layout to polar. If it is a fan, set fan_axis"
        )
    return (
        f"the {shape[1]}x{shape[0]} image has no fan outline. If it is polar, set sensor, or fov "
        "and range_max. If it is a fan or part of one, set layout to fan, or for positions "
        "fan_axis and fov. If it is a crop of one object, set regions to frame"
    )


def unplaced(layout: Layout) -> str:
    """For a fan that serves for boxes alone."""
    return (
        f"{UNPLACED[layout.origin]}, so range_max cannot place the echoes. Set fan_axis (perhaps "
        f"{fan_axis_of(layout.fan)}) and fov (perhaps {math.degrees(layout.fan.fov):.0f}), and "
        "check them with inspect. If the picture is polar, set layout to polar"
    )


def port_side(fan: Fan) -> str:
    place = PORT_PLACES[(fan.quarter_turns + 2 * fan.mirrored) % 4]
    heading = f"has its apex {APEX_PLACES[fan.quarter_turns]}"
    if fan.fov >= math.tau and not fan.direction:
        heading = "is a full circle, with straight ahead at the top"
    return (
        f"the fan {heading}, and port is taken to be at the "
        f"picture's {place}: {'drop' if fan.mirrored else 'set'} mirror to swap the sides"
    )


def described(fan: Fan, origin: Origin) -> str:
    """A drawn fan, as `inspect` reports it."""
    tilt = math.degrees(math.remainder(fan.direction, QUARTER_TURN))
    parts = [
        ORIGINS[origin],
        f"apex at {fan.apex_x:.0f},{fan.apex_y:.0f}",
        f"radius {fan.near:.0f} to {fan.far:.0f} px",
        f"{math.degrees(fan.fov):.0f} degrees wide",
        *[f"turned {tilt:.0f} degrees anticlockwise"] * (abs(tilt) >= 1),
        *[f"pixels {fan.stretch:.2f} times as wide as long"] * (fan.stretch != 1),
    ]
    return ", ".join(parts)


def fan_axis_of(fan: Fan) -> str:
    return ",".join(f"{value:.0f}" for value in (*fan[:2], *fan.from_polar(fan.far, 0.0)))


def advice_on(layout: Layout, settings: SensorSettings) -> Iterator[str]:
    """Where the positions may not be what the user expects."""
    fan = layout.fan
    if layout.origin == "estimated" and settings.range_max:
        yield (
            "the fan's outline does not show, so it is estimated from the echoes, and positions "
            "may be off by 5% of the range. Set fan_axis and fov to place it exactly"
        )
    if layout.origin != "fitted":
        return
    fov = math.degrees(fan.fov)
    if settings.fov and abs(fov / settings.fov - 1) > DISAGREEMENT:
        yield f"the fan opens by {fov:.0f} degrees, which is used, and not by fov {settings.fov:g}"
    if settings.range_min and settings.range_max and fan.near:
        near = settings.range_max * fan.near / fan.far
        if abs(near - settings.range_min) > DISAGREEMENT * settings.range_max:
            yield (
                f"the fan starts at {near:.2g} m, and not at range_min {settings.range_min:g}: "
                "check range_max, which alone sets the scale"
            )
