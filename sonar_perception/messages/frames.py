"""Image and sonar messages as raw frames, and back."""

from sonar_perception.messages import acoustic, oculus, wire
from sonar_perception.messages.acoustic import SONAR_DTYPES
from sonar_perception.messages.images import image_message, image_pixels
from sonar_perception.messages.wire import Message
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.frame import RawFrame

__all__ = [
    "READER_SETTINGS",
    "SONAR_DTYPES",
    "frame_message",
    "image_message",
    "portable",
    "raw_frame",
]

READER_SETTINGS = ("beam_major", "sound_speed", "y_is_port")  # The decoder takes the others.
SETTINGS_USED = {
    wire.PROJECTED: ("beam_major", "y_is_port"),
    wire.RAW_SONAR: ("beam_major", "sound_speed"),
    wire.SONAR_IMAGE: ("beam_major",),
}


def raw_frame(message: Message, settings: SensorSettings) -> RawFrame:
    """The frame in a message of any of `wire.FRAME_TYPES`."""
    msgtype = wire.current_name(message.__msgtype__)
    unused = [name for name in READER_SETTINGS if name not in SETTINGS_USED.get(msgtype, ())]
    settings.refuse_unused(unused, f"the frames come as {msgtype}")
    if msgtype == wire.PROJECTED:
        raw = acoustic.projected_frame(message, settings)
    elif msgtype == wire.RAW_SONAR:
        raw = acoustic.raw_sonar_frame(message, settings)
    elif msgtype == wire.SONAR_IMAGE:
        raw = acoustic.sonar_image_frame(message, settings)
    elif msgtype == wire.ENSTA_PING:
        raw = oculus.ensta_frame(message)
    elif msgtype in wire.OCULUS_PINGS:
        raw = oculus.sonar_oculus_frame(message)
    else:
        raw = RawFrame(image_pixels(message))
    return raw._replace(stamp=wire.stamp_of(message), frame_id=message.header.frame_id)


def frame_message(raw: RawFrame) -> Message:
    """The message that a driver would have sent for this frame."""
    header = wire.new_header(raw.stamp, raw.frame_id)
    if raw.beams is None:
        return image_message(raw.pixels, header)
    return acoustic.projected_message(raw.pixels, raw.beams, raw.axes, header)


def portable(message: Message) -> Message:
    """A driver's own type as a `ProjectedSonarImage` of the same samples; any other as it is."""
    if message.__msgtype__ in wire.DRIVER_TYPES:
        return frame_message(raw_frame(message, SensorSettings()))
    return message
