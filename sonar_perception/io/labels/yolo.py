"""YOLO's text files, one for each picture: boxes, polygons or oriented boxes."""

import re
from pathlib import Path

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.csv_files import number, read_text
from sonar_perception.io.labels import shapes
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.labels.class_lists import MASK_NAME_FILES, ClassList
from sonar_perception.io.labels.matching import name_key
from sonar_perception.io.listing import PARTS
from sonar_perception.records import Box, LabelledBox

OVERHANG = 0.5  # How far, in picture sides, a corner of an oriented box may lie outside.
# What exports keep beside their labels: notes, and lists of the pictures in each part.
OTHER_TEXTS = re.compile(rf"(readme|licen[cs]e).*|notes|default|trainval|{'|'.join(PARTS)}")


def is_yolo_file(file: Path) -> bool:
    return (
        file.suffix.lower() == ".txt"
        and file.name.lower() not in MASK_NAME_FILES
        and not OTHER_TEXTS.fullmatch(file.stem.lower())
        and "ImageSets" not in file.parts
    )


def read_yolo(path: Path, classes: ClassList) -> Annotations:
    boxes = []
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if cells := text.split("#")[0].split():
            with blamed_on(f"line {line}"):
                index, *values = (_share(cell) for cell in cells)
                box = _box(values[:4] if classes.key_points else values)
                if index not in classes.names:
                    raise SonarError(
                        f"class {cells[0]} is not among the {len(classes.names)} named ones"
                    )
                boxes.append(LabelledBox(box, classes.names[int(index)]))
    return Annotations(str(path), {name_key(path.stem): boxes}, relative=True, on_fan=classes.ours)


def _share(cell: str) -> float:
    """No value here reaches a thousand, so a comma is a decimal one."""
    return number(cell.replace(",", "."), "each value")


def _box(values: list[float]) -> Box:
    """Four numbers are a box and more are a polygon. An odd one at the end is a confidence."""
    values = values[: len(values) // 2 * 2]
    if len(values) < 4:
        raise SonarError("expected a class number, the centre's x and y, width and height")
    is_polygon = len(values) > 4
    slack = OVERHANG if is_polygon else 0
    if not all(-slack <= value <= shapes.MAX_SHARE + slack for value in values):
        raise SonarError("YOLO boxes are shares of the frame, from 0 to 1")
    return shapes.enclosing(values) if is_polygon else shapes.centred(*values)
