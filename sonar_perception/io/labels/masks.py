"""Segmentation masks in PNG files. Each connected patch of a class becomes a box."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.labels.class_lists import (
    MASK_NAME_FILES,
    VALUE_FILES,
    ClassList,
    find_class_list,
    read_class_list,
)
from sonar_perception.io.labels.matching import name_key
from sonar_perception.io.listing import INSTANCE_MASKS, is_mask
from sonar_perception.log import log
from sonar_perception.records import BACKGROUND, Box, LabelledBox
from sonar_perception.sonar.pictures import opened_picture, reading_pixels

MAX_VALUES, MAX_PATCHES = 32, 1000  # In one mask. A sonar picture, given by mistake, has more.
VOID = (255, 0xE0E0C0)  # Pascal VOC's outline around objects, as an index and as a colour.
ONLY_CLASS = "object"
# The Marine Debris masks come without a list. These numbers follow from the set's own boxes.
WATERTANK_MASKS = ("watertank-segmentation", "Masks")
WATERTANK_CLASSES = (
    *(BACKGROUND, "bottle", "can", "chain", "drink-carton", "hook", "propeller"),
    *("shampoo-bottle", "standing-bottle", "tire", "valve", "wall"),
)

Values = NDArray[np.int32]


def mask_files(files: Sequence[Path]) -> list[Path]:
    """The PNG files that are named as masks, or all of them where none is."""
    pngs = [file for file in files if file.suffix.lower() == ".png"]
    named = [file for file in pngs if is_mask(file)]
    return [file for file in named or pngs if file.parent.name != INSTANCE_MASKS]


def read_masks(root: Path, files: Sequence[Path]) -> Annotations:
    classes, annotations = _classes(root, files[0]), Annotations(str(root))
    for file in files:
        name = file.relative_to(root)
        with blamed_on(str(name)):
            values, is_colour = _read_values(file, as_colours=bool(classes and classes.colours))
            key = name_key(str(name.with_name(name.stem.removesuffix("_mask"))))
            annotations.sizes[key] = values.shape[0], values.shape[1]
            annotations.boxes[key] = [
                LabelledBox(box, label)
                for value in _distinct(values)
                if (label := _label(value, classes, is_colour=is_colour))
                for patch in _instances(file, values == value)
                for box in _boxes(patch)
            ]
    if classes:
        return annotations
    if len(set(annotations.labels)) == 1:
        return annotations.relabelled(lambda _: ONLY_CLASS)
    log.warning(f"{root} has no classes.txt or labelmap.txt, so its classes get numbers for names")
    return annotations


def _classes(root: Path, first: Path) -> ClassList | None:
    if listed := find_class_list(first.parent, root, MASK_NAME_FILES):
        classes = read_class_list(listed)
        # In a mask, 0 is the background, so a list that starts with an object counts from 1.
        starts_with_object = not _is_background(classes.names.get(0, BACKGROUND))
        if starts_with_object and listed.name.lower() not in VALUE_FILES:
            return ClassList({index + 1: name for index, name in classes.names.items()})
        return classes
    if first.absolute().parent.parts[-2:] == WATERTANK_MASKS:
        return ClassList(dict(enumerate(WATERTANK_CLASSES)))
    return None


def _is_background(name: str) -> bool:
    return name.strip("_").casefold() == BACKGROUND


def _read_values(file: Path, *, as_colours: bool) -> tuple[Values, bool]:
    """Each pixel's class number, or its colour as 0xRRGGBB; and whether it is the colour."""
    with opened_picture(file) as picture, reading_pixels():
        if len(picture.getbands()) == 1 and not (as_colours and picture.mode == "P"):
            return np.asarray(picture, np.int32), False
        red, green, blue = np.asarray(picture.convert("RGB"), np.int32).transpose(2, 0, 1)
    if not as_colours and (red == green).all() and (red == blue).all():
        return red, False
    return red << 16 | green << 8 | blue, True


def _distinct(values: Values) -> list[int]:
    # Only where a run of one value starts, which is a small part of a mask.
    flat = values.ravel()
    found: list[int] = np.unique(np.r_[flat[0], flat[1:][flat[1:] != flat[:-1]]]).tolist()
    if len(found) > MAX_VALUES:
        raise SonarError(f"it has {len(found)} different values, so it is no mask of classes")
    return found


def _label(value: int, classes: ClassList | None, *, is_colour: bool) -> str | None:
    """None for the background."""
    shown = f"{value:06x}" if is_colour else str(value)
    if not classes:
        return f"class-{shown}" if value else None
    names = (classes.colours or {}) if is_colour else classes.names
    if value in names:
        return None if _is_background(names[value]) else names[value]
    objects = [name for name in classes.names.values() if not _is_background(name)]
    if value == VOID[0] and not is_colour and len(objects) == 1:
        return objects[0]  # A black and white mask.
    if value not in (0, VOID[is_colour]):
        raise SonarError(f"the list of classes has no name for the value {shown}")
    return None


def _instances(file: Path, patch: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
    """CVAT writes a second mask, which tells touching objects of one class apart."""
    other = file.parent.parent / INSTANCE_MASKS / file.name
    if not other.is_file():
        return [patch]
    instances, _ = _read_values(other, as_colours=False)
    if instances.shape != patch.shape:
        raise SonarError(f"its mask in {INSTANCE_MASKS} has another size")
    return [patch & (instances == value) for value in np.unique(instances[patch])]


def _boxes(patch: NDArray[np.bool_]) -> list[Box]:
    rows = cv2.connectedComponentsWithStats(patch.view(np.uint8))[2][1:]
    if len(rows) > MAX_PATCHES:
        raise SonarError(f"a class falls into {len(rows)} patches, so it is no mask of objects")
    return [Box(*row[:4]) for row in rows.tolist()]
