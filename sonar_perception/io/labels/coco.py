"""COCO's JSON."""

from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.csv_files import number
from sonar_perception.io.labels import shapes
from sonar_perception.io.labels.annotations import IGNORED, Annotations
from sonar_perception.io.labels.matching import name_key
from sonar_perception.io.outputs import SIGNATURE
from sonar_perception.records import Box, LabelledBox

Id = int | float | str


class Image(msgspec.Struct):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class Category(msgspec.Struct):
    id: Id
    name: str | int


class Instance(msgspec.Struct):
    image_id: Id
    category_id: Id
    bbox: list[float] | None = None
    segmentation: msgspec.Raw = msgspec.Raw(b"[]")  # Large, and needed only without a `bbox`.
    iscrowd: Any = 0
    ignore: Any = 0
    attributes: Any = None  # CVAT's.


class Coco(msgspec.Struct):
    images: list[Image]
    categories: list[Category]
    annotations: list[Instance]
    info: Any = None


def read_coco(path: Path, text: str) -> Annotations:
    with blamed_on("as a COCO file", msgspec.DecodeError, RecursionError):
        coco = msgspec.json.decode(text, type=Coco, strict=False)
    labels = {_id(category.id): str(category.name).strip() for category in coco.categories}
    keys = {_id(image.id): name_key(image.file_name) for image in coco.images}
    if len(keys) < len(coco.images) or len(labels) < len(coco.categories):
        raise SonarError("two images, or two categories, have the same id")
    annotations = Annotations(str(path), {key: [] for key in keys.values()})
    annotations.on_fan = SIGNATURE in str(coco.info)
    for image in coco.images:
        if size := shapes.declared_size(image.height, image.width):
            annotations.sizes[keys[_id(image.id)]] = size
    for place, instance in enumerate(coco.annotations, 1):
        with blamed_on(f"annotation {place}"):
            if (key := keys.get(_id(instance.image_id))) is None:
                raise SonarError(f"no image has the id {instance.image_id}")
            if (label := labels.get(_id(instance.category_id))) is None:
                raise SonarError(f"no category has the id {instance.category_id}")
            annotations.boxes[key].append(_labelled_box(instance, label))
    return annotations


def _id(value: Id) -> str:
    """Scripts write one id as 7, 7.0 and "7"."""
    return str(value).removesuffix(".0")


def _labelled_box(instance: Instance, label: str) -> LabelledBox:
    attributes = instance.attributes if isinstance(instance.attributes, dict) else {}
    flags = {"iscrowd": instance.iscrowd, "ignore": instance.ignore}
    ignored = shapes.is_ignored(flags) or shapes.is_ignored(attributes)
    if not instance.bbox:
        with blamed_on("it has neither a bbox nor a polygon", msgspec.DecodeError):
            polygons = msgspec.json.decode(instance.segmentation, type=list[list[float]])
            box = shapes.enclosing(list(chain(*polygons)))
    elif len(instance.bbox) == len(Box._fields):
        turn = number(attributes.get("rotation", 0), "rotation")
        box = shapes.rotated(shapes.checked_box(Box(*instance.bbox)), turn)
    else:
        raise SonarError(f"a bbox is x, y, width and height, not {instance.bbox}")
    return LabelledBox(box, IGNORED if ignored else label)
