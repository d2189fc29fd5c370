"""The files in a folder, in the order that a person would put them, and what they are."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

BAG_METADATA = "metadata.yaml"
IMAGE_SUFFIXES = {
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".dib", ".tif", ".tiff", ".webp"),
    *(".pgm", ".ppm", ".pbm", ".pnm"),
}
# Labels, notes and file managers' leavings, which nobody takes for frames.
SIDECAR_SUFFIXES = {
    *(".txt", ".xml", ".json", ".csv", ".tsv", ".yaml", ".yml", ".md", ".html", ".pdf"),
    *(".names", ".data", ".labels", ".cache", ".ini"),
}
SIDECAR_NAMES = {"license", "licence", "readme", "thumbs.db"}
# The folder names of a data set's parts, and the part that each stands for.
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
PICTURE_FOLDERS = {"images", "jpegimages"}
INSTANCE_MASKS = "SegmentationObject"
MASK_FOLDERS = {"masks", "mask", "segmentationclass", INSTANCE_MASKS.casefold()}
PAGE_NAME = re.compile(r".+\[[0-9]+\]")  # `stack.tif[3]`, a page of a TIFF file.


def natural_key(name: object) -> list[str | int]:
    """Sorts `frame2` before `frame10`."""
    parts = re.split(r"([0-9]+)", str(name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def printable(path: Path | str) -> str:
    """A name that JSON and CSV can hold: bytes that are not UTF-8 appear as `\\xe9`."""
    return os.fsencode(path).decode(errors="backslashreplace")


def visible_entries(folder: Path) -> list[Path]:
    """A folder's entries in natural order, without the hidden ones that file managers leave."""
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    return sorted(entries, key=lambda entry: (natural_key(entry.name), entry.name))


def visible_files(folder: Path) -> list[Path]:
    """The files in a folder and below it. A link to a folder is listed, and not followed."""
    files = []
    for entry in visible_entries(folder):
        files += visible_files(entry) if entry.is_dir() and not entry.is_symlink() else [entry]
    return files


def matching_files(pattern: Path) -> list[Path]:
    """The files that a pattern such as `dive/*.png` stands for, in natural order."""
    names = sorted(glob.glob(str(pattern)), key=natural_key)  # noqa: PTH207
    return [file for file in map(Path, names) if file.is_file()]


def is_image(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES


def is_mask(file: Path) -> bool:
    """By the names that labelling tools give to masks and their folders."""
    return file.name.endswith("_mask.png") or bool(MASK_FOLDERS & _near_folders(file))


def _near_folders(file: Path) -> set[str]:
    """Two levels, since a part's folder may lie between: `masks/train/1.png`."""
    return {part.casefold() for part in file.parts[-3:-1]}


def image_files(folder: Path) -> list[Path]:
    """The pictures in a folder and below it, without the masks that label them."""
    pictures = [file for file in visible_files(folder) if is_image(file)]
    masks = {file for file in pictures if is_mask(file)}
    # A class may be named `mask` too, but then it has no `images` folder beside it.
    has_picture_folder = masks and any(PICTURE_FOLDERS & _near_folders(file) for file in pictures)
    stems = {file.stem for file in pictures if file not in masks}
    masks = {
        file
        for file in masks
        if file.stem.removesuffix("_mask") in stems
        and (has_picture_folder or file.stem.endswith("_mask"))
    }
    return [file for file in pictures if file not in masks]


def describe_unread(files: Iterable[Path]) -> str:
    """A line about those of the files that are neither pictures nor labels, or an empty one."""
    unread = [
        file
        for file in files
        if file.suffix.lower() not in IMAGE_SUFFIXES
        and file.suffix.lower() not in SIDECAR_SUFFIXES
        and file.name.lower() not in SIDECAR_NAMES
    ]
    if not unread:
        return ""
    kinds = Counter(
        "linked folder" if file.is_dir() else file.suffix.lower() or "without a suffix"
        for file in unread
    )
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    return printable(
        f"skipped what is no PNG, JPEG, BMP, TIFF, PNM or WebP file ({listed}), "
        f"such as {unread[0].name}"
    )
