"""Blueprint Oculus pings: as the sonar sends them, and in its drivers' own ROS messages.

The layouts are those of `Oculus.h` in Blueprint's SDK. Bearings are in hundredths of a degree and
rise to starboard, so beam 0 is the port one. docs/sonars.md gives the evidence.
"""

import math
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.messages import wire
from sonar_perception.messages.images import image_pixels
from sonar_perception.messages.wire import Message
from sonar_perception.sonar.frame import Beams, RawFrame, check_size

MAGIC = b"SO"
HEADER = struct.Struct("<2s4xHHI2x")  # The magic, the message's kind and version, and its size.
FULL_RESULT, SIMPLE_RESULT = 0x22, 0x23  # The kinds that hold a ping.
GAIN_BYTES = 4  # The gain that was applied to a row, which precedes it on request.

# Each ends where the table of bearings begins.
SIMPLE_1 = struct.Struct("<97xBdHHII4x")  # Sample size, resolution, ranges, beams, image.
SIMPLE_2 = struct.Struct("<153xdBdHH16xII4x")  # The same, after the sonar's clock.
FULL = struct.Struct("<25xd40xH480xI17xII4x")  # Range, beams, ranges, image.


class PingHead(NamedTuple):
    bearings_at: int
    seconds: float | None  # Since the sonar was powered. Version 1's clock wraps within seconds.
    sample_bytes: int
    range_resolution: float
    ranges: int
    beams: int
    image_at: int
    image_bytes: int


def read_head(content: bytes) -> PingHead:
    """The fields of a ping that precede its bearings."""
    try:
        magic, kind, version, _ = HEADER.unpack_from(content)
        if magic != MAGIC or kind not in (FULL_RESULT, SIMPLE_RESULT):
            raise SonarError("the bytes are no Oculus ping")
        if kind == FULL_RESULT:
            far, beams, ranges, image_at, image_bytes = FULL.unpack_from(content)
            check_size(ranges, beams)
            size = image_bytes // (ranges * beams)
            return PingHead(
                FULL.size, None, size, far / ranges, ranges, beams, image_at, image_bytes
            )
        if version == 2:
            seconds, size, *fields = SIMPLE_2.unpack_from(content)
            return PingHead(SIMPLE_2.size, seconds, size + 1, *fields)
        size, *fields = SIMPLE_1.unpack_from(content)
        return PingHead(SIMPLE_1.size, None, size + 1, *fields)
    except struct.error as error:
        raise SonarError("the ping is cut off") from error


def ping_frame(content: bytes) -> RawFrame:
    """The frame in a ping as the sonar sent it. The caller knows its stamp."""
    head = read_head(content)
    check_size(head.ranges, head.beams)
    if head.image_at < head.bearings_at + 2 * head.beams:
        raise SonarError("the ping's image overlaps its bearings")
    if head.image_at + head.image_bytes > len(content):
        raise SonarError("the ping is cut off")
    image = np.frombuffer(content, np.uint8, head.image_bytes, head.image_at)
    bearings = np.frombuffer(content, "<i2", head.beams, head.bearings_at)
    pixels = _samples(image, head.ranges, head.beams, head.sample_bytes)
    return _frame(pixels, bearings, head.range_resolution)


def ensta_frame(message: Message) -> RawFrame:
    """`oculus_interfaces/Ping`. Its driver sends the whole ping, which ends with the image."""
    check_size(message.n_ranges, message.n_beams)
    image = message.ping_data[-message.n_ranges * message.step :]
    pixels = _samples(image, message.n_ranges, message.n_beams, message.sample_size)
    return _frame(pixels, message.bearings, message.range_resolution)


def sonar_oculus_frame(message: Message) -> RawFrame:
    """`sonar_oculus/OculusPing`, which holds the polar picture as an image message."""
    picture = getattr(message, "ping", None)  # A ROS 1 bag brings its own layout.
    if getattr(picture, "__msgtype__", None) not in (wire.IMAGE, wire.COMPRESSED):
        raise SonarError("the OculusPing has no image in its field ping")
    pixels = image_pixels(picture)
    grey = pixels if pixels.ndim == 2 else pixels[..., 0]
    return _frame(grey, message.bearings, message.range_resolution)


def _samples(image: NDArray[np.uint8], ranges: int, beams: int, size: int) -> NDArray[Any]:
    """Rows keep their gain, as in the maker's viewer: it is what evens out near and far."""
    if not 1 <= size <= 4:
        raise SonarError(f"the ping has samples of {size} bytes, not 1 to 4")
    row = beams * size
    if len(image) not in (ranges * row, ranges * (row + GAIN_BYTES)):
        raise SonarError(
            f"{ranges} ranges by {beams} beams need {ranges * row} bytes, not {len(image)}"
        )
    rows = image.reshape(ranges, -1)[:, -row:]
    if size == 3:  # As the top three bytes of four.
        rows = np.pad(rows.reshape(ranges, beams, 3), ((0, 0), (0, 0), (1, 0))).reshape(ranges, -1)
    return np.ascontiguousarray(rows).view(f"<u{4 if size == 3 else size}")


def _frame(pixels: NDArray[Any], bearings: NDArray[np.int16], resolution: float) -> RawFrame:
    ranges, beams = pixels.shape
    if len(bearings) != beams:
        raise SonarError(f"the ping has {beams} beams and {len(bearings)} bearings")
    if not 0 < resolution * ranges < math.inf:
        raise SonarError(f"the ping has a range resolution of {resolution} m")
    centres = (np.arange(ranges) + 0.5) * resolution
    return RawFrame(pixels, beams=Beams(centres, np.radians(bearings / -100)))
