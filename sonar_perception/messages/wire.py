"""ROS messages to and from bytes, with or without ROS. The node and the bag tools share this."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from sonar_perception.errors import SonarError
from sonar_perception.messages.definitions import MESSAGE_FIELDS, definition
from sonar_perception.stamps import SECOND

Message = Any  # rosbags makes its message classes at run time.

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
PROJECTED = "marine_acoustic_msgs/msg/ProjectedSonarImage"
RAW_SONAR = "marine_acoustic_msgs/msg/RawSonarImage"
SONAR_IMAGE = "acoustic_msgs/msg/SonarImage"
ENSTA_PING = "oculus_interfaces/msg/Ping"
OCULUS_PINGS = ("sonar_oculus/msg/OculusPing", "sonar_oculus/msg/OculusPingUncompressed")
DETECTIONS = "vision_msgs/msg/Detection2DArray"
DETECTIONS_3D = "vision_msgs/msg/Detection3DArray"
CLASSIFICATION = "vision_msgs/msg/Classification"
VISION_INFO = "vision_msgs/msg/VisionInfo"
CLOCK = "rosgraph_msgs/msg/Clock"
RANGE = "sensor_msgs/msg/Range"

DRIVER_TYPES = (SONAR_IMAGE, ENSTA_PING, *OCULUS_PINGS)  # Few machines have their packages.
FRAME_TYPES = (IMAGE, COMPRESSED, PROJECTED, RAW_SONAR, *DRIVER_TYPES)
FORMER_NAMES = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"} | {
    f"acoustic_msgs/msg/{name}": f"marine_acoustic_msgs/msg/{name}"
    for name in MESSAGE_FIELDS["marine_acoustic_msgs"]
}
# Copies of the sonar_oculus driver differ in their other fields, and in the type of `ping`.
OCULUS_FIELDS_READ = {"header", "bearings", "range_resolution"}
# What rosbags raises on bad bytes. Its older releases let the standard library's errors through.
MALFORMED = (SerdeError, struct.error, ValueError, IndexError, AssertionError)

STAMP_END = 12  # The bytes of a serialised message that hold its header's stamp.


def current_name(msgtype: str) -> str:
    """A type that older bags know by another name."""
    return FORMER_NAMES.get(msgtype, msgtype)


def carries_frames(msgtype: str) -> bool:
    return current_name(msgtype) in FRAME_TYPES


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
def _embedded_store(msgtype: str, embedded: str) -> Typestore | str:
    """The types that a ROS 1 bag defines, or why they cannot be used. Either is worked out once."""
    store = get_typestore(Stores.EMPTY)
    try:
        # rosbags turns a definition into Python code, so a bad name is a SyntaxError.
        store.register(get_types_from_msg(embedded, msgtype))
        store.get_msgdef(msgtype)
    except (TypesysError, SyntaxError, KeyError, RecursionError):
        return f"the bag's definition of {msgtype} is damaged"
    if field := next(_missing_fields(store), None):
        return f"the bag's {msgtype} has another layout than the supported one: it lacks {field}"
    return store


def _missing_fields(store: Typestore) -> Iterator[str]:
    """The fields that we may read, and that a bag's own definitions lack or give another type."""
    for name, (_, fields) in store.fielddefs.items():
        if name != "sonar_oculus/msg/OculusFire" and current_name(name) in typestore().fielddefs:
            theirs = {field: str(kind).replace("marine_", "") for field, kind in fields}
            for field, kind in typestore().fielddefs[current_name(name)][1]:
                is_read = name not in OCULUS_PINGS or field in OCULUS_FIELDS_READ
                if is_read and theirs.get(field) != str(kind).replace("marine_", ""):
                    yield f"{name.rpartition('/')[2]}.{field}"


def deserialise(data: bytes, msgtype: str, ros1_definition: str = "") -> Message:
    """Arrays in the result are views of `data`, not copies."""
    store = _embedded_store(msgtype, ros1_definition) if ros1_definition else typestore()
    if isinstance(store, str):
        raise SonarError(store)
    if not ros1_definition and current_name(msgtype) not in store.fielddefs:
        raise SonarError(f"the layout of {msgtype} is not known")
    try:
        if ros1_definition:
            return store.deserialize_ros1(data, msgtype)
        if msgtype == RANGE:
            with suppress(*MALFORMED):  # Since Iron it ends in a variance, which we leave out.
                return store.deserialize_cdr(data[:-4], msgtype)
        return store.deserialize_cdr(data, current_name(msgtype))
    except MALFORMED as error:  # Not `blamed_on`, which would double the cost of a frame.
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
