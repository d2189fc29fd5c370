"""Picture files. A PNG says that it is ours, so that a second run may replace it."""

import io
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.io.files import write_whole
from sonar_perception.io.outputs import SIGNATURE, Inputs, check_output
from sonar_perception.records import Grey

FORMATS = {
    "": "PNG",
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".bmp": "BMP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".webp": "WEBP",
    ".ppm": "PPM",
}
HEADER_BYTES = 256


def is_own_picture(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(HEADER_BYTES)


def picture_output(given: Path | None, default: Path, inputs: Inputs, *, overwrite: bool) -> Path:
    """The checked path for a picture. Under its default name, it replaces our earlier one."""
    path = given or default
    if path.suffix.lower() not in FORMATS:
        raise SonarError(f"{path} cannot be written as a picture: end it in .png or .jpg")
    again = not given and path.is_file() and is_own_picture(path)
    check_output(path, inputs, overwrite=overwrite or again)
    return path


def save_picture(path: Path, bgr: Grey) -> None:
    content, text = io.BytesIO(), PngInfo()
    text.add_text("Software", SIGNATURE)
    picture = Image.fromarray(np.ascontiguousarray(bgr[..., ::-1]))
    with blamed_on(f"{path} cannot be written as a picture", OSError):
        picture.save(content, FORMATS[path.suffix.lower()], pnginfo=text, quality=95)
    write_whole(path, content.getvalue())
