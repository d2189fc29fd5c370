"""The rows and columns of a polar picture, and boxes drawn on one."""

from typing import NamedTuple

import numpy as np

from sonar_perception.sonar.fan import Fan, Table

# A box stands for the ellipse inside it. Its corners are seldom part of the object, and turned by
# 45 degrees they would double the box's area.
_TURN = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_ELLIPSE = np.stack([1 + np.cos(_TURN), 1 + np.sin(_TURN)], axis=1) / 2


class Beams(NamedTuple):
    """The centres of a polar image's rows and columns."""

    ranges: Table  # Metres.
    bearings: Table  # Radians, positive to the left.
    vertical_fov: float | None = None  # Radians.


class PolarPicture(NamedTuple):
    """A polar picture as its source holds it. Boxes are rows of x, y, width and height."""

    beams: Beams
    transposed: bool = False  # Range runs along the picture's columns.

    @property
    def shape(self) -> tuple[int, int]:
        across, down = self._centres()
        return len(down), len(across)

    def boxes_to_fan(self, boxes: Table, fan: Fan) -> Table:
        """The smallest box on the fan that holds each box's ellipse."""
        x, y = (
            np.interp(pixels, *_knots(centres))
            for pixels, centres in zip(_ellipses(boxes), self._centres(), strict=True)
        )
        ranges, bearings = (x, y) if self.transposed else (y, x)
        points = fan.from_polar(ranges / self._metres_per_pixel(fan), bearings)
        return _enclosing(points[..., 0], points[..., 1])

    def boxes_from_fan(self, boxes: Table, fan: Fan) -> Table:
        """The smallest box on this picture that holds each box's ellipse."""
        radii, bearings = fan.to_polar(*_ellipses(boxes))
        ranges = radii * self._metres_per_pixel(fan)
        values = (ranges, bearings) if self.transposed else (bearings, ranges)
        return _enclosing(*map(pixels_at, values, self._centres()))

    def _metres_per_pixel(self, fan: Fan) -> float:
        return max(outer_edges(self.beams.ranges)) / fan.far

    def _centres(self) -> tuple[Table, Table]:
        """What the picture's x and y stand for."""
        ranges, bearings, _ = self.beams
        return (ranges, bearings) if self.transposed else (bearings, ranges)


def outer_edges(centres: Table) -> tuple[float, float]:
    """Where the first bin starts and the last one ends."""
    first, second, last_but_one, last = centres[[0, 1, -2, -1]].tolist()
    return first - (second - first) / 2, last + (last - last_but_one) / 2


def pixels_at(values: Table, centres: Table) -> Table:
    """Where ranges or bearings lie along their axis of the picture."""
    pixels, known = _knots(centres)
    order = np.argsort(known)
    return np.interp(values, known[order], pixels[order])


def _knots(centres: Table) -> tuple[Table, Table]:
    """Pixel coordinates from edge to edge, and the range or bearing at each."""
    start, end = outer_edges(centres)
    return np.r_[0, np.arange(len(centres)) + 0.5, len(centres)], np.r_[start, centres, end]


def _ellipses(boxes: Table) -> tuple[Table, Table]:
    points = boxes[:, None, :2] + _ELLIPSE * boxes[:, None, 2:]
    return points[..., 0], points[..., 1]


def _enclosing(x: Table, y: Table) -> Table:
    return np.stack([x.min(axis=1), y.min(axis=1), np.ptp(x, axis=1), np.ptp(y, axis=1)], axis=1)
