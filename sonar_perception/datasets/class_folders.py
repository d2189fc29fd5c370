"""Which file of a data set's folder belongs to which class, and to which part."""

import unicodedata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from sonar_perception.datasets.manifest import inside
from sonar_perception.errors import SonarError
from sonar_perception.io.files import require_utf8_name
from sonar_perception.io.labels.classes import one_spelling
from sonar_perception.io.listing import (
    PARTS,
    PICTURE_FOLDERS,
    describe_unread,
    is_image,
    visible_entries,
    visible_files,
)
from sonar_perception.log import log


class ClassFile(NamedTuple):
    file: Path
    label: str
    part: str


def part_folders(folder: Path) -> list[Path]:
    """`train/`, `val/` and `test/`, where those are parts and not the names of classes."""
    children = _folders_in(folder)
    parts = [child for child in children if child.name.casefold() in PARTS]
    if len(parts) < len(children) and len(parts) < 2 and not any(map(_folders_in, parts)):
        return []  # A lone `train` full of pictures, beside other classes, is a class.
    if others := [child for child in children if child not in parts]:
        raise SonarError(
            f"{folder} holds {others[0].name} beside {parts[0].name}, so it is unclear which "
            "folders are classes: name one part, or move the other folders away"
        )
    return parts


def class_files(folder: Path) -> list[ClassFile]:
    """Every picture in a class folder. What else a user may have meant as one is reported."""
    if not folder.is_dir():
        raise SonarError(f"{folder} is no folder")
    files: list[ClassFile] = []
    for root in part_folders(folder) or [folder]:
        part = "" if root == folder else PARTS[root.name.casefold()]
        found = _labelled_files(folder, inside(folder, root))
        files += [ClassFile(file, label, part) for file, label in found]
    spellings = one_spelling(entry.label for entry in files)
    for label, spelling in spellings.items():
        if label != spelling:
            log.warning(f"{folder}: the class {label} counts as {spelling}")
    return [entry._replace(label=spellings[entry.label]) for entry in files]


def _folders_in(folder: Path) -> list[Path]:
    return [entry for entry in visible_entries(folder) if entry.is_dir()]


def _labelled_files(dataset: Path, root: Path) -> list[tuple[Path, str]]:
    children = _folders_in(root)
    if any(child.name.casefold() in PICTURE_FOLDERS for child in children):
        raise SonarError(
            f"{root} holds whole frames, not a folder for each class: name its labels with --boxes"
        )
    files = []
    for child in children:
        require_utf8_name(Path("/", child.name))
        label = unicodedata.normalize("NFC", unquote(child.name)).strip()
        held = visible_files(inside(dataset, child))
        pictures = [(inside(dataset, file), label) for file in held if is_image(file)]
        if unread := describe_unread(held):
            if not pictures:
                raise SonarError(f"{child} has no picture that can be read: {unread}")
            log.warning(f"{child}: {unread}")
        files += pictures
    if not files:
        raise SonarError(f"{root} has no class folders with images in them")
    if loose := sum(map(is_image, visible_entries(root))):
        log.warning(f"{root}: skipped the pictures that lie in no class folder ({loose})")
    return files
