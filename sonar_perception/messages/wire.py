"""ROS messages to and from bytes, with or without ROS. The node and the bag tools share this."""

import struct
from functools import cache, lru_cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from sonar_perception.errors import SonarError
from sonar_perception.messages.definitions import MESSAGE_FIELDS, definition
from sonar_perception.stamps import SECOND

Message = Any  # rosbags makes its message classes at run time.

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
PROJECTED = "marine_acoustic_msgs/msg/ProjectedSonarImage"
RAW_SONAR = "marine_acoustic_msgs/msg/RawSonarImage"
DETECTIONS = "vision_msgs/msg/Detection2DArray"
DETECTIONS_3D = "vision_msgs/msg/Detection3DArray"
CLASSIFICATION = "vision_msgs/msg/Classification"
VISION_INFO = "vision_msgs/msg/VisionInfo"
CLOCK = "rosgraph_msgs/msg/Clock"

STAMP_END = 12  # The bytes of a serialised message that hold its header's stamp.


def current_name(msgtype: str) -> str:
    """Older bags name the sonar messages' package `acoustic_msgs`."""
    return f"marine_{msgtype}" if msgtype.startswith("acoustic_msgs/") else msgtype


def carries_frames(msgtype: str) -> bool:
    return current_name(msgtype) in (IMAGE, COMPRESSED, PROJECTED, RAW_SONAR)


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_HUMBLE)
    types = {}
    for package, layouts in MESSAGE_FIELDS.items():
        for name, layout in layouts.items():
            types.update(get_types_from_msg(definition(layout), f"{package}/msg/{name}"))
    store.register(types)
    return store


@lru_cache(maxsize=16)
def _embedded_store(msgtype: str, embedded: str) -> Typestore:
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(embedded, msgtype))
    return store


def deserialise(data: bytes, msgtype: str, ros1_definition: str = "") -> Message:
    """Arrays in the result are views of `data`, not copies."""
    try:
        if ros1_definition:
            return _embedded_store(msgtype, ros1_definition).deserialize_ros1(data, msgtype)
        return typestore().deserialize_cdr(data, current_name(msgtype))
    except Exception as error:  # Not `blamed_on`, which would double the cost of a frame.
        raise SonarError(f"the bytes are no whole {msgtype}") from error


def serialise(message: Message) -> bytes:
    return bytes(typestore().serialize_cdr(message, current_name(message.__msgtype__)))


def new(msgtype: str, *fields: Message) -> Message:
    return typestore().types[msgtype](*fields)


def new_header(stamp: int, frame_id: str) -> Message:
    time = new("builtin_interfaces/msg/Time", *divmod(stamp, SECOND))
    return new("std_msgs/msg/Header", time, frame_id)


def peek_stamp(data: bytes, *, ros1: bool = False) -> int:
    """The stamp of a serialised message that begins with a header, or 0 if it is too short."""
    if len(data) < STAMP_END:
        return 0
    # It follows ROS 1's sequence number, or the four bytes that give CDR's byte order.
    seconds, nanoseconds = struct.unpack_from("<iI" if ros1 or data[1] & 1 else ">iI", data, 4)
    return int(seconds * SECOND + nanoseconds)


def stamp_of(message: Message) -> int:
    time = message.header.stamp
    return int(time.sec * SECOND + time.nanosec)
