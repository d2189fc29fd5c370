"""The files that give the names of numbered classes, for YOLO and for masks."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.csv_files import number, read_table, read_text
from sonar_perception.io.outputs import SIGNATURE

NAME_FILES = ("classes.txt", "obj.names", "_darknet.labels", "data.yaml", "dataset.yaml")
VALUE_FILES = ("labelmap.txt", "_classes.csv")  # For masks alone; they list the background too.
MASK_NAME_FILES = (*VALUE_FILES, *NAME_FILES)
LEVELS_UP = 2  # From `train/labels` or `labels/train` to the export's root.


class ClassList(NamedTuple):
    names: dict[int, str]
    colours: dict[int, str] | None = None  # By 0xRRGGBB.
    key_points: bool = False  # YOLO's lines go on with those, which look like a polygon.
    ours: bool = False


def find_class_list(folder: Path, root: Path, files: tuple[str, ...]) -> Path | None:
    """The nearest one at or above `folder`, up to a little above the folder that was given."""
    folder, root = folder.absolute(), root.absolute()
    places = (folder, *folder.parents)[: len(folder.parts) - len(root.parts) + LEVELS_UP + 1]
    for place in places:
        with suppress(PermissionError):  # A folder above the user's may be closed to them.
            held = {name.lower(): place / name for name in os.listdir(place)}  # noqa: PTH208
            if found := [held[name] for name in files if name in held]:
                return found[0]
    return None


def read_class_list(path: Path) -> ClassList:
    with blamed_on(path.name):
        if path.suffix.lower() == ".yaml":
            return _ultralytics(read_text(path))
        if path.suffix.lower() == ".csv":
            table = read_table(path, {"pixelvalue": (), "class": ()}, required=("pixelvalue",))
            rows = (row for _, row in table.rows)
            return ClassList(
                {_index(row.get("pixelvalue", "")): row.get("class", "") for row in rows}
            )
        lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
        if path.name.lower() == "labelmap.txt":
            return _label_map([line for line in lines if not line.startswith("#")])
        return ClassList(dict(enumerate(lines)))


def _index(text: object) -> int:
    if not (value := number(text, "a class number")).is_integer():
        raise SonarError(f"a class number must be whole, not {text!r}")
    return int(value)


def _ultralytics(text: str) -> ClassList:
    with blamed_on("it is not YAML", yaml.YAMLError, RecursionError):
        # The base loader leaves every value as text, so that a class named `no` survives.
        fields = yaml.load(text, yaml.BaseLoader)
    names = fields.get("names") if isinstance(fields, dict) else None
    numbered = dict(enumerate(names)) if isinstance(names, list) else names
    if not isinstance(numbered, dict) or not all(isinstance(n, str) for n in numbered.values()):
        raise SonarError("it needs `names`, with a list of the classes")
    return ClassList(
        {_index(index): name.strip() for index, name in numbered.items()},
        key_points="kpt_shape" in fields,
        ours=SIGNATURE in text,
    )


def _label_map(lines: list[str]) -> ClassList:
    """CVAT's `name:red,green,blue::`."""
    names, colours = {}, {}
    for index, line in enumerate(lines):
        name, colour, *_ = (cell.strip() for cell in f"{line}:".split(":"))
        names[index] = name
        channels = [_index(cell) for cell in colour.split(",")] if colour else _voc_colour(index)
        if len(channels) != 3:
            raise SonarError(f"expected name:red,green,blue, not {line!r}")
        colours[channels[0] << 16 | channels[1] << 8 | channels[2]] = name
    return ClassList(names, colours)


def _voc_colour(index: int) -> list[int]:
    """Pascal VOC's palette deals the index's bits out to red, green and blue, from the top down."""
    return [
        sum((index >> (3 * level + channel) & 1) << (7 - level) for level in range(3))
        for channel in range(3)
    ]
