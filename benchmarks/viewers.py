"""A plain fan as viewers would show it: turned, framed, drawn on, coloured and compressed."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from sonar_perception.records import Grey
from sonar_perception.sonar.fan import Fan, Table
from sonar_perception.sonar.palettes import colour_table
from sonar_perception.sonar.turning import turned_sides

Colour = tuple[int, ...]

WHITE, FONT = (255, 255, 255), cv2.FONT_HERSHEY_SIMPLEX
RAMP = np.linspace(0, 1, 256)[:, None]


class Shown(NamedTuple):
    """A picture, and the affine map from the plain fan's pixels to its own."""

    picture: Grey
    matrix: Table = np.eye(2, 3)
    labelled: Fan | None = None  # The only part whose objects are labelled, if there are others.
    bearing: float = 0.0  # Of the plain fan's middle, in the picture's fan.

    def boxes(self, plain: list) -> Table:
        rows = np.reshape(plain, (-1, 4))
        linear, shift = self.matrix[:, :2], self.matrix[:, 2]
        sides = turned_sides(rows[:, 2:], linear)
        return np.hstack([(rows[:, :2] + rows[:, 2:] / 2) @ linear.T + shift - sides / 2, sides])


Viewer = Callable[[Grey, Fan], Shown]


def inside(shape: tuple[int, ...], fan: Fan) -> Grey:
    return fan.clearance(np.arange(shape[1]) + 0.5, np.arange(shape[0])[:, None] + 0.5) > 0


def jpeg(picture: Grey, quality: int = 85) -> Grey:
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)


def padded(
    picture: Grey,
    top: int = 0,
    bottom: int = 0,
    left: int = 0,
    right: int = 0,
    colour: Colour = (0, 0, 0),
) -> Shown:
    framed = cv2.copyMakeBorder(
        picture, top, bottom, left, right, cv2.BORDER_CONSTANT, value=colour
    )
    return Shown(framed, np.array([[1.0, 0, left], [0, 1, top]]))


def turned(picture: Grey, quarter_turns: int) -> Shown:
    """Anticlockwise."""
    height, width = picture.shape[:2]
    matrix = {
        1: [[0, 1, 0], [-1, 0, width]],
        2: [[-1, 0, width], [0, -1, height]],
        3: [[0, -1, height], [1, 0, 0]],
    }[quarter_turns]
    return Shown(np.rot90(picture, quarter_turns).copy(), np.array(matrix, float))


def with_text(picture: Grey, text: str, x: float, y: float, colour: Colour = WHITE) -> Grey:
    return cv2.putText(picture.copy(), text, (int(x), int(y)), FONT, 0.45, colour, 1, cv2.LINE_AA)


def with_graticule(
    picture: Grey, fan: Fan, colour: Colour = WHITE, width: int = 1, line: int = cv2.LINE_8
) -> Grey:
    """Five labelled rings and five spokes, the outline among them."""
    radii = np.linspace(fan.near, fan.far, 6)[1:]
    bearings = np.linspace(fan.bearing_min, fan.bearing_max, 5)
    rings = [fan.from_polar(r, np.linspace(bearings[0], bearings[-1], 90)) for r in radii]
    spokes = [fan.from_polar(np.array([fan.near, fan.far]), bearing) for bearing in bearings]
    paths = [np.rint((path - 0.5) * 16).astype(np.int32) for path in (*rings, *spokes)]
    picture = cv2.polylines(picture.copy(), paths, False, colour, width, line, 4)
    for number, radius in enumerate(radii, 1):
        x, y = fan.from_polar(radius - 16, 0.0)
        picture = with_text(picture, f"{number * 0.6:.1f}m", x + 5, y, colour)
    return picture


def side_panel(image: Grey, _: Fan) -> Shown:
    picture, matrix, *_ = padded(image, left=200, colour=(60,))
    for row, text in enumerate(("Range 3.0 m", "Gain 40 %", "Frequency 3.0 MHz", "Recording")):
        picture = with_text(picture, text, 12, 40 + 30 * row)
    return Shown(picture, matrix)


def screenshot(image: Grey, fan: Fan) -> Shown:
    """A window with a title bar, a panel, a colour bar, a labelled grid and a logo on the fan."""
    background, table = (48, 32, 24), colour_table("copper")
    coloured = np.where(inside(image.shape, fan)[..., None], table[image], np.uint8(background))
    coloured = with_graticule(coloured, fan, (200, 200, 200), line=cv2.LINE_AA)
    picture, matrix, *_ = padded(coloured, 50, 30, 40, 260, background)
    picture[:28], picture[28:, -190:] = (235, 235, 235), (70, 70, 70)
    picture[100:356, -235:-215] = table[::-1, None]
    cv2.circle(picture, (62, 112), 26, (220, 140, 0), cv2.FILLED)
    picture = with_text(with_text(picture, "ACME", 43, 117), "Viewer - dive 12", 8, 19, (0, 0, 0))
    return Shown(jpeg(with_text(picture, "Depth 12.4 m", picture.shape[1] - 175, 70), 92), matrix)


def _with_room(image: Grey, fan: Fan, half_fov: float) -> tuple[Grey, Table, Fan]:
    reach = math.ceil(fan.far / fan.stretch - fan.apex_x) + 4
    lowest = fan.apex_y - fan.far * min(0, math.cos(half_fov))
    picture, matrix, *_ = padded(image, 0, max(0, math.ceil(lowest) - len(image)), reach, reach)
    return picture, matrix, fan._replace(apex_x=fan.apex_x + reach)


def in_speckle(image: Grey, fan: Fan, degrees: float) -> Shown:
    """The fan as the middle of a wider one, whose other beams hold even speckle."""
    half = math.radians(degrees) / 2
    picture, matrix, fan = _with_room(image, fan, half)
    wide = inside(picture.shape, fan._replace(near=0, bearing_min=-half, bearing_max=half))
    noise = cv2.blur(np.random.default_rng(0).normal(0, 20, picture.shape), (2, 2))
    speckle = (np.median(image[image > 0]) + noise).clip(1, 255).astype(np.uint8)
    return Shown(np.where(wide & (picture == 0), speckle, picture), matrix)


def unfolded(image: Grey, fan: Fan, degrees: float) -> Shown:
    """The fan as the middle of a wider one, whose other beams hold its mirror images."""
    half, edge = math.radians(degrees) / 2, fan.bearing_max - 0.01
    picture, matrix, fan = _with_room(image, fan, half)
    radii, bearings = fan.to_polar(*(np.indices(picture.shape, np.float32)[::-1] + 0.5))
    folded = np.abs((bearings - edge) % (4 * edge) - 2 * edge) - edge
    x, y = np.moveaxis(fan.from_polar(radii, folded) - 0.5, -1, 0).astype(np.float32)
    wide = cv2.remap(picture, x, y, cv2.INTER_NEAREST) * (np.abs(bearings) <= half)
    return Shown(wide, matrix, fan)


def off_axis(image: Grey, fan: Fan, degrees: float, bearing: float) -> Shown:
    """As `unfolded`, but with the labelled part at this bearing, where its objects lean."""
    disc, half, turn = unfolded(image, fan, 360), math.radians(degrees) / 2, math.radians(bearing)
    apex, fan = np.array(disc.labelled[:2]), disc.labelled
    sine, cosine = math.sin(turn), math.cos(turn)
    linear = np.linalg.inv(fan.axes()) @ [[cosine, -sine], [sine, cosine]] @ fan.axes()
    warp = np.column_stack([linear, apex - 0.5 - linear @ (apex - 0.5)])
    picture = cv2.warpAffine(disc.picture, warp, disc.picture.shape[::-1], flags=cv2.INTER_NEAREST)
    picture *= inside(picture.shape, fan._replace(bearing_min=-half, bearing_max=half))
    matrix = np.column_stack([linear, apex + linear @ (disc.matrix[:, 2] - apex)])
    labelled = fan._replace(bearing_min=turn + fan.bearing_min, bearing_max=turn + fan.bearing_max)
    return Shown(picture, matrix, labelled, turn)


def tinted(table: Table) -> Viewer:
    return lambda image, _: Shown(np.rint(255 * table.clip(0, 1)).astype(np.uint8)[image])


def gain(factor: float) -> Viewer:
    return lambda image, _: Shown(cv2.convertScaleAbs(image, alpha=factor))


def green_saturation(image: Grey, _: Fan) -> Shown:
    return Shown(np.vstack([colour_table("inferno")[:250], np.uint8([[0, 255, 0]] * 6)])[image])


VIEWERS: dict[str, Viewer] = {
    "plain": lambda image, _: Shown(image),
    "status text": lambda image, _: Shown(with_text(image, "12:04 3.0 m", 2, len(image) - 6)),
    "apex up": lambda image, _: turned(image, 2),
    "apex to the left": lambda image, _: turned(image, 3),
    "side panel": side_panel,
    "margins": lambda image, _: padded(image, top=60, bottom=90),
    "grey surround": lambda image, fan: Shown(np.where(inside(image.shape, fan), image, 40)),
    "rings and spokes": lambda image, fan: Shown(with_graticule(image, fan)),
    "gain x0.15": gain(0.15),
    "gain x2.5": gain(2.5),
    "inferno, green saturation": green_saturation,
    "amber": tinted(RAMP * (0, 0.75, 1)),
    "blue": tinted(RAMP ** (0.7, 1.3, 2.0)),
    "jet as JPEG": lambda image, _: Shown(jpeg(colour_table("jet")[image])),
    "180 degrees, mirrored": lambda image, fan: unfolded(image, fan, 180),
    "360 degrees, mirrored": lambda image, fan: unfolded(image, fan, 360),
    "180 degrees, in speckle": lambda image, fan: in_speckle(image, fan, 180),
    "360 degrees, in speckle": lambda image, fan: in_speckle(image, fan, 360),
    "130 degrees, at 45": lambda image, fan: off_axis(image, fan, 130, 45),
    "180 degrees, at 70": lambda image, fan: off_axis(image, fan, 180, 70),
    "360 degrees, at -140": lambda image, fan: off_axis(image, fan, 360, -140),
    "screenshot": screenshot,
}
