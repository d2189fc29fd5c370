"""Label Studio's JSON and JSON-MIN exports, whose numbers are per cent of the picture's sides."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import msgspec

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.labels import shapes
from sonar_perception.io.labels.annotations import Annotations, Size
from sonar_perception.io.labels.matching import Name, name_key
from sonar_perception.io.listing import IMAGE_SUFFIXES
from sonar_perception.log import log
from sonar_perception.records import Box, LabelledBox

NO_VIDEOS = "it tracks boxes through a video, which is not read: label its frames as pictures"


class Result(msgspec.Struct):
    id: str | int | None = None
    value: dict[str, Any] = {}
    original_width: float | None = None
    original_height: float | None = None


class Annotation(msgspec.Struct):
    result: list[Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[Annotation] = []


class Region(msgspec.Struct, rename={"radius_x": "radiusX", "radius_y": "radiusY"}):
    original_width: float
    original_height: float
    x: float = 0
    y: float = 0
    width: float = 0
    height: float | None = None  # A key point has a width alone.
    radius_x: float | None = None
    radius_y: float = 0
    rotation: float = 0
    points: list[tuple[float, float]] = []
    rectanglelabels: list[str] = []
    polygonlabels: list[str] = []
    ellipselabels: list[str] = []
    labels: list[str] = []


def read_label_studio(path: Path, text: str) -> Annotations:
    annotations, repeated = Annotations(str(path)), 0
    left_out: Counter[str] = Counter()
    with blamed_on("as a Label Studio export", msgspec.DecodeError, RecursionError):
        tasks = msgspec.json.decode(text, type=list[dict[str, Any]])
    for place, task in enumerate(tasks, 1):
        with blamed_on(f"Label Studio task {place}", msgspec.ValidationError):
            for key, regions in _full_task(task) if "data" in task else [_minimal_task(task)]:
                repeated += key in annotations.boxes
                annotations.boxes[key] = []
                for region in (msgspec.convert(fields, Region, strict=False) for fields in regions):
                    if box := _box(region):
                        annotations.boxes[key].append(LabelledBox(box, _label(region)))
                        annotations.sizes[key] = _size(region)
                    else:
                        left_out["key points or brush strokes"] += 1
    shapes.report_left_out(str(path), left_out)
    if repeated:
        log.warning(f"{path}: some pictures were labelled more than once; the last one counts")
    return annotations


def _full_task(fields: dict[str, Any]) -> Iterator[tuple[Name, list[dict[str, Any]]]]:
    """Each submitted annotation, with the one that is marked as ground truth last."""
    task = msgspec.convert(fields, Task, strict=False)
    for annotation in sorted(task.annotations, key=lambda annotation: annotation.ground_truth):
        # With separate tags for the shape and its label, a region is two results of one id.
        regions: dict[object, dict[str, Any]] = {}
        for place, result in enumerate(annotation.result):
            if "sequence" in result.value:
                raise SonarError(NO_VIDEOS)
            if result.original_width is not None and "choices" not in result.value:
                region = regions.setdefault(result.id or place, msgspec.structs.asdict(result))
                region.update(result.value)
        if not annotation.was_cancelled:
            yield _picture(task.data), list(regions.values())


def _minimal_task(fields: dict[str, Any]) -> tuple[Name, list[dict[str, Any]]]:
    items = (item for value in fields.values() if isinstance(value, list) for item in value)
    regions = [item for item in items if isinstance(item, dict) and "original_width" in item]
    return _picture(fields), regions


def _picture(fields: dict[str, Any]) -> Name:
    """The labelling configuration names the field, which holds a path or an address."""
    for address in (unquote(value) for value in fields.values() if isinstance(value, str)):
        file = address.split("?d=")[-1].split("?")[0]
        if PurePosixPath(file).suffix.lower() in IMAGE_SUFFIXES:
            return name_key(file)
    raise SonarError("it names no picture")


def _size(region: Region) -> Size:
    if not (size := shapes.declared_size(region.original_height, region.original_width)):
        raise SonarError("a region gives no size of its picture")
    return size


def _box(region: Region) -> Box | None:
    down, across = (side / 100 for side in _size(region))
    x, y = region.x * across, region.y * down
    if region.points:
        return shapes.enclosing([side for x, y in region.points for side in (x * across, y * down)])
    if region.radius_x is not None:
        box = shapes.centred(x, y, 2 * region.radius_x * across, 2 * region.radius_y * down)
        return shapes.rotated(shapes.checked_box(box), region.rotation, ellipse=True)
    if region.height is not None:
        box = Box(x, y, region.width * across, region.height * down)
        return shapes.rotated(shapes.checked_box(box), region.rotation, about_corner=True)
    return None


def _label(region: Region) -> str:
    labels = region.rectanglelabels or region.polygonlabels or region.ellipselabels or region.labels
    if len(labels) > 1:
        raise SonarError(f"a region has several labels, and a box takes one: {', '.join(labels)}")
    return labels[0].strip() if labels else ""
