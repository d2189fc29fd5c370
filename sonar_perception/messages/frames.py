"""Image and sonar messages as raw frames, and back."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.messages import wire
from sonar_perception.messages.wire import Message, new
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.frame import Beams, RawFrame, check_size
from sonar_perception.sonar.pictures import decode_picture

SONAR_DTYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")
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


def raw_frame(message: Message, settings: SensorSettings) -> RawFrame:
    msgtype, beams = message.__msgtype__, None
    if msgtype == wire.IMAGE:
        pixels = _image_pixels(message)
    elif msgtype == wire.COMPRESSED:
        pixels = decode_picture(message.data.tobytes())
    else:
        raw = wire.current_name(msgtype) == wire.RAW_SONAR
        beams = _raw_beams(message, settings) if raw else _projected_beams(message)
        pixels = _sonar_pixels(message.image, beams, bool(settings.beam_major))
    return RawFrame(pixels, wire.stamp_of(message), message.header.frame_id, beams)


def _view(data: NDArray[np.uint8], code: str, big_endian: bool, shape: Any, step: int) -> Any:  # noqa: ANN401
    dtype = np.dtype((">" if big_endian else "<") + code)
    strides = (step, shape[2] * dtype.itemsize, dtype.itemsize)
    view = np.ndarray(shape, dtype, data, strides=strides)
    return view if dtype.isnative else view.astype(code)


def _image_pixels(message: Message) -> NDArray[Any]:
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
    view = _view(message.data, code, message.is_bigendian, (height, width, channels), step)
    pixels: NDArray[Any] = view[..., order]
    return pixels


def _sonar_pixels(image: Message, beams: Beams, beam_major: bool) -> NDArray[Any]:
    if image.dtype >= len(SONAR_DTYPES):
        raise SonarError(f"the sonar image has dtype {image.dtype}; 0 to 9 are defined")
    code, shape = SONAR_DTYPES[image.dtype], (len(beams.ranges), len(beams.bearings))
    check_size(*shape)
    if len(image.data) != (size := math.prod(shape) * int(code[1])):
        raise SonarError(
            f"{shape[0]} ranges by {shape[1]} beams need {size} bytes, not {len(image.data)}"
        )
    rows, columns = shape[::-1] if beam_major else shape
    view = _view(image.data, code, image.is_bigendian, (rows, columns, 1), size // rows)[..., 0]
    pixels: NDArray[Any] = view.T if beam_major else view
    return pixels


def _vertical_fov(message: Message) -> float | None:
    widths = message.ping_info.tx_beamwidths
    return float(widths[0]) if len(widths) and 0 < widths[0] < math.pi else None


def _projected_beams(message: Message) -> Beams:
    x, y, z = np.array([(d.x, d.y, d.z) for d in message.beam_directions]).reshape(-1, 3).T
    # The specification has z forward and y to the right. DAVE has x forward and y to the left.
    bearings = np.arctan2(-y, z) if np.abs(z).sum() >= np.abs(x).sum() else np.arctan2(y, x)
    return Beams(message.ranges.astype(np.float64), bearings, _vertical_fov(message))


def _raw_beams(message: Message, settings: SensorSettings) -> Beams:
    check_size(message.samples_per_beam, len(message.rx_angles))
    sound_speed = message.ping_info.sound_speed or settings.sound_speed
    if not sound_speed:
        raise SonarError("the sonar reports no sound speed: set sound_speed (about 1500 at sea)")
    if not message.sample_rate > 0:
        raise SonarError(f"the sonar reports a sample rate of {message.sample_rate}")
    samples = np.arange(message.samples_per_beam, dtype=np.float64) + message.sample0
    # The package counts receive angles as positive to starboard.
    bearings = -message.rx_angles.astype(np.float64)
    return Beams(
        samples * sound_speed / (2 * message.sample_rate), bearings, _vertical_fov(message)
    )


def _bytes_of(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(pixels).reshape(-1).view(np.uint8)


def image_message(pixels: NDArray[Any], header: Message) -> Message:
    """A grey or BGR array as an `Image` that cv_bridge opens."""
    code, channels = pixels.dtype.str[1:], 1 if pixels.ndim == 2 else 3
    encoding = next(name for name, known in ENCODINGS.items() if known[:2] == (code, channels))
    encoding = encoding.upper() if encoding[0].isdigit() else encoding
    height, width = pixels.shape[:2]
    step = width * channels * pixels.itemsize
    return new(wire.IMAGE, header, height, width, encoding, 0, step, _bytes_of(pixels))


def frame_message(raw: RawFrame) -> Message:
    """The message that a driver would have sent for this frame."""
    header = wire.new_header(raw.stamp, raw.frame_id)
    if raw.beams is None:
        return image_message(raw.pixels, header)
    ranges, bearings, vertical_fov = raw.beams
    widths = np.full(len(bearings) if vertical_fov else 0, vertical_fov or 0, np.float32)
    dtype = SONAR_DTYPES.index(raw.pixels.dtype.str[1:])
    package = "marine_acoustic_msgs/msg"
    return new(
        wire.PROJECTED,
        header,
        new(f"{package}/PingInfo", 0.0, 0.0, widths, widths[:0]),
        [new("geometry_msgs/msg/Vector3", 0.0, -math.sin(b), math.cos(b)) for b in bearings],
        ranges.astype(np.float32),
        new(f"{package}/SonarImageData", False, dtype, len(bearings), _bytes_of(raw.pixels)),
    )
