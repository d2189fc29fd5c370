"""A fan's place in a picture, in pixels and in metres.

Pixel (0, 0) covers the square from (0, 0) to (1, 1). Bearings are in radians, positive to port.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Table = NDArray[Any]  # Of floats.
Values = TypeVar("Values", float, Table)

QUARTER_TURN = math.pi / 2
LEVEL = 0.015  # Radians from a row or a column, within which a line runs along it.
DEFAULT_VERTICAL_FOV = math.radians(20)  # The widest among the supported sonars.


class Fan(NamedTuple):
    """A sector of a ring. Its radii are in pixels along the centre beam."""

    apex_x: float
    apex_y: float
    near: float  # The radius of the near arc.
    far: float
    bearing_min: float  # The starboard edge.
    bearing_max: float
    direction: float = 0.0  # Of bearing 0, anticlockwise from the picture's top.
    mirrored: bool = False  # Port is drawn clockwise of starboard, as if seen from below.
    stretch: float = 1.0  # What a pixel spans sideways, over what it spans along `direction`.

    @property
    def fov(self) -> float:
        """The opening angle."""
        return self.bearing_max - self.bearing_min

    @property
    def quarter_turns(self) -> int:
        """How many clockwise quarter turns of the picture bring the apex down."""
        return round(self.direction / QUARTER_TURN) % 4

    @property
    def is_tilted(self) -> bool:
        """Whether it looks along neither the picture's rows nor its columns."""
        return abs(math.remainder(self.direction, QUARTER_TURN)) > 1e-9

    def is_level_at(self, bearing: float) -> bool:
        """Whether a beam runs along a row or a column, as the edges of panels and grids do."""
        return abs(math.remainder(self.direction + bearing, QUARTER_TURN)) < LEVEL

    def turned(self, shape: tuple[int, ...], quarter_turns: int) -> "Fan":
        """The fan after its picture, of this shape, is turned clockwise."""
        (height, width), x, y = shape, self.apex_x, self.apex_y
        places = (x, y), (height - y, x), (width - x, height - y), (y, width - x)
        x, y = places[quarter_turns % 4]
        direction = math.remainder(self.direction - quarter_turns * QUARTER_TURN, math.tau)
        return self._replace(apex_x=x, apex_y=y, direction=direction)

    def axes(self) -> Table:
        """The matrix that takes x and y from the apex to forward and left."""
        sine, cosine = math.sin(self.direction), math.cos(self.direction)
        side = -self.stretch if self.mirrored else self.stretch
        return np.array([[-sine, -cosine], [-side * cosine, side * sine]])

    def forward_and_left(self, x: Values, y: Values) -> tuple[Values, Values]:
        (forward_x, forward_y), (left_x, left_y) = self.axes().tolist()
        across, down = x - self.apex_x, y - self.apex_y
        return across * forward_x + down * forward_y, across * left_x + down * left_y

    def to_polar(self, x: Table, y: Table) -> tuple[Table, Table]:
        """The radius and bearing of points in the picture."""
        forward, left = self.forward_and_left(x, y)
        return np.hypot(forward, left), np.arctan2(left, forward)

    def from_polar(self, radius: Table | float, bearing: Table | float) -> Table:
        """Points in the picture, with x and y along the last axis."""
        offsets = np.stack([radius * np.cos(bearing), radius * np.sin(bearing)], axis=-1)
        points: Table = offsets @ np.linalg.inv(self.axes()).T + (self.apex_x, self.apex_y)
        return points

    def clearance(self, x: Table, y: Table) -> Table:
        """How far points lie inside the outline. It is negative outside."""
        radius, bearing = self.to_polar(x, y)
        inside: Table = self.far - radius
        if self.near > 0:
            inside = np.minimum(inside, radius - self.near)
        if self.fov < math.tau:
            angle = np.minimum(bearing - self.bearing_min, self.bearing_max - bearing)
            inside = np.minimum(inside, radius * np.sin(angle.clip(-QUARTER_TURN, QUARTER_TURN)))
        return inside

    def parts(self, count: int, inset: float = 0.0) -> list[Table]:
        """Points along the far arc, the near arc and each side, `inset` pixels inside the fan."""
        shares = (np.arange(count) + 0.5) / count
        bearings = self.bearing_min + shares * self.fov
        radii = self.near + shares * (self.far - self.near)
        turn = np.arctan(inset / radii)
        return [
            self.from_polar(self.far - inset, bearings),
            self.from_polar(self.near + inset, bearings),
            self.from_polar(radii, self.bearing_min + turn),
            self.from_polar(radii, self.bearing_max - turn),
        ]

    def outline(self, points_per_arc: int = 181) -> Table:
        """A closed polygon: the far arc from starboard to port, then the near arc back."""
        bearings = np.linspace(self.bearing_min, self.bearing_max, points_per_arc)
        arcs = self.from_polar(self.far, bearings), self.from_polar(self.near, bearings[::-1])
        return np.concatenate(arcs)


@dataclass(frozen=True)
class FanGeometry:
    """Where the pixels of `Frame.image` lie in the sonar's plane. Angles are in radians."""

    apex_x: float
    apex_y: float
    metres_per_pixel: float
    range_min: float
    range_max: float
    vertical_fov: float = DEFAULT_VERTICAL_FOV
    axes: str = "rep103"  # Of the header's frame; a key of `positions.AXES`.
    bearing_min: float = -QUARTER_TURN
    bearing_max: float = QUARTER_TURN
    direction: float = 0.0
    mirrored: bool = False
    stretch: float = (
        1.0  # A pixel spans `metres_per_pixel` forward, and this many times it sideways.
    )

    @classmethod
    def of(
        cls,
        fan: Fan,
        metres_per_pixel: float,
        vertical_fov: float = DEFAULT_VERTICAL_FOV,
        axes: str = "rep103",
    ) -> "FanGeometry":
        """A fan with a scale."""
        apex_x, apex_y, near, far, *angles = fan
        ranges = near * metres_per_pixel, far * metres_per_pixel
        return cls(apex_x, apex_y, metres_per_pixel, *ranges, vertical_fov, axes, *angles)  # type: ignore[arg-type]

    @cached_property
    def fan(self) -> Fan:
        """The same in pixels."""
        radii = self.range_min / self.metres_per_pixel, self.range_max / self.metres_per_pixel
        angles = self.bearing_min, self.bearing_max, self.direction
        return Fan(self.apex_x, self.apex_y, *radii, *angles, self.mirrored, self.stretch)

    @property
    def fov(self) -> float:
        """The opening angle."""
        return self.fan.fov

    def forward_and_left(self, x: Values, y: Values) -> tuple[Values, Values]:
        """Points in the picture, as metres ahead of the sonar and to its port side."""
        forward, left = self.fan.forward_and_left(x, y)
        return forward * self.metres_per_pixel, left * self.metres_per_pixel

    def pixels_to_metres(self) -> Table:
        """The 3x3 affine matrix that takes (x, y, 1) to (forward, left, 1)."""
        matrix = np.eye(3)
        matrix[:2, :2] = self.fan.axes() * self.metres_per_pixel
        matrix[:2, 2] = self.forward_and_left(0.0, 0.0)
        return matrix

    def pixel_at(self, forward: Values, left: Values) -> tuple[Values, Values]:
        """The inverse of `forward_and_left`."""
        inverse = np.linalg.inv(self.fan.axes() * self.metres_per_pixel)
        (forward_x, left_x), (forward_y, left_y) = inverse.tolist()
        return (
            self.apex_x + forward * forward_x + left * left_x,
            self.apex_y + forward * forward_y + left * left_y,
        )
