"""Writing labelled pictures as COCO or YOLO, for other tools and for our own readers."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import msgspec
import yaml

from sonar_perception.errors import SonarError
from sonar_perception.io.files import staged_folder
from sonar_perception.io.labels.classes import IGNORED, UNLABELLED
from sonar_perception.io.labels.matching import name_key
from sonar_perception.io.listing import IMAGE_SUFFIXES
from sonar_perception.io.outputs import SIGNATURE
from sonar_perception.records import Box, Grey, LabelledBox
from sonar_perception.sonar.frame import Frame
from sonar_perception.sonar.pictures import encode_png

# The readers know by the signature that the boxes lie on the fan, and not on a polar picture.
DESCRIPTION = f"Sonar frames, {SIGNATURE}"

Picture = tuple[str, Grey, Sequence[LabelledBox]]  # A name, a frame's image and its boxes.
Written = tuple[PurePosixPath, tuple[int, ...], list[LabelledBox]]


def picture_name(frame: Frame, number: int) -> str:
    """A name by which the frame's labels find it again in its source."""
    return frame.name or f"frame_{number:06d}"


def write_coco(folder: Path, pictures: Iterable[Picture]) -> int:
    """Write `images/` and `annotations.json` into a new folder, and count the pictures."""
    with _exporting(folder, pictures) as (draft, written):
        ids = {label: id_ for id_, label in enumerate(_classes(written), 1)}
        images = [
            {"id": id_, "file_name": str(name), "width": width, "height": height}
            for id_, (name, (height, width), _) in enumerate(written, 1)
        ]
        boxes = [(id_, *box) for id_, (_, _, listed) in enumerate(written, 1) for box in listed]
        instances = [
            {
                "id": id_,
                "image_id": image_id,
                "category_id": ids[label],
                "bbox": box,
                "area": box.width * box.height,
                "iscrowd": int(label == IGNORED),
            }
            for id_, (image_id, box, label) in enumerate(boxes, 1)
        ]
        coco = {
            "info": {"description": DESCRIPTION},
            "images": images,
            "categories": [{"id": id_, "name": label} for label, id_ in ids.items()],
            "annotations": instances,
        }
        (draft / "annotations.json").write_bytes(msgspec.json.encode(coco))
    return len(written)


def write_yolo(folder: Path, pictures: Iterable[Picture]) -> int:
    """Write `images/`, `labels/` and `data.yaml` into a new folder, and count the pictures."""
    with _exporting(folder, pictures) as (draft, written):
        classes = _classes(written)
        for name, (height, width), listed in written:
            lines = (
                f"{classes.index(label)} {(x + w / 2) / width:.8f} {(y + h / 2) / height:.8f} "
                f"{w / width:.8f} {h / height:.8f}\n"
                for (x, y, w, h), label in listed
            )
            _write(draft / "labels" / name.with_suffix(".txt"), "".join(lines).encode())
        # Ultralytics insists on both parts, and only the user knows which frames to hold out.
        fields = {"train": "images", "val": "images", "names": dict(enumerate(classes))}
        text = yaml.safe_dump(fields, allow_unicode=True, sort_keys=False)
        notes = f"# {DESCRIPTION}\n# Point val at another recording before you trust a score.\n"
        _write(draft / "data.yaml", (notes + text).encode())
    return len(written)


@contextmanager
def _exporting(folder: Path, pictures: Iterable[Picture]) -> Iterator[tuple[Path, list[Written]]]:
    """Write the pictures, one at a time. The folder appears once its labels are written too."""
    if folder.exists():
        raise SonarError(f"{folder} exists: choose another name")
    with staged_folder(folder) as draft:
        written: dict[tuple[str, ...], Written] = {}
        for name, image, boxes in pictures:
            file = _png_name(name)
            if (key := name_key(str(file))) in written:
                raise SonarError(f"two pictures would both be named {file}")
            _write(draft / "images" / file, encode_png(image))
            clipped = [(_clipped(box, image.shape), label) for box, label in boxes]
            listed = [LabelledBox(box, label or UNLABELLED) for box, label in clipped if box]
            written[key] = file, image.shape, listed
        if not written:
            raise SonarError("no frame is labelled, so nothing was exported")
        yield draft, list(written.values())


def _png_name(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    if path.is_absolute() or not path.parts or any(part.startswith(".") for part in path.parts):
        raise SonarError(f"{name!r} is no name for a picture inside an export")
    stem = path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name
    return path.with_name(f"{stem}.png")


def _clipped(box: Box, shape: tuple[int, ...]) -> Box | None:
    left, top = max(float(box.x), 0), max(float(box.y), 0)
    right, bottom = min(box.x + box.width, shape[1]), min(box.y + box.height, shape[0])
    clipped = Box(left, top, float(right - left), float(bottom - top))
    return clipped if min(clipped.width, clipped.height) > 0 else None


def _classes(written: Iterable[Written]) -> list[str]:
    return sorted({label for _, _, listed in written for _, label in listed})


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
