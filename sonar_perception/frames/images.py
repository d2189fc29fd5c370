"""Encoded pictures, from files and from messages."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.frames.frame import check_size
from sonar_perception.records import Grey

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp"}
FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")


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


def decode_picture(content: bytes) -> NDArray[Any]:
    """Grey or BGR pixels at their full depth. The bytes say what the format is."""
    from PIL import Image  # Here, so that a node on raw frames does not carry it.

    try:
        # Pillow reads the header alone, which OpenCV cannot, so a huge claim takes no memory.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            width, height = Image.open(io.BytesIO(content), formats=FORMATS).size
    except Image.DecompressionBombError as error:
        raise SonarError("the picture is past the limit on a frame's size") from error
    except (OSError, ValueError) as error:
        raise SonarError(f"the bytes are no {', '.join(FORMATS)} picture") from error
    check_size(height, width)
    with blamed_on("the picture is damaged"):
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise SonarError("the picture is damaged or cut off")
    return pixels if pixels.ndim == 2 else pixels[..., :3]


def encode_png(image: Grey) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()
