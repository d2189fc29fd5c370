"""Reading any label file, or the folder of a labelling tool's export."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.csv_files import check_text_size, read_text
from sonar_perception.io.labels.annotations import Annotations
from sonar_perception.io.labels.class_lists import (
    MASK_NAME_FILES,
    NAME_FILES,
    ClassList,
    find_class_list,
    read_class_list,
)
from sonar_perception.io.labels.coco import read_coco
from sonar_perception.io.labels.label_studio import read_label_studio
from sonar_perception.io.labels.masks import mask_files, read_masks
from sonar_perception.io.labels.matching import Key, name_key
from sonar_perception.io.labels.shapes import MAX_SHARE
from sonar_perception.io.labels.tables import read_csv
from sonar_perception.io.labels.xml_files import read_xml
from sonar_perception.io.labels.yolo import is_yolo_file, read_yolo
from sonar_perception.io.listing import PARTS, visible_files
from sonar_perception.log import log

Reader = Callable[[Path], Annotations]


def read_annotations(path: Path) -> Annotations:
    """Read COCO, Pascal VOC, YOLO, CVAT, Label Studio, CSV or masks, from a file or a folder."""
    with blamed_on(str(path)):
        if not path.exists():
            raise SonarError("it does not exist")
        annotations = _read_folder(path) if path.is_dir() else _read_file(path)
        return _with_shares_recognised(replace(annotations, origin=str(path)).with_checked_labels())


def _read_file(path: Path) -> Annotations:
    suffix = path.suffix.lower()
    if suffix in (".zip", ".gz", ".tgz", ".tar"):
        raise SonarError("it is an archive: unpack it, and name the folder")
    if suffix in (".yaml", ".names", ".data"):  # The file by which YOLO's tools know a set.
        return _read_folder(path.parent)
    if suffix == ".png":
        return read_masks(path.parent, [path])
    if is_yolo_file(path) and not any(map(str.isalpha, read_text(path)[:20])):
        return _yolo_reader(path.parent)(path)
    return {".xml": read_xml, ".json": _read_json}.get(suffix, read_csv)(path)


def _read_json(path: Path) -> Annotations:
    text = read_text(path)
    return (read_label_studio if text.lstrip().startswith("[") else read_coco)(path, text)


def _read_folder(root: Path) -> Annotations:
    """Where a folder holds labels in several formats, the first of these is taken."""
    files = visible_files(root)
    texts = [file for file in files if is_yolo_file(file)]
    named = bool(texts and find_class_list(texts[0].parent, root, NAME_FILES))
    kinds: dict[str, tuple[list[Path], Reader]] = {
        "XML": ([file for file in files if file.suffix.lower() == ".xml"], read_xml),
        "YOLO": (texts if named else [], _yolo_reader(root)),
        "JSON": ([file for file in files if _is_label_json(file)], _read_json),
        "CSV": ([file for file in files if _is_label_table(file)], read_csv),
    }
    if present := [kind for kind, (found, _) in kinds.items() if found]:
        if len(present) > 1:
            others = " and ".join(present[1:])
            log.warning(f"{root}: reading its {present[0]} files, and not its {others} files")
        return _merged(root, *kinds[present[0]])
    if texts:
        return _merged(root, texts, _yolo_reader(root))
    if masks := mask_files(files):
        return read_masks(root, masks)
    raise SonarError("it holds no COCO, VOC, YOLO, CVAT, Label Studio, CSV or PNG mask files")


def _is_label_json(file: Path) -> bool:
    """Exports hold other JSON files too, such as Label Studio's `notes.json`."""
    if file.suffix.lower() != ".json":
        return False
    check_text_size(file)
    content = file.read_bytes()
    return b'"annotations"' in content or b'"annotation_id"' in content


def _is_label_table(file: Path) -> bool:
    return file.suffix.lower() in (".csv", ".tsv") and file.name.lower() not in MASK_NAME_FILES


def _yolo_reader(root: Path) -> Reader:
    @cache
    def classes_for(folder: Path) -> ClassList:
        if not (listed := find_class_list(folder, root, NAME_FILES)):
            raise SonarError("YOLO labels need their class names in classes.txt or data.yaml")
        return read_class_list(listed)

    return lambda file: read_yolo(file, classes_for(file.parent))


def _merged(root: Path, files: Sequence[Path], read: Reader) -> Annotations:
    """Each entry's name starts with its file's folder, which keeps `train` and `val` apart."""
    whole = Annotations(str(root))
    for file in files:
        name = file.relative_to(root)
        with blamed_on(str(name)):
            part = read(file)
            if whole.boxes and part.boxes and _kind(part) != _kind(whole):
                raise SonarError("it names frames or places boxes unlike the files before it")
            for key, listed in part.boxes.items():
                if (placed := _placed(key, name)) in whole.boxes:
                    raise SonarError("another file labels the same frame: name one of them")
                whole.boxes[placed] = listed
                whole.relative, whole.on_fan = part.relative, part.on_fan
                if key in part.sizes:
                    whole.sizes[placed] = part.sizes[key]
    return whole


def _kind(annotations: Annotations) -> tuple[type, bool]:
    return type(next(iter(annotations.boxes))), annotations.on_fan


def _placed(key: Key, file: Path) -> Key:
    if isinstance(key, int):
        return key
    # COCO tells a part in the file's name: `instances_train.json`.
    part = file.stem.casefold().rpartition("_")[2].rstrip("0123456789")
    is_part = part in PARTS and file.suffix.lower() in (".json", ".csv")
    return (*name_key(file.as_posix())[:-1], *[part] * is_part, *key)


def _with_shares_recognised(annotations: Annotations) -> Annotations:
    """No file of pixel boxes keeps them all within the first pixel."""
    boxes = [box for listed in annotations.boxes.values() for box, _ in listed]
    if annotations.relative or not boxes or max(map(max, boxes)) > MAX_SHARE:
        return annotations
    if any(max(x + width, y + height) > MAX_SHARE for x, y, width, height in boxes):
        raise SonarError(
            "its boxes run from 0 to 1, but some overhang the picture, so x and y may be their "
            "centres. In a CSV file, name such columns x_center and y_center"
        )
    log.warning(
        f"{annotations.origin}: its boxes run from 0 to 1, and count as shares of the frame"
    )
    return replace(annotations, relative=True)
