"""A navigation log as CSV, in metres or in latitude and longitude."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.log import log
from sonar_perception.sonar.fan import Table
from sonar_perception.survey.globe import Geodetic
from sonar_perception.survey.log_table import LogTable
from sonar_perception.survey.navigation import BODY, Navigation
from sonar_perception.survey.trajectory import quaternion

POSITION_COLUMNS = {
    "x": ("posx", "positionx"),
    "y": ("posy", "positiony"),
    "z": ("posz", "positionz", "up"),
    "east": ("easting",),
    "north": ("northing",),
    "depth": ("down",),
    "latitude": ("lat",),
    "longitude": ("lon", "long", "lng"),
}
COLUMNS = POSITION_COLUMNS | {
    "time": ("stamp", "timestamp", "t", "datetime", "utc", "timeutc", "unixtime", "epoch"),
    "date": (),
    "heading": ("hdg", "compass", "trueheading"),
    "yaw": (),
    "pitch": (),
    "roll": (),
    "altitude": ("alt",),
    **{f"q{axis}": (f"orientation{axis}", f"quat{axis}") for axis in "xyzw"},
}
QUATERNION = ("qx", "qy", "qz", "qw")
PLACES = (("x", "y"), ("east", "north"), ("longitude", "latitude"))
FULL_TURN = math.tau + 0.01  # Angles with no unit that go past this are in degrees.
MIN_RUN = 5.0  # Metres, before the direction of travel says how the angles are meant.
AGREES, DISAGREES = 0.9, 0.5  # Mean cosines between the heading and the direction of travel.


def read_poses(path: Path, navigation: Navigation) -> None:
    """Give the navigation every row that has a position and an orientation."""
    with blamed_on(f"the poses {path}"):
        table = LogTable(path, COLUMNS, ["time"], "time, x, y and heading, or their like")
        place = next((pair for pair in PLACES if table.has(*pair)), None)
        turn = next((t for t in (QUATERNION, ("heading",), ("yaw",)) if table.has(*t)), None)
        if not (place and turn):
            raise SonarError(
                "beside the time, it needs x and y, east and north, or latitude and longitude; "
                f"and heading, yaw, or qx, qy, qz and qw. It has {', '.join(table.names)}"
            )
        usable = np.isfinite([table.numbers(name) for name in (*place, *turn)]).all(axis=0)
        if "latitude" in place:  # A receiver with no fix logs zeros.
            usable &= np.any([table.numbers(name) for name in place], axis=0)
        if skipped := table.keep(np.asarray(usable)):
            log.warning(f"{path}: skipped {skipped} rows that lack the position or the orientation")
        if not table.lines:
            raise SonarError("no row has both a position and an orientation")
        stamps = table.stamps()
        order = np.argsort(stamps, kind="stable").tolist()
        world = navigation.settings.world_frame or "map"
        ned = navigation.is_ned(world)
        positions = _positions(table, place, navigation, ned=ned)
        turns = _orientations(table, positions, order, turn, is_plain=place == PLACES[0], ned=ned)
        altitudes = table.metres("altitude", math.nan).tolist()
        for row in order:
            with blamed_on(f"line {table.lines[row]}"):
                values = (*positions[row].tolist(), *turns[row])
                navigation.add_odometry(world, BODY, stamps[row], values)
            navigation.add_altitude(stamps[row], altitudes[row], BODY)


def _positions(
    table: LogTable, place: Sequence[str], navigation: Navigation, *, ned: bool
) -> Table:
    """x, y and z in the world's axes."""
    down = 1 if ned else -1
    z = _filled(table.metres("z", 0) if table.has("z") else down * table.metres("depth", 0))
    if table.has("z") and re.match(r"\W*up", table.heading("z"), re.I):
        z *= -down
    if place == PLACES[0]:
        return np.column_stack([table.metres("x", 0), table.metres("y", 0), z])
    if "east" in place:
        east, north = table.metres("east", 0), table.metres("north", 0)
    else:
        import pymap3d

        latitudes, longitudes = table.numbers("latitude"), table.numbers("longitude")
        if np.abs(latitudes).max() > 90 or np.abs(longitudes).max() > 360:
            raise SonarError("latitude and longitude must be in decimal degrees")
        stated = navigation.settings.origin_on_globe()
        origin = Geodetic(*stated) if stated else Geodetic(latitudes.item(0), longitudes.item(0))
        navigation.origin = origin
        east, north, _ = pymap3d.geodetic2enu(latitudes, longitudes, origin.height, *origin)
    return np.column_stack([north, east, z] if ned else [east, north, z])


def _filled(values: Table) -> Table:
    """An empty cell takes the value between its neighbours."""
    known = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), known, values[known])


def _orientations(
    table: LogTable,
    positions: Table,
    order: list[int],
    turn: Sequence[str],
    *,
    is_plain: bool,
    ned: bool,
) -> Sequence[Sequence[float]]:
    """A heading is a compass's. So is a yaw, except beside plain x and y, where it is ROS's."""
    if turn == QUATERNION:
        rows: list[list[float]] = np.column_stack([table.numbers(n) for n in QUATERNION]).tolist()
        return rows
    [name] = turn
    unit = _unit_of(table, name)
    angles = [
        _filled(table.numbers(n, 0)) * (table.angle_unit(n) or unit)
        for n in ("roll", "pitch", name)
    ]
    roll, pitch, yaw = angles
    if not ned and (name == "heading" or not is_plain):
        pitch, yaw = -pitch, math.pi / 2 - yaw  # Nose up and clockwise from north, to REP 103.
    _check_against_travel(positions[order], yaw[order], name)
    return [
        quaternion(*row) for row in zip(roll.tolist(), pitch.tolist(), yaw.tolist(), strict=True)
    ]


def _unit_of(table: LogTable, name: str) -> float:
    """In radians."""
    largest = np.abs(table.numbers(name)).max()
    if stated := table.angle_unit(name):
        return stated
    if name == "yaw" and largest <= FULL_TURN:
        return 1.0
    if 1 < largest <= FULL_TURN:
        raise SonarError(
            f"the heading never passes {largest:.2f}, so it may be in radians or degrees: "
            "name the column heading_rad or heading_deg"
        )
    return math.radians(1)


def _check_against_travel(positions: Table, yaw: Table, name: str) -> None:
    steps = np.diff(positions[:, 0] + 1j * positions[:, 1])
    if (run := np.abs(steps).sum()) < MIN_RUN:
        return
    as_read, mirrored = (
        (steps * np.exp(-1j * angle[:-1])).real.sum() / run for angle in (yaw, math.pi / 2 - yaw)
    )
    if as_read < DISAGREES and mirrored > AGREES:
        raise SonarError(
            f"its {name} points along the track only with north and east swapped. A heading is "
            "clockwise from north, a yaw beside x and y is anticlockwise from x, and x is east "
            "unless world_axes is ned"
        )
