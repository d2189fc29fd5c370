"""One scene, sent in every form that a driver uses, gives one picture."""

import cv2
import numpy as np
import pytest

from sonar_perception import SonarError
from sonar_perception.messages import wire
from sonar_perception.messages.frames import SONAR_DTYPES, frame_message, image_message, raw_frame
from sonar_perception.records import Box
from sonar_perception.settings import SensorSettings
from sonar_perception.settings.sensor import presets
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import Beams, RawFrame
from sonar_perception.sonar.palettes import colour_table
from sonar_perception.sonar.positions import locate

HEADER = wire.new_header(5, "sonar")
RANGES = 1 + (np.arange(300) + 0.5) * 0.01
BEARINGS = np.radians(30 - (np.arange(120) + 0.5) / 2)
TARGET = (2.5, np.radians(15))  # To the left.


def polar_scene(ranges=RANGES, bearings=BEARINGS):
    away = np.hypot(ranges[:, None] - TARGET[0], (bearings - TARGET[1]) * TARGET[0])
    return np.where(away < 0.1, 240, 40 + 30 * ranges[:, None]).astype(np.uint8)


POLAR = polar_scene()
FAN = Decoder().decode(RawFrame(POLAR, beams=Beams(RANGES, BEARINGS))).image


def decode(message, **settings):
    decoder = Decoder(SensorSettings(**settings), need_fan=True)
    received = wire.deserialise(wire.serialise(message), message.__msgtype__)
    return decoder.decode(raw_frame(received, decoder.settings))


def image(pixels, encoding, padding=0):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    big_endian = int(pixels.dtype.byteorder == ">")
    return wire.new(
        wire.IMAGE, HEADER, *pixels.shape[:2], encoding, big_endian, rows.shape[1], rows.ravel()
    )


def compressed(pixels, suffix):
    return wire.new(wire.COMPRESSED, HEADER, suffix, cv2.imencode(f".{suffix}", pixels)[1].ravel())


def assert_target_in_place(frame):
    box = Box(*cv2.boundingRect((frame.image > 200).astype(np.uint8)))
    position = locate(box, frame.geometry)
    expected = TARGET[0] * np.array([np.cos(TARGET[1]), np.sin(TARGET[1]), 0])
    np.testing.assert_allclose(position[:3], expected, atol=0.03)


WIDE, COLOUR = FAN.astype(np.uint16) * 257, np.dstack([FAN] * 3)
with np.errstate(divide="ignore"):
    DECIBELS = np.where(FAN, (FAN / 255 - 1) * 80, -np.inf).astype(np.float32)
FAN_FORMS = {
    "mono8": (image(FAN, "mono8"), {}),
    "padded": (image(FAN, "8UC1", padding=3), {}),
    "rgb8": (image(COLOUR, "rgb8"), {}),
    "bgra8": (image(np.dstack([COLOUR, np.full_like(FAN, 255)]), "bgra8"), {}),
    "mono16": (image(WIDE, "mono16", padding=2), {}),
    "big-endian": (image((FAN.astype(np.uint16) * 256 + 1).astype(">u2"), "16UC1"), {}),
    "rgb16": (image(np.dstack([WIDE] * 3), "rgb16"), {}),
    "12-bit": (image(FAN.astype(np.uint16) * 16, "mono16"), {"intensity": "12"}),
    "float": (image((FAN / 255).astype("f4"), "32FC1"), {}),
    "nan": (image(np.where(FAN, FAN / 255, np.nan), "64FC1"), {}),
    "db": (image(DECIBELS, "32FC1"), {"intensity": "db"}),
    "linear": (image(10 ** (DECIBELS / 20), "32FC1"), {"intensity": "linear"}),
    "white surround": (image(np.where(FAN, FAN, 255).astype(np.uint8), "mono8"), {}),
    "png": (compressed(FAN, "png"), {}),
    "png16": (compressed(WIDE, "png"), {}),
    "jpeg": (compressed(FAN, "jpeg"), {}),
    "rgb jet": (image(colour_table("jet")[FAN][..., ::-1], "rgb8"), {}),
} | {n: (image(colour_table(n)[FAN], "bgr8"), {}) for n in ("hot", "inferno", "viridis", "turbo")}


@pytest.mark.parametrize("form", FAN_FORMS)
def test_every_form_of_a_fan_gives_the_same_picture(form):
    message, settings = FAN_FORMS[form]
    frame = decode(message, **settings)
    assert np.abs(frame.image.astype(int) - FAN).mean() < 1
    assert (frame.stamp, frame.geometry) == (5, None)


@pytest.mark.parametrize("code", SONAR_DTYPES)
def test_sonar_messages_in_every_dtype(code):
    white = 1 if code[0] == "f" else np.iinfo(code).max
    frame = decode(
        frame_message(RawFrame((POLAR / 255 * white).astype(code), beams=Beams(RANGES, BEARINGS)))
    )
    assert np.abs(frame.image.astype(int) - FAN).max() <= 3
    assert_target_in_place(frame)


def test_uneven_and_reversed_beams_keep_the_target_in_place():
    ranges, bearings = np.geomspace(1, 4, 300), np.arcsin(np.linspace(-0.5, 0.5, 200))
    pixels = polar_scene(ranges, bearings)
    assert_target_in_place(decode(frame_message(RawFrame(pixels, beams=Beams(ranges, bearings)))))


def test_raw_sonar_image():
    projected, empty = (
        frame_message(RawFrame(POLAR, beams=Beams(RANGES, BEARINGS))),
        np.zeros(0, "f4"),
    )
    fields = (75_000.0, 300, 100, empty, empty, -BEARINGS.astype("f4"), projected.image)
    message = wire.new(wire.RAW_SONAR, HEADER, projected.ping_info, *fields)
    assert_target_in_place(decode(message, sound_speed=1500, axes="rep103"))
    with pytest.raises(SonarError, match="sound_speed"):
        decode(message)


def test_a_polar_image_takes_its_geometry_from_settings():
    geometry = {"fov": 60, "range_min": 1, "range_max": 4}
    assert_target_in_place(decode(image(POLAR, "mono8"), **geometry))
    assert_target_in_place(
        decode(image(POLAR[::-1, ::-1], "mono8"), **geometry, far_first=True, mirror=True)
    )


def test_a_change_of_range_is_followed():
    decoder = Decoder()
    for ranges in (RANGES, RANGES * 1.3, RANGES + 0.5):
        assert_target_in_place(
            decoder.decode(RawFrame(polar_scene(ranges), beams=Beams(ranges, BEARINGS)))
        )


@pytest.mark.parametrize("form", ["mono16", "float", "db", "linear"])
def test_one_bright_return_changes_nothing_else(form):
    message, settings = FAN_FORMS[form]
    pixels = raw_frame(message, SensorSettings()).pixels.copy()
    pixels[100, 200] = 65535
    changed = (
        decode(image_message(pixels, HEADER), **settings).image != decode(message, **settings).image
    )
    assert changed.sum() == 1


@pytest.mark.parametrize(
    ("message", "parameter"),
    [
        (image(POLAR, "mono8"), "range_max"),
        (FAN_FORMS["12-bit"][0], "intensity"),
        (FAN_FORMS["db"][0], "intensity"),
        (
            image(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype="u1"), "bgr8"),
            "colormap",
        ),
    ],
)
def test_ambiguous_input_names_the_parameter_that_settles_it(message, parameter):
    with pytest.raises(SonarError, match=parameter):
        decode(message)


def test_an_arc_thinner_than_a_pixel_still_decodes():
    beams = Beams(RANGES + 10**4, BEARINGS)
    assert Decoder().decode(RawFrame(POLAR, beams=beams)).geometry.range_min == pytest.approx(
        10_001
    )


def test_a_huge_claim_is_refused():
    with pytest.raises(SonarError, match="limit"):
        decode(wire.new(wire.IMAGE, HEADER, 10**6, 10**6, "mono8", 0, 10**6, np.zeros(4, "u1")))


def test_the_covariance_admits_the_unknown_elevation():
    frame = decode(frame_message(RawFrame(POLAR, beams=Beams(RANGES, BEARINGS, np.radians(14)))))
    position = locate(Box(200, 100, 4, 4), frame.geometry)
    spread = 2 * np.hypot(position.x, position.y) * np.sin(np.radians(7))
    assert position.covariance[2, 2] == pytest.approx(spread**2 / 12)


@pytest.mark.parametrize("name", presets())
def test_every_preset_loads_and_yields_to_given_settings(name):
    settings = SensorSettings(sensor=name.upper(), fov=50).with_preset()
    assert settings.fov == 50
    assert settings != SensorSettings(sensor=name.upper(), fov=50)


def test_cv_bridge_opens_what_we_publish():
    bridge = pytest.importorskip("cv_bridge", reason="cv_bridge is not installed").CvBridge()
    from rclpy.serialization import deserialize_message
    from sensor_msgs.msg import Image

    for pixels in (FAN, COLOUR, (FAN / 255).astype("f4")):
        message = deserialize_message(wire.serialise(image_message(pixels, HEADER)), Image)
        np.testing.assert_array_equal(bridge.imgmsg_to_cv2(message), pixels)
