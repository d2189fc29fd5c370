"""The files in a folder, in the order that a person would put them."""

import re
from pathlib import Path

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp"}


def natural_key(name: object) -> list[str | int]:
    """Sorts `frame2` before `frame10`."""
    parts = re.split(r"([0-9]+)", str(name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def visible_entries(folder: Path) -> list[Path]:
    """A folder's entries in natural order, without the hidden ones that file managers leave."""
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    return sorted(entries, key=lambda entry: (natural_key(entry.name), entry.name))


def image_files(folder: Path) -> list[Path]:
    """The pictures in a folder and below it. Links to folders are not followed."""
    files = []
    for entry in visible_entries(folder):
        if entry.is_dir():
            files += [] if entry.is_symlink() else image_files(entry)
        elif entry.suffix.lower() in IMAGE_SUFFIXES:
            files.append(entry)
    return files
