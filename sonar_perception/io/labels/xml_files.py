"""Pascal VOC, with a file for each picture, and CVAT's XML, with one file for all."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.csv_files import check_text_size, number
from sonar_perception.io.labels import shapes
from sonar_perception.io.labels.annotations import IGNORED, Annotations, Size
from sonar_perception.io.labels.matching import Name, name_key
from sonar_perception.records import Box, LabelledBox


def read_xml(path: Path) -> Annotations:
    root = _parse(path)
    if root.tag == "annotations":
        return _cvat(path, root)
    if root.tag != "annotation":
        raise SonarError(f"it holds <{root.tag}>, not VOC's <annotation> or CVAT's <annotations>")
    key = name_key(path.stem)
    size = shapes.declared_size(*(_text(root, f"size/{side}") for side in ("height", "width")))
    boxes = [_voc_box(item) for item in root.iter("object")]
    return Annotations(str(path), {key: boxes}, {key: size} if size else {})


def _parse(path: Path) -> Element:
    check_text_size(path)
    content = path.read_bytes()
    if b"<!ENTITY" in content:
        raise SonarError("it defines XML entities, which a label file may not")
    # The last two come from an encoding that the parser does not know.
    with blamed_on("it is not well-formed XML", ElementTree.ParseError, LookupError, ValueError):
        root = ElementTree.fromstring(content.lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _voc_box(item: Element) -> LabelledBox:
    """Plain VOC gives corners. The Marine Debris files give x, y, w, h."""
    box = shapes.box_from({side.tag: side.text or "" for side in item.findall("bndbox/*")})
    flags = {child.tag: child.text for child in item}
    # CVAT's VOC export keeps its own attributes in a list.
    flags |= {_text(a, "name"): _text(a, "value") for a in item.findall("attributes/attribute")}
    box = shapes.rotated(box, number(flags.get("rotation") or 0, "rotation"))
    return LabelledBox(box, IGNORED if shapes.is_ignored(flags) else _text(item, "name"))


def _cvat(path: Path, root: Element) -> Annotations:
    annotations = Annotations(str(path))
    left_out: Counter[str] = Counter()
    for key, size, labelled_shapes in (*_cvat_images(root), *_cvat_tracks(root)):
        listed = annotations.boxes.setdefault(key, [])
        if size:
            annotations.sizes[key] = size
        for shape, label in labelled_shapes:
            with blamed_on("/".join(key)):
                flags = {item.get("name", ""): item.text for item in shape.findall("attribute")}
                if box := _cvat_box(shape):
                    listed.append(LabelledBox(box, IGNORED if shapes.is_ignored(flags) else label))
                elif shape.tag != "tag":  # A tag describes the whole picture.
                    left_out[shape.tag] += 1
    shapes.report_left_out(str(path), left_out)
    return annotations


CvatFrame = tuple[Name, Size | None, list[tuple[Element, str]]]


def _cvat_images(root: Element) -> Iterator[CvatFrame]:
    for image in root.findall("image"):
        key = name_key(f"{image.get('subset', '.')}/{image.get('name', '')}")
        size = shapes.declared_size(image.get("height"), image.get("width"))
        yield key, size, [(shape, shape.get("label", "").strip()) for shape in image]


def _cvat_tracks(root: Element) -> Iterator[CvatFrame]:
    """A video's tracks list a shape for every frame, and `outside` ends them."""
    tracks = root.findall("track")
    if len({track.get("task_id") for track in tracks}) > 1:
        raise SonarError("it holds the tracks of several videos: export each task by itself")
    size = shapes.declared_size(
        *(_text(root, f"meta//original_size/{side}") for side in ("height", "width"))
    )
    for track in tracks:
        for shape in track.findall("*[@frame]"):
            if shape.get("outside") != "1":
                frame = int(number(shape.get("frame"), "frame"))
                yield (f"frame_{frame:06d}",), size, [(shape, track.get("label", "").strip())]


def _cvat_box(shape: Element) -> Box | None:
    def value(name: str) -> float:
        return number(shape.get(name, 0), name)

    if shape.tag == "mask":
        return _around_runs(shapes.box_from(shape.attrib), shape.get("rle", ""))
    if shape.tag == "box":
        return shapes.rotated(shapes.box_from(shape.attrib), value("rotation"))
    if shape.tag == "ellipse":
        box = shapes.centred(value("cx"), value("cy"), 2 * value("rx"), 2 * value("ry"))
        return shapes.rotated(shapes.checked_box(box), value("rotation"), ellipse=True)
    if shape.tag == "polygon":
        cells = shape.get("points", "").replace(";", ",").split(",")
        return shapes.enclosing([number(cell, "a polygon's point") for cell in cells])
    return None


def _around_runs(window: Box, runs: str) -> Box:
    """A mask is the lengths of empty and filled runs in turn, row by row through its window."""
    ends = list(accumulate(number(cell, "a mask's run") for cell in runs.split(",")))
    corners: list[float] = []
    for start, end in zip(ends[::2], ends[1::2], strict=False):
        (top, left), (bottom, right) = divmod(start, window.width), divmod(end - 1, window.width)
        if bottom > top:
            left, right = 0, window.width - 1
        if end > start:
            corners += (window.x + left, window.y + top)
            corners += (window.x + right + 1, window.y + bottom + 1)
    return shapes.enclosing(corners)
