"""Encoded pictures, from files and from messages."""

import io
import itertools
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.records import Grey
from sonar_perception.sonar.frame import check_size

if TYPE_CHECKING:
    from PIL.Image import Image

FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")
# Unlike IMREAD_UNCHANGED, these turn a picture as its EXIF tag says, as labelling tools show it.
AS_SHOWN = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
SUBFILE_TYPE, THUMBNAILS = 254, (1, 3)  # A TIFF tag, and its values for a page's reduced copy.
# What Pillow raises on a damaged file. The last three come from a TIFF's later pages.
PILLOW_ERRORS = (OSError, ValueError, SyntaxError, TypeError, KeyError, struct.error)


@contextmanager
def opened_picture(file: Path | io.BytesIO) -> Iterator["Image"]:
    """Pillow reads the header alone, which OpenCV cannot, so a huge claim takes no memory."""
    from PIL import Image  # Here, so that a node on raw frames does not carry it.

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            picture = Image.open(file, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise SonarError("the picture is past the limit on a frame's size") from error
    except (OSError, ValueError) as error:
        raise SonarError(f"the bytes are no {', '.join(FORMATS)} picture") from error
    with picture:
        check_size(picture.height, picture.width)
        yield picture


@contextmanager
def reading_pixels() -> Iterator[None]:
    """For the calls to Pillow that go past a picture's header."""
    with blamed_on("the picture is damaged", *PILLOW_ERRORS), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def decode_picture(content: bytes) -> NDArray[Any]:
    """Grey or BGR pixels at their full depth. The bytes say what the format is."""
    with opened_picture(io.BytesIO(content)) as picture:
        # A camera's JPEG may hold a preview too, and Pillow then calls it MPO.
        if picture.format != "MPO" and getattr(picture, "is_animated", False):
            raise SonarError(
                "it holds several pictures: save them as a video, a .tif file or a file each"
            )
        if picture.format == "WEBP":  # OpenCV 4 overlooks this format's EXIF tag.
            from PIL.ImageOps import exif_transpose

            with reading_pixels():
                return cv2.cvtColor(
                    np.asarray(exif_transpose(picture).convert("RGB")), cv2.COLOR_RGB2BGR
                )
    with blamed_on("the picture is damaged", cv2.error):
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), AS_SHOWN)
    return _without_alpha(pixels)


def tiff_pages(file: Path) -> list[int]:
    """The numbers of a TIFF's pages, thumbnails aside, or none if it has just the one.

    In a file that is cut off, the last one is the first that cannot be read.
    """
    numbers: list[int] = []
    with opened_picture(file) as picture:
        if picture.format != "TIFF" or not getattr(picture, "is_animated", False):
            return []
        for number in itertools.count():
            try:
                with reading_pixels():
                    if not _turn_to(picture, number):
                        break
                    is_thumbnail = picture.getexif().get(SUBFILE_TYPE) in THUMBNAILS
            except SonarError:
                return [*numbers, number]
            check_size(picture.height, picture.width)
            if not is_thumbnail:
                numbers.append(number)
    return numbers


def _turn_to(picture: "Image", page: int) -> bool:
    try:
        picture.seek(page)
    except EOFError:
        return False
    return True


def decode_page(file: Path, number: int) -> NDArray[Any]:
    """As `decode_picture`, for one of `tiff_pages`. Only that page is read from the disk."""
    content = np.memmap(file, np.uint8, "r")
    with blamed_on("the picture is damaged", cv2.error):
        _, pages = cv2.imdecodemulti(content, AS_SHOWN, range=(number, number + 1))
    return _without_alpha(pages[0] if pages else None)


def _without_alpha(pixels: NDArray[Any] | None) -> NDArray[Any]:
    if pixels is None:
        raise SonarError("the picture is damaged or cut off")
    return pixels if pixels.ndim == 2 else pixels[..., :3]


def encode_png(image: Grey) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()
