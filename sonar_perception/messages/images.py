"""`sensor_msgs` images as arrays, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.messages import wire
from sonar_perception.messages.wire import Message, new
from sonar_perception.sonar.frame import check_size
from sonar_perception.sonar.pictures import decode_picture

CV_DEPTHS = {
    "8U": "u1",
    "8S": "i1",
    "16U": "u2",
    "16S": "i2",
    "32S": "i4",
    "32F": "f4",
    "64F": "f8",
}

# Each encoding's number type, its channel count, and the index that gives grey or BGR.
GREY, BGR, RGB = 0, slice(3), slice(2, None, -1)
ENCODINGS: dict[str, tuple[str, int, int | slice]] = {
    f"{name}{bits}": (f"u{bits // 8}", count, order)
    for bits in (8, 16)
    for name, count, order in (
        *(("mono", 1, GREY), ("bgr", 3, BGR), ("bgra", 4, BGR)),
        *(("rgb", 3, RGB), ("rgba", 4, RGB)),
    )
} | {
    f"{depth.lower()}c{count}": (dtype, count, GREY if count == 1 else BGR)
    for depth, dtype in CV_DEPTHS.items()
    for count in (1, 3, 4)
}


def strided_view(
    data: NDArray[np.uint8], code: str, big_endian: bool, shape: tuple[int, int, int], step: int
) -> NDArray[Any]:
    """Rows, columns and channels in bytes whose rows start `step` apart."""
    dtype = np.dtype((">" if big_endian else "<") + code)
    strides = (step, shape[2] * dtype.itemsize, dtype.itemsize)
    view: NDArray[Any] = np.ndarray(shape, dtype, data, strides=strides)
    return view if dtype.isnative else view.astype(code)


def image_pixels(message: Message) -> NDArray[Any]:
    """The grey or BGR pixels of an `Image` or a `CompressedImage`."""
    if message.__msgtype__ == wire.COMPRESSED:
        return decode_picture(message.data.tobytes())
    height, width, step = message.height, message.width, message.step
    check_size(height, width)
    if (known := ENCODINGS.get(message.encoding.lower())) is None:
        raise SonarError(f"the encoding {message.encoding!r} is no grey, colour or float encoding")
    code, channels, order = known
    row = width * channels * int(code[1])
    if step < row or len(message.data) != height * step:
        raise SonarError(
            f"a {width}x{height} {message.encoding} image with step {step} needs a step of {row} "
            f"or more and {height * max(row, step)} bytes, but has {len(message.data)}"
        )
    view = strided_view(message.data, code, message.is_bigendian, (height, width, channels), step)
    return view[..., order]


def bytes_of(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(pixels).reshape(-1).view(np.uint8)


def image_message(pixels: NDArray[Any], header: Message) -> Message:
    """A grey or BGR array as an `Image` that cv_bridge opens."""
    code, channels = pixels.dtype.str[1:], 1 if pixels.ndim == 2 else 3
    encoding = next(name for name, known in ENCODINGS.items() if known[:2] == (code, channels))
    encoding = encoding.upper() if encoding[0].isdigit() else encoding
    height, width = pixels.shape[:2]
    step = width * channels * pixels.itemsize
    return new(wire.IMAGE, header, height, width, encoding, 0, step, bytes_of(pixels))
