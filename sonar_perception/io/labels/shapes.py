"""From the shapes and flags that label formats share to boxes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from sonar_perception.errors import SonarError
from sonar_perception.io.csv_files import column_key, names_by_spelling, number
from sonar_perception.io.labels.annotations import Size
from sonar_perception.log import log
from sonar_perception.records import Box

BOX_COLUMNS = {
    "x": ("xmin", "left", "x1", "xtl", "bboxx"),
    "y": ("ymin", "top", "y1", "ytl", "bboxy"),
    "width": ("w", "bboxwidth"),
    "height": ("h", "bboxheight"),
    "xmax": ("right", "x2", "xbr"),
    "ymax": ("bottom", "y2", "ybr"),
    "cx": ("xcenter", "xcentre", "centerx", "centrex"),
    "cy": ("ycenter", "ycentre", "centery", "centrey"),
}
LABEL_COLUMN = {"label": ("class", "classname", "category", "labelname")}
IGNORE_FLAGS = ("iscrowd", "crowd", "ignore", "ignored", "difficult", "isgroupof")
MAX_SHARE = 1.001  # A share of the picture's side, with room for rounding.

_SIDES = names_by_spelling(BOX_COLUMNS)


def box_from(cells: Mapping[str, object]) -> Box:
    """A box from two corners, or from its size and its corner or centre, as BOX_COLUMNS spells."""
    sides = {_SIDES.get(name): value for name, value in cells.items()}

    def cell(name: str) -> float:
        return number(sides.get(name, ""), name)

    # Where both are given, as in TensorFlow's CSV, width and height are the picture's.
    if "xmax" in sides:
        box = Box(cell("x"), cell("y"), cell("xmax") - cell("x"), cell("ymax") - cell("y"))
    elif "cx" in sides and "x" not in sides:
        box = centred(cell("cx"), cell("cy"), cell("width"), cell("height"))
    else:
        box = Box(cell("x"), cell("y"), cell("width"), cell("height"))
    return checked_box(box)


def checked_box(box: Box) -> Box:
    if not all(map(math.isfinite, box)):
        raise SonarError(f"the box {tuple(box)} is not finite")
    if box.width <= 0 or box.height <= 0:
        raise SonarError(f"the box {tuple(box)} needs a positive width and height")
    return box


def centred(x: float, y: float, width: float, height: float) -> Box:
    return Box(x - width / 2, y - height / 2, width, height)


def enclosing(coordinates: Sequence[float]) -> Box:
    """The box around a polygon that is given as x, y, x, y and so on."""
    if len(coordinates) < 4 or len(coordinates) % 2:
        raise SonarError(f"a polygon needs pairs of x and y, not {len(coordinates)} numbers")
    xs, ys = coordinates[::2], coordinates[1::2]
    return checked_box(Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)))


def rotated(box: Box, degrees: float, *, about_corner: bool = False, ellipse: bool = False) -> Box:
    """The box around a rectangle, or the ellipse inside it, after a clockwise turn."""
    if not degrees:
        return box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    x, y = box.width / 2, box.height / 2
    if about_corner:
        x, y = x * cos - y * sin, x * sin + y * cos
    spans = ((box.width * cos, box.height * sin), (box.width * sin, box.height * cos))
    width, height = (math.hypot(a, b) if ellipse else abs(a) + abs(b) for a, b in spans)
    return centred(box.x + x, box.y + y, width, height)


def is_ignored(attributes: Mapping[str, object]) -> bool:
    """Whether any of the flags is set by which formats say "do not learn or score this"."""
    return any(
        _is_set(name, value)
        for name, value in attributes.items()
        if column_key(name) in IGNORE_FLAGS
    )


def _is_set(name: str, value: object) -> bool:
    text = str(value).strip().casefold()
    if text in ("1", "1.0", "true", "yes"):
        return True
    if text in ("0", "0.0", "-1", "false", "no", "", "none", "unspecified"):
        return False
    raise SonarError(f"{name} must be 0 or 1, not {value!r}")


def declared_size(height: object, width: object) -> Size | None:
    """Tools that could not open a picture write nothing, or zeros."""
    size = number(height or 0, "the picture's height"), number(width or 0, "the picture's width")
    return size if min(size) >= 1 else None


def report_left_out(origin: str, kinds: Counter[str]) -> None:
    if kinds:
        listed = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
        log.warning(f"{origin}: left out the shapes that give no box: {listed}")
