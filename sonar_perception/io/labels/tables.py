"""Boxes in a CSV file, one to a row."""

from pathlib import Path

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.csv_files import read_table
from sonar_perception.io.labels import shapes
from sonar_perception.io.labels.annotations import IGNORED, Annotations, Size
from sonar_perception.io.labels.matching import Key, name_key, stamp_key
from sonar_perception.records import LabelledBox

FRAME_COLUMNS = {
    "file": ("filename", "image", "imagename", "path", "imagepath"),
    "stamp": ("timestamp", "time"),
    "frame": ("framenumber",),
}
SIZE_COLUMNS = {"imagewidth": ("imgwidth",), "imageheight": ("imgheight",)}
OWN_RESULT_COLUMN = "objectness"  # Only `classify` writes it, and its boxes are on the fan.
COLUMNS = {
    **FRAME_COLUMNS,
    **shapes.BOX_COLUMNS,
    **shapes.LABEL_COLUMN,
    **SIZE_COLUMNS,
    **dict.fromkeys((*shapes.IGNORE_FLAGS, OWN_RESULT_COLUMN), ()),
}
EXPECTED = "file, frame or stamp; x, y, width, height; label"


def read_csv(path: Path) -> Annotations:
    annotations = Annotations(str(path))
    table = read_table(path, COLUMNS, required=("x", "cx"), expected=EXPECTED)
    for line, row in table.rows:
        with blamed_on(f"line {line}"):
            key = _key(row)
            listed = annotations.boxes.setdefault(key, [])
            size = shapes.declared_size(row.pop("imageheight", 0), row.pop("imagewidth", 0))
            if "xmax" in table.columns:
                sides = row.pop("height", 0), row.pop("width", 0)
                size = size or _size_beside_corners(sides, row)
            if size:
                annotations.sizes[key] = size
            if row.keys() & {*shapes.BOX_COLUMNS, "label"}:  # Otherwise it marks an empty frame.
                label = IGNORED if shapes.is_ignored(row) else row.get("label", "")
                listed.append(LabelledBox(shapes.box_from(row), label))
    kinds = {type(key) for key in annotations.boxes}
    if len(kinds) > 1:
        raise SonarError("some rows give a file and others only a stamp")
    # No labelling tool knows stamps, so such rows were made from our results.
    annotations.on_fan = OWN_RESULT_COLUMN in table.columns or kinds == {int}
    return annotations


def _key(row: dict[str, str]) -> Key:
    if "file" in row:
        return name_key(row["file"])
    if "stamp" in row:
        return stamp_key(row["stamp"])
    if "frame" in row:
        return name_key(row["frame"])
    raise SonarError("it gives no file, stamp or frame")


def _size_beside_corners(sides: tuple[object, object], row: dict[str, str]) -> Size | None:
    """TensorFlow's CSV gives the picture's width and height there, and others repeat the box's."""
    size = shapes.declared_size(*sides)
    if size and "xmax" in row:
        box = shapes.box_from(row)
        if abs(size[0] - box.height) <= 1 and abs(size[1] - box.width) <= 1:
            return None
    return size
