"""Seeded random screenshots of sonar viewers, each with the fan that it truly shows."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.viewers import RAMP, WHITE, Colour, inside, jpeg
from sonar_perception import SonarError
from sonar_perception.records import Grey
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.fan import QUARTER_TURN, Fan
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.sonar.palettes import colour_table

OPENING_ANGLES = (20, 28, 30, 45, 60, 70, 90, 120, 130, 130, 150, 180, 220, 270, 360, 360)
PALETTES = {
    "grey": RAMP * (1, 1, 1),
    "amber": RAMP * (0, 0.7, 1),
    "green": RAMP * (0.2, 1, 0.2),
    "blue": np.hstack([2 * RAMP, 2 * RAMP - 0.6, 2 * RAMP - 1]).clip(0, 1),
    **{name: colour_table(name) / 255 for name in ("copper", "hot", "jet", "inferno", "viridis")},
}
FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX)
WORDS = ("Range 10.0 m", "Gain 50%", "2025-03-04 12:00:01", "1.2 MHz", "REC", "Heading 214")
RIGHT, ESTIMATED = 0.01, 0.05  # The position errors that are promised, as shares of the range.
VERDICTS = ("right", "estimated, with a warning", "refused", "wrong")

Option = TypeVar("Option")


class Screenshot(NamedTuple):
    picture: Grey
    fan: Fan
    style: dict[str, object]


def _pick(random: Generator, *options: Option) -> Option:
    return options[random.integers(len(options))]


def _made_up_echoes(random: Generator) -> Grey:
    """A polar picture of a lit band of seabed, with rocks, their shadows and speckle."""
    ranges = np.linspace(0, 1, 400)[:, None]
    band = np.exp(-(((ranges - random.uniform(0.3, 0.7)) / random.uniform(0.2, 0.8)) ** 2))
    relief = cv2.resize(random.uniform(0.6, 1.3, (12, 9)), (256, 400), None, 0, 0, cv2.INTER_CUBIC)
    levels = random.uniform(8, 45) + random.uniform(20, 90) * band * relief
    for row, column, size in random.integers((60, 0, 4), (390, 250, 24), (random.integers(9), 3)):
        levels[row : row + 4 * size, column : column + size] *= 0.35
        levels[row - size // 2 : row, column : column + size] = random.uniform(130, 240)
    speckle = cv2.blur(random.normal(1, random.uniform(0.15, 0.6), levels.shape), (2, 2))
    return (levels * speckle).clip(0, 255).astype(np.uint8)


def _placed_fan(random: Generator, style: dict) -> tuple[Fan, tuple[int, int]]:
    """A fan, and the height and width of the pane that shows it."""
    degrees = style["degrees"] = _pick(random, *OPENING_ANGLES)
    far = random.uniform(130, 560) * (0.6 if degrees > 180 else 1)
    turns = 0 if degrees == 360 else _pick(random, 0, 0, 0, 0, 0, 2, 2, 1, 3, 0.3)
    half, near = math.radians(degrees) / 2, far * _pick(random, 0, 0, 0.02, 0.1, 0.25)
    fan = Fan(0, 0, near, far, -half, half, turns * QUARTER_TURN)
    low, size = fan.outline().min(axis=0), np.ptp(fan.outline(), axis=0)
    margins = random.uniform(0, _pick(random, 0.01, 0.08, 0.2, 0.3), (2, 2)) * size.max()
    style["cut"] = _pick(random, *[None] * 9, "sides", "bottom", "top")
    if style["cut"] == "sides":
        margins[:, 0] = -random.uniform(0.02, 0.15) * size[0]
    elif style["cut"]:
        margins[int(style["cut"] == "bottom"), 1] = -random.uniform(0.02, 0.15) * size[1]
    x, y = (margins[0] - low).tolist()
    width, height = np.ceil(size + margins.sum(axis=0)).astype(int).tolist()
    return fan._replace(apex_x=x, apex_y=y), (height, width)


def _pane(random: Generator, style: dict, fan: Fan, shape: tuple[int, int], echoes: Grey) -> Grey:
    radii, bearings = fan.to_polar(*(np.indices(shape, np.float32)[::-1] + 0.5))
    columns, rows = (bearings / fan.fov + 0.5) * echoes.shape[1], radii / fan.far * len(echoes)
    levels = cv2.remap(echoes, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    style["gain"] = _pick(random, 1, 1, 1, 1, 1, 1.6, 0.5, 0.2)
    style["palette"] = _pick(random, "grey", "grey", *PALETTES)
    table = np.rint(255 * PALETTES[style["palette"]]).astype(np.uint8)
    down = np.linspace(0, 1, shape[0])[:, None, None]
    surrounds = {
        "black": (0, 0, 0),
        "lowest level": table[0],
        "grey": (random.integers(20, 70),) * 3,
        "navy": (70, 40, 20),
        "white": WHITE,
        "shaded": (25 + random.uniform(20, 90) * down) * (1, 0.8, 0.6),
    }
    style["surround"] = _pick(random, "black", "black", *surrounds)
    # A viewer's threshold shows quiet water as the lowest level.
    style["threshold"] = _pick(random, *[0] * 7, int(np.median(echoes)))
    levels = cv2.subtract(levels, style["threshold"])
    coloured = table[cv2.convertScaleAbs(levels, alpha=style["gain"])]
    return np.where(inside(shape, fan)[..., None], coloured, np.uint8(surrounds[style["surround"]]))


def _write(
    random: Generator, picture: Grey, text: str, place: Sequence[float], colour: Colour
) -> None:
    corner, weight = (int(place[0]), int(place[1])), _pick(random, 1, 1, 1, 2)
    size = random.uniform(0.35, 0.55)
    cv2.putText(picture, text, corner, _pick(random, *FONTS), size, colour, weight, cv2.LINE_AA)


def _draw_graticule(random: Generator, style: dict, picture: Grey, fan: Fan) -> None:
    kind = style["graticule"] = _pick(random, None, None, "outline", "rings", "web", "web", "grid")
    colour = _pick(random, WHITE, (170, 170, 170), (110, 110, 110), (0, 220, 0), (0, 220, 220))
    radii = np.linspace(0, fan.far, random.integers(4, 7))[1:]
    radii = radii[radii > fan.near]
    bearings = np.linspace(fan.bearing_min, fan.bearing_max, _pick(random, 3, 5, 7, 9))
    arc = np.linspace(fan.bearing_min, fan.bearing_max, 120)
    rings = [fan.from_polar(radius, arc) for radius in radii]
    spokes = [fan.from_polar(np.array([fan.near, fan.far]), bearing) for bearing in bearings]
    lines = np.arange(20, max(picture.shape), fan.far / 5)
    grid = [np.array([[at, 0], [at, 4000]])[:, ::way] for at in lines for way in (1, -1)]
    outline = fan.outline()[np.r_[:362, 0]]
    drawn = {"outline": [outline], "rings": rings, "web": rings + spokes, "grid": grid}
    paths = [np.rint((path - 0.5) * 16).astype(np.int32) for path in drawn.get(kind, [])]
    width, line = _pick(random, 1, 1, 1, 2), _pick(random, cv2.LINE_8, cv2.LINE_AA, cv2.LINE_AA)
    cv2.polylines(picture, paths, False, colour, width, line, 4)
    bearing = _pick(random, 0.0, fan.bearing_min)
    for number, radius in enumerate(radii if kind else (), 1):
        _write(random, picture, f"{2 * number}.0m", fan.from_polar(radius, bearing) + 4, colour)


def _draw_logo(random: Generator, picture: Grey) -> None:
    """A badge, a plate or a word, in a corner of the pane, where it may cover a part of the fan."""
    side = int(random.uniform(0.06, 0.14) * max(picture.shape))
    x = _pick(random, 6, picture.shape[1] - 2 * side - 6)
    y = _pick(random, 6, len(picture) - side - 6)
    colour, drawn = _pick(random, WHITE, (200, 110, 0), (0, 120, 240), (150,) * 3), picture.copy()
    kind = _pick(random, "badge", "plate", "word")
    if kind == "badge":
        cv2.circle(drawn, (x + side, y + side // 2), side // 2, colour, cv2.FILLED, cv2.LINE_AA)
    if kind == "plate":
        cv2.rectangle(drawn, (x, y), (x + 2 * side, y + side), colour, cv2.FILLED)
    ink, corner = colour if kind == "word" else (30, 30, 30), (x + 4, y + 2 * side // 3)
    cv2.putText(drawn, "SONAR", corner, FONTS[1], side / 55, ink, 1 + side // 30, cv2.LINE_AA)
    opacity = _pick(random, 1, 1, 0.5)
    cv2.addWeighted(drawn, opacity, picture, 1 - opacity, 0, picture)


def _draw_widgets(random: Generator, style: dict, picture: Grey) -> None:
    height, width = picture.shape[:2]
    chances = {"logo": 0.6, "text": 0.5, "colour bar": 0.25, "buttons": 0.25, "compass": 0.15}
    style["widgets"] = [name for name, chance in chances.items() if random.random() < chance]
    ink = (0, 0, 0) if style["surround"] == "white" else WHITE
    if "logo" in style["widgets"]:
        _draw_logo(random, picture)
    if "text" in style["widgets"]:
        top = _pick(random, 14, height - 40)
        for row in range(random.integers(1, 4)):
            _write(random, picture, _pick(random, *WORDS), (4, top + 17 * row), ink)
    if "colour bar" in style["widgets"]:
        bar = picture[height // 2 : -8, -22:-8]
        bar[:] = cv2.resize(255 * PALETTES[style["palette"]][::-1, None], bar.shape[1::-1])
    if "buttons" in style["widgets"]:
        for y in range(24, height // 2, 40):
            cv2.circle(picture, (width - 22, y), 15, (120, 110, 100), cv2.FILLED, cv2.LINE_AA)
    if "compass" in style["widgets"]:
        radius = min(height, width) // 9
        centre = (radius + 6, height - radius - 6)
        cv2.circle(picture, centre, radius, (60, 60, 60), cv2.FILLED, cv2.LINE_AA)
        cv2.circle(picture, centre, radius, ink, 2, cv2.LINE_AA)


def _in_window(random: Generator, style: dict, pane: Grey, fan: Fan) -> tuple[Grey, Fan]:
    """With a title bar, a status bar, and a panel that holds words and a camera's view."""
    style["window"] = _pick(random, None, None, "light", "dark", "dark")
    if not style["window"]:
        return pane, fan
    face, ink = ((235,) * 3, (0,) * 3) if style["window"] == "light" else ((56, 50, 48), WHITE)
    top, bottom, panel = random.integers((18, 2, 70), (50, 30, 80 + pane.shape[1] // 3)).tolist()
    left, right = _pick(random, (panel, 3), (3, panel), (3, 3))
    picture = np.full((len(pane) + top + bottom, pane.shape[1] + left + right, 3), face, np.uint8)
    start = 4 if left > right else left + pane.shape[1] + 4
    for y in range(top + 16, len(picture) // 2, 24):
        _write(random, picture, _pick(random, *WORDS), (start, y), ink)
    if left != right and random.random() < 0.5:
        camera = picture[len(picture) // 2 :, start : start + panel - 8][:panel]
        camera[:] = cv2.resize(random.integers(30, 200, (9, 9, 3), np.uint8), camera.shape[1::-1])
    _write(random, picture, "Viewer - dive 12", (8, 14), ink)
    picture[top:-bottom, left:-right] = pane
    return picture, fan._replace(apex_x=fan.apex_x + left, apex_y=fan.apex_y + top)


def random_screenshot(seed: int) -> Screenshot:
    random, style = np.random.default_rng(seed), {}
    fan, shape = _placed_fan(random, style)
    pane = _pane(random, style, fan, shape, _made_up_echoes(random))
    _draw_graticule(random, style, pane, fan)
    _draw_widgets(random, style, pane)
    picture, fan = _in_window(random, style, pane, fan)
    if (scale := _pick(random, 1, 1, 1, 0.75, 0.6)) < 1:
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        fan = Fan(*(scale * length for length in fan[:4]), *fan[4:])
    quality = _pick(random, None, None, 95, 85, 75, 50)
    style |= {"scale": scale, "quality": quality}
    return Screenshot(jpeg(picture, quality) if quality else picture, fan, style)


def position_error(true: Fan, found: Fan, shape: tuple[int, ...]) -> float:
    """The most by which a point of the fan in view is misplaced, as a share of the range."""
    radii = np.linspace(true.near, true.far, 8)[:, None]
    points = true.from_polar(radii, np.linspace(-0.5, 0.5, 13) * true.fov).reshape(-1, 2)
    x, y = points[((points >= 0) & (points <= shape[1::-1])).all(axis=1)].T
    places = (np.divide(fan.forward_and_left(x, y), fan.far) for fan in (true, found))
    return float(np.hypot(*np.subtract(*places)).max())


def verdict(shot: Screenshot) -> str:
    """What becomes of the picture alone, with no setting but the range."""
    decoder = Decoder(SensorSettings(range_max=10), need_fan=True)
    try:
        frame = decoder.decode(RawFrame(shot.picture))
    except SonarError:
        return "refused"
    error = position_error(shot.fan, frame.fan, shot.picture.shape)
    if decoder.drawn.origin == "estimated":
        return "estimated, with a warning" if error <= ESTIMATED else "wrong"
    return "right" if error <= RIGHT else "wrong"
