"""Encoded pictures, from files and from messages."""

import io
import warnings
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.records import Grey
from sonar_perception.sonar.frame import check_size

FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")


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
    with blamed_on("the picture is damaged", cv2.error):
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise SonarError("the picture is damaged or cut off")
    return pixels if pixels.ndim == 2 else pixels[..., :3]


def encode_png(image: Grey) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()
