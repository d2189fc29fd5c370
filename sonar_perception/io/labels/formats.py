"""COCO, Pascal VOC, YOLO and CSV."""

import json
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import yaml

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.csv_files import number, read_table, read_text
from sonar_perception.io.labels.annotations import Annotations, Key, name_key, stamp_key
from sonar_perception.records import Box, LabelledBox

BOX_COLUMNS = {
    "x": ("xmin", "left", "x1"),
    "y": ("ymin", "top", "y1"),
    "width": ("w",),
    "height": ("h",),
    "xmax": ("right", "x2"),
    "ymax": ("bottom", "y2"),
}
LABEL_COLUMN = {"label": ("class", "classname", "category")}
FRAME_COLUMNS = {
    "file": ("filename", "image", "imagename", "path"),
    "stamp": ("timestamp", "time"),
    "frame": ("framenumber",),
}
YOLO_NAME_FILES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")

Boxes = dict[Key, list[LabelledBox]]


def box_from(cells: Mapping[str, object]) -> Box:
    """A box from its corner and either its size or its far corner, under BOX_COLUMNS' names."""

    def cell(name: str) -> float:
        return number(cells.get(name, ""), name)

    x, y = cell("x"), cell("y")
    # Where both are given, as in TensorFlow's CSV, width and height are the image's.
    if "xmax" in cells:
        box = Box(x, y, cell("xmax") - x, cell("ymax") - y)
    else:
        box = Box(x, y, cell("width"), cell("height"))
    if box.width <= 0 or box.height <= 0:
        raise SonarError(f"the box {tuple(box)} needs a positive width and height")
    return box


def read_csv(path: Path) -> Boxes:
    boxes: Boxes = {}
    for line, row in read_table(path, FRAME_COLUMNS | BOX_COLUMNS | LABEL_COLUMN, required="x"):
        with blamed_on(f"line {line}"):
            if "file" in row or ("frame" in row and "stamp" not in row):
                key: Key = name_key(row.get("file") or row["frame"])
            elif "stamp" in row:
                key = stamp_key(row["stamp"])
            else:
                raise SonarError("it gives no file, stamp or frame")
            listed = boxes.setdefault(key, [])
            if row.keys() - FRAME_COLUMNS.keys():  # Otherwise the row marks an empty frame.
                listed.append(LabelledBox(box_from(row), row.get("label", "")))
    if len({type(key) for key in boxes}) > 1:
        raise SonarError("some rows give a file and others only a stamp")
    return boxes


def read_coco(path: Path) -> Boxes:
    coco = json.loads(read_text(path))
    try:
        labels = {str(entry["id"]): str(entry["name"]).strip() for entry in coco["categories"]}
        keys = {str(image["id"]): name_key(image["file_name"]) for image in coco["images"]}
        boxes: Boxes = {key: [] for key in keys.values()}
        for entry in coco["annotations"]:
            box = box_from(dict(zip(Box._fields, entry["bbox"], strict=True)))
            label = labels[str(entry["category_id"])]
            boxes[keys[str(entry["image_id"])]].append(LabelledBox(box, label))
    except KeyError as error:
        raise SonarError(f"as a COCO file, it lacks the key or id {error}") from error
    return boxes


def read_voc(path: Path) -> list[LabelledBox]:
    """Plain VOC gives corners. The Marine Debris files give x, y, w, h."""
    content = path.read_bytes()
    if b"<!ENTITY" in content:
        raise SonarError("it defines XML entities, which a label file may not")
    root = ElementTree.fromstring(content.lstrip())
    if root.tag.lower() != "annotation":
        raise SonarError(f"it holds <{root.tag}>, not a Pascal VOC <annotation>")
    for element in root.iter():
        element.tag = element.tag.lower()
    names = {other: name for name, others in BOX_COLUMNS.items() for other in (name, *others)}
    return [
        LabelledBox(
            box_from({names.get(side.tag, ""): side.text for side in item.findall("bndbox/*")}),
            item.findtext("name", "").strip(),
        )
        for item in root.iter("object")
    ]


def read_yolo(path: Path, labels: Mapping[int, str]) -> list[LabelledBox]:
    boxes = []
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if not (cells := text.split("#")[0].split()):
            continue
        with blamed_on(f"line {line}"):
            if len(cells) not in (5, 6):
                raise SonarError("expected a class number, the centre's x and y, width and height")
            index, x, y, width, height = (number(cell, "each value") for cell in cells[:5])
            if not all(0 <= value <= 1.001 for value in (x, y, width, height)):
                raise SonarError("YOLO boxes are shares of the frame, from 0 to 1")
            if index not in labels:
                raise SonarError(f"class {cells[0]} is not among the {len(labels)} named ones")
            box = Box(x - width / 2, y - height / 2, width, height)
            boxes.append(LabelledBox(box, labels[int(index)]))
    return boxes


def _yolo_labels(folder: Path) -> dict[int, str]:
    for place in (folder, *folder.absolute().parents[:2]):
        for file in (place / name for name in YOLO_NAME_FILES if (place / name).is_file()):
            text = read_text(file)
            names = yaml.load(text, yaml.BaseLoader)["names"] if file.suffix == ".yaml" else None
            names = names or text.strip().splitlines()
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return {int(index): name.strip() for index, name in pairs}
    raise SonarError(f"YOLO labels need their class names in {' or '.join(YOLO_NAME_FILES)}")


def read_annotations(path: Path) -> Annotations:
    """Read a COCO or CSV file, or a folder of VOC or YOLO files."""
    with blamed_on(str(path), Exception):
        if not path.exists():
            raise SonarError("it does not exist")
        if path.is_file() and path.suffix.lower() != ".xml":
            reader = read_coco if path.suffix.lower() == ".json" else read_csv
            return Annotations(str(path), reader(path))
        folder, files = (
            (path, sorted(path.rglob("[!.]*"))) if path.is_dir() else (path.parent, [path])
        )
        voc = [file for file in files if file.suffix.lower() == ".xml"]
        yolo = [f for f in files if f.suffix.lower() == ".txt" and f.name not in YOLO_NAME_FILES]
        if not voc and not yolo:
            raise SonarError("it holds no Pascal VOC (.xml) or YOLO (.txt) files")
        labels = {} if voc else _yolo_labels(path)
        boxes: Boxes = {}
        for file in voc or yolo:
            name = file.relative_to(folder)
            with blamed_on(str(name), Exception):
                key = name_key(str(name.with_suffix("")))
                boxes[key] = read_voc(file) if voc else read_yolo(file, labels)
        return Annotations(str(path), boxes, relative=not voc)
