"""The sonar images of `marine_acoustic_msgs`, and of `acoustic_msgs` before it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.messages import wire
from sonar_perception.messages.images import bytes_of, strided_view
from sonar_perception.messages.wire import Message, new
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.frame import Beams, RawFrame, check_size

SONAR_DTYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")


def projected_frame(message: Message, settings: SensorSettings) -> RawFrame:
    # DAVE's ray plugin appends its directions again on every frame. APL's driver gives no count.
    directions = message.beam_directions[-message.image.beam_count :]
    x, y, z = np.array([(d.x, d.y, d.z) for d in directions]).reshape(-1, 3).T
    if np.abs(z).max(initial=0) >= np.abs(x).max(initial=0):
        axes, bearings = "marine", np.arctan2(y if settings.y_is_port else -y, z)
    elif np.signbit(z).all() and not z.any():  # See `projected_message`.
        axes, bearings = "frd", np.arctan2(-y, x)
    else:
        axes, bearings = "rep103", np.arctan2(y, x)
    ranges = message.ranges.astype(np.float64)
    beams = Beams(ranges, bearings, _vertical_fov(message.ping_info.tx_beamwidths))
    return RawFrame(_image_samples(message.image, beams, settings), beams=beams, axes=axes)


def raw_sonar_frame(message: Message, settings: SensorSettings) -> RawFrame:
    check_size(message.samples_per_beam, len(message.rx_angles))
    sound_speed = message.ping_info.sound_speed or settings.sound_speed
    if not sound_speed:
        raise SonarError("the sonar reports no sound speed: set sound_speed (about 1500 at sea)")
    if not message.sample_rate > 0:
        raise SonarError(f"the sonar reports a sample rate of {message.sample_rate}")
    samples = np.arange(message.samples_per_beam, dtype=np.float64) + message.sample0
    beams = Beams(
        samples * sound_speed / (2 * message.sample_rate),
        -message.rx_angles.astype(np.float64),  # The package counts them positive to starboard.
        _vertical_fov(message.ping_info.tx_beamwidths),
    )
    return RawFrame(_image_samples(message.image, beams, settings), beams=beams, axes="marine")


def sonar_image_frame(message: Message, settings: SensorSettings) -> RawFrame:
    """`acoustic_msgs/SonarImage`, whose frame is north-east-down: azimuths rise to starboard."""
    if message.data_size not in (1, 2, 4):
        raise SonarError(f"the sonar image has samples of {message.data_size} bytes, not 1, 2 or 4")
    beams = Beams(
        message.ranges.astype(np.float64),
        -message.azimuth_angles.astype(np.float64),
        _vertical_fov([message.elevation_beamwidth]),
    )
    code = f"u{message.data_size}"
    pixels = _samples(message.intensities, code, message.is_bigendian, beams, settings)
    return RawFrame(pixels, beams=beams, axes="frd")


def _vertical_fov(widths: Sequence[float]) -> float | None:
    return float(widths[0]) if len(widths) and 0 < widths[0] < math.pi else None


def _image_samples(image: Message, beams: Beams, settings: SensorSettings) -> NDArray[Any]:
    if image.dtype >= len(SONAR_DTYPES):
        raise SonarError(f"the sonar image has dtype {image.dtype}; 0 to 9 are defined")
    return _samples(image.data, SONAR_DTYPES[image.dtype], image.is_bigendian, beams, settings)


def _samples(
    data: NDArray[np.uint8], code: str, big_endian: bool, beams: Beams, settings: SensorSettings
) -> NDArray[Any]:
    shape = len(beams.ranges), len(beams.bearings)
    check_size(*shape)
    if len(data) != (size := math.prod(shape) * int(code[1])):
        raise SonarError(
            f"{shape[0]} ranges by {shape[1]} beams need {size} bytes, not {len(data)}"
        )
    rows, columns = shape[::-1] if settings.beam_major else shape
    view = strided_view(data, code, big_endian, (rows, columns, 1), size // rows)[..., 0]
    return view.T if settings.beam_major else view


def projected_message(
    pixels: NDArray[Any], beams: Beams, axes: str | None, header: Message
) -> Message:
    """A `ProjectedSonarImage` whose directions are in the given axes, by default REP 103's."""
    forward, left = np.cos(beams.bearings), np.sin(beams.bearings)
    zero = np.zeros_like(forward)
    # A level fan is the same set of vectors whether z points up or down. Down is written as -0.0,
    # which any other reader takes for 0, and from which we know the fan's port side again.
    components = {"marine": (zero, -left, forward), "frd": (forward, -left, -zero)}
    directions = np.column_stack(components.get(axes or "", (forward, left, zero))).tolist()
    widths = np.full(len(forward) if beams.vertical_fov else 0, beams.vertical_fov or 0, np.float32)
    dtype = SONAR_DTYPES.index(pixels.dtype.str[1:])
    package = "marine_acoustic_msgs/msg"
    return new(
        wire.PROJECTED,
        header,
        new(f"{package}/PingInfo", 0.0, 0.0, widths, widths[:0]),
        [new("geometry_msgs/msg/Vector3", *direction) for direction in directions],
        beams.ranges.astype(np.float32),
        new(f"{package}/SonarImageData", False, dtype, len(forward), bytes_of(pixels)),
    )
