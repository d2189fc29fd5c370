"""Files and messages as sonars and recorders write them. Offsets are spelled out, not imported."""

import struct
import zlib

import cv2
import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sonar_perception.messages import wire
from sonar_perception.messages.definitions import MESSAGE_FIELDS, definition
from sonar_perception.messages.frames import image_message

SECOND = 10**9
ROS1 = get_typestore(Stores.ROS1_NOETIC)

# 8 beams from 35 degrees to port to as many to starboard, and 12 ranges of 0.5 m.
BEARINGS = np.array([-3500, -2400, -1400, -500, 500, 1400, 2400, 3500], "<i2")
SAMPLES = np.arange(96, dtype="u1").reshape(12, 8)


def packed(size, fields):
    content = bytearray(size)
    for offset, (layout, *values) in fields.items():
        struct.pack_into("<" + layout, content, offset, *values)
    return bytes(content)


def oculus_rows(samples, gains=False, size=None):
    rows = samples.view("u1").reshape(*samples.shape, -1)[..., : size or samples.itemsize]
    return b"".join(b"\x07\x00\x00\x00" * gains + row.tobytes() for row in rows)


def oculus_ping(
    samples=SAMPLES, version=1, *, gains=False, size=None, seconds=12.5, changes=None, bearings=None
):
    """`version` is 1, 2 or "full"."""
    image, (ranges, beams) = oculus_rows(samples, gains, size), samples.shape
    table = (BEARINGS if bearings is None else bearings).tobytes()
    code, head = (size or samples.itemsize) - 1, {1: 122, 2: 202, "full": 588}[version]
    start = head + len(table) + 6 * (version != 2)
    place = ("III", start, len(image), start + len(image))
    kind = (0x22, 0) if version == "full" else (0x23, 2 * (version == 2))
    fields = {0: ("H", 0x4F53), 6: ("HHI", *kind, start + len(image) - 16)} | {
        1: {93: ("I", 77), 97: ("BdHH", code, 0.5, ranges, beams), 110: place},
        2: {153: ("d", seconds), 161: ("BdHH", code, 0.5, ranges, beams), 190: place},
        "full": {25: ("d", ranges * 0.5), 73: ("H", beams), 555: ("I", ranges), 576: place},
    }[version]
    return (packed(head, fields | (changes or {})) + table).ljust(start, b"\0") + image


def log_item(payload, seconds=1_700_000_000.25, kind=10, compressed=False):
    size = len(payload)
    if compressed:
        payload = struct.pack(">I", size) + zlib.compress(payload)
    fields = {0: ("IIH", 0xAABBCCDD, 40, kind), 16: ("dH", seconds, compressed)}
    return packed(40, fields | {28: ("II", size, len(payload))}) + payload


def oculus_log(*items, encryption=0, size=48):
    fields = {0: ("II16sHH", 0x11223344, size, b"Oculus", 1, encryption), 40: ("d", 1.7e9)}
    return packed(48, fields) + b"".join(items)


def ddf_samples(number, beams=96):
    return np.random.default_rng(number).integers(256, size=(512, beams), dtype="u1")


def ddf_bytes(version=3, frames=2, beams=96, file=None, frame=None):
    """A window of 512 samples at 37.5 kHz that starts after 4 delay periods, at 1500 m/s."""
    sizes = {3: (512, 256), 4: (1024, 1024)}[version]
    fields = {
        0: ("3sB", b"DDF", version),
        12: ("I", 1),
        16: ("I", beams),
        20: ("f", 37500),
        24: ("I", 512),
        32: ("I", 4),
        36: ("I", 3),
        44: ("I", 189),
        384: ("I", 1500),
    }
    content = packed(sizes[0], fields | (file or {}))
    for number in range(frames):
        fields = {20: ("7i", 2010, 7, 14, 21, 30, 5 + number, 25), 52: ("I", 4), 56: ("I", 3)}
        content += packed(sizes[1], fields | (frame or {})) + ddf_samples(number, beams).tobytes()
    return content


def bytes_of(content):
    return np.frombuffer(content, "u1")


def ensta_ping(header, samples=SAMPLES, *, gains=True, whole=True, bearings=BEARINGS):
    ranges, beams = samples.shape
    data = oculus_ping(samples, gains=gains) if whole else oculus_rows(samples, gains)
    step = beams * samples.itemsize + 4 * gains
    settings = (1, 2, 99.0, 50.0, 1.2e6, 1500.0, 0.5, 10.0, 1.0, 1, gains)
    shape = (ranges, beams, step, samples.itemsize)
    return wire.new(wire.ENSTA_PING, header, *settings, *shape, bearings, bytes_of(data))


def argonaut_ping(header, samples=SAMPLES, *, compressed=True, bearings=BEARINGS):
    fire = wire.new("sonar_oculus/msg/OculusFire", header, 1, 127, 9, 6.0, 50.0, 1500.0, 0.0)
    picture = image_message(samples, header)
    if compressed:
        picture = wire.new(wire.COMPRESSED, header, "png", cv2.imencode(".png", samples)[1].ravel())
    fields = (header, fire, 1, 1032, 2, bearings, 0.5, *samples.shape[:2], picture)
    return wire.new(wire.OCULUS_PINGS[not compressed], *fields)


def sonar_image(header, samples=SAMPLES, *, bearings=BEARINGS):
    azimuths = np.radians(bearings / 100).astype("f4")
    ranges = (np.arange(len(samples), dtype="f4") + 0.5) / 2
    data = (samples.dtype.byteorder == ">", samples.itemsize, bytes_of(samples.tobytes()))
    fields = (1.2e6, 1500.0, 0.01, 0.25, azimuths, azimuths[:0], ranges)
    return wire.new(wire.SONAR_IMAGE, header, *fields, *data)


def apl_image(header, samples=SAMPLES, *, bearings=BEARINGS):
    """As APL's driver fills it: directions (0, -sin, cos), and no beam count."""
    angles, none = np.radians(bearings / 100), np.zeros(0, "f4")
    return wire.new(
        wire.PROJECTED,
        header,
        wire.new("marine_acoustic_msgs/msg/PingInfo", 1.2e6, 0.0, none, none),
        [wire.new("geometry_msgs/msg/Vector3", 0.0, -np.sin(a), np.cos(a)) for a in angles],
        (np.arange(len(samples), dtype="f4") + 0.5) / 2,
        wire.new(
            "marine_acoustic_msgs/msg/SonarImageData",
            False,
            {1: 0, 2: 2, 4: 4}[samples.itemsize],
            0,
            bytes_of(samples.tobytes()),
        ),
    )


def ros1_header(stamp, frame_id="sonar"):
    time = ROS1.types["builtin_interfaces/msg/Time"](*divmod(stamp, SECOND))
    return ROS1.types["std_msgs/msg/Header"](7 << 8, time, frame_id)


def as_ros1(message):
    """The definition and the bytes of a message whose headers are ROS 1's."""
    msgtype = message.__msgtype__
    package = msgtype.split("/")[0]
    if msgtype not in ROS1.types:
        for name, layout in MESSAGE_FIELDS[package].items():
            ROS1.register(get_types_from_msg(definition(layout), f"{package}/msg/{name}"))
    return ROS1.generate_msgdef(msgtype)[0], bytes(ROS1.serialize_ros1(message, msgtype))


def write_ros1(path, records, compression=None, chunk=1 << 20):
    """`records` are (topic, time, message)."""
    writer, links = rosbag1.Writer(path), {}
    if compression:
        writer.set_compression(writer.CompressionFormat[compression.upper()])
    writer.chunk_threshold = chunk
    with writer:
        for topic, time, message in records:
            text, data = as_ros1(message)
            if topic not in links:
                kind = message.__msgtype__
                links[topic] = writer.add_connection(topic, kind, msgdef=text, md5sum="0" * 32)
            writer.write(links[topic], time, data)
    return path


def write_mcap(path, records, compression=None, chunk=1 << 20, *, ros1=False, **options):
    kind = CompressionType[(compression or "none").upper()]
    with path.open("wb") as file:
        writer, links = McapWriter(file, chunk, kind, **options), {}
        writer.start("ros1" if ros1 else "ros2")
        for topic, time, message in records:
            text, data = as_ros1(message) if ros1 else ("unused", wire.serialise(message))
            if topic not in links:
                name = message.__msgtype__.replace("/msg/", "/" if ros1 else "/msg/")
                schema = writer.register_schema(name, f"ros{2 - ros1}msg", text.encode())
                links[topic] = writer.register_channel(topic, "ros1" if ros1 else "cdr", schema)
            writer.add_message(links[topic], time, data, publish_time=5)
        writer.finish()
    return path
