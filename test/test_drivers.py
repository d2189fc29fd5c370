"""Each driver's messages, filled as its source fills them."""

from dataclasses import replace

import numpy as np
import pytest

from sonar_perception import SensorSettings, SonarError, open_source
from sonar_perception.io.bags import writing_bag
from sonar_perception.messages import wire
from sonar_perception.messages.frames import frame_message, image_message, portable, raw_frame
from sonar_perception.settings.sensor import presets
from sonar_perception.sonar.frame import Beams, RawFrame

from recorders import (
    BEARINGS,
    SAMPLES,
    apl_image,
    argonaut_ping,
    as_ros1,
    ensta_ping,
    log_item,
    oculus_log,
    oculus_ping,
    ros1_header,
    sonar_image,
    write_mcap,
    write_ros1,
)

STAMP = 5_000_000_007
HEADER = wire.new_header(STAMP, "oculus")
WIDE = SAMPLES.astype("<u2") * 601
DEFAULTS = SensorSettings()


def received(message, settings=DEFAULTS):
    return raw_frame(wire.deserialise(wire.serialise(message), message.__msgtype__), settings)


@pytest.mark.parametrize(
    ("message", "samples", "axes"),
    [
        (ensta_ping(HEADER), SAMPLES, None),
        (ensta_ping(HEADER, WIDE, gains=False), WIDE, None),
        (ensta_ping(HEADER, WIDE, whole=False), WIDE, None),
        (argonaut_ping(HEADER), SAMPLES, None),
        (argonaut_ping(HEADER, np.dstack([SAMPLES] * 3)), SAMPLES, None),
        (argonaut_ping(HEADER, compressed=False), SAMPLES, None),
        (sonar_image(HEADER), SAMPLES, "frd"),
        (sonar_image(HEADER, WIDE.astype(">u2")), WIDE, "frd"),
        (sonar_image(HEADER, WIDE.astype("<u4")), WIDE, "frd"),
    ],
    ids=range(9),
)
def test_a_drivers_own_type_and_its_portable_form_give_one_frame(message, samples, axes):
    converted = portable(message)
    assert converted.__msgtype__ == wire.PROJECTED
    assert received(message).axes == axes
    assert received(converted).axes == (axes or "rep103")
    for raw in (received(message), received(converted)):
        assert (raw.stamp, raw.frame_id) == (STAMP, "oculus")
        np.testing.assert_array_equal(raw.pixels, samples)
        np.testing.assert_allclose(raw.beams.ranges, np.arange(0.25, 6, 0.5))
        np.testing.assert_allclose(np.degrees(raw.beams.bearings), BEARINGS / -100, rtol=1e-6)
        assert raw.beams.vertical_fov == (0.25 if axes else None)


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (replace(sonar_image(HEADER), data_size=3), "samples of 3 bytes, not 1, 2 or 4"),
        (replace(sonar_image(HEADER), data_size=2), "12 ranges by 8 beams need 192 bytes, not 96"),
        (replace(ensta_ping(HEADER), bearings=BEARINGS[1:]), "8 beams and 7 bearings"),
        (replace(ensta_ping(HEADER), sample_size=0), "samples of 0 bytes"),
        (replace(ensta_ping(HEADER), step=11), "need 96 bytes, not 132"),
        (replace(ensta_ping(HEADER), n_ranges=0), "the frame is empty"),
        (replace(argonaut_ping(HEADER), range_resolution=-1.0), "resolution of -1.0 m"),
        (replace(argonaut_ping(HEADER), ping=HEADER), "no image in its field ping"),
    ],
    ids=range(8),
)
def test_an_inconsistent_message_is_refused(message, reason):
    with pytest.raises(SonarError, match=reason):
        raw_frame(message, DEFAULTS)


def test_a_copy_of_sonar_oculus_with_other_fields_is_read():
    message = argonaut_ping(ros1_header(3), compressed=False)
    text, data = as_ros1(message)
    text = text.replace("uint16 part_number", "int16 status").replace("uint8 gamma", "int8 g")
    raw = raw_frame(wire.deserialise(data, wire.OCULUS_PINGS[0], text), DEFAULTS)
    np.testing.assert_array_equal(raw.pixels, SAMPLES)
    with pytest.raises(SonarError, match=r"it lacks OculusPing\.bearings"):
        wire.deserialise(data, wire.OCULUS_PINGS[0], text.replace("bearings", "angles"))


def test_older_bags_name_the_package_acoustic_msgs():
    text, data = as_ros1(apl_image(ros1_header(3)))
    name = "acoustic_msgs/msg/ProjectedSonarImage"
    message = wire.deserialise(data, name, text.replace("marine_", ""))
    assert wire.carries_frames(name)
    np.testing.assert_array_equal(raw_frame(message, DEFAULTS).pixels, SAMPLES)
    assert wire.serialise(portable(message)) == wire.serialise(
        apl_image(wire.new_header(3, "sonar"))
    )


@pytest.mark.parametrize(
    ("axes", "direction"),
    [("marine", (0, -0.6, 0.8)), ("rep103", (0.8, 0.6, 0)), ("frd", (0.8, -0.6, 0))],
)
def test_directions_are_written_in_the_frames_axes_and_read_back(axes, direction):
    beams = Beams(np.arange(12.0), np.linspace(np.arcsin(0.6), -0.2, 8))
    message = frame_message(RawFrame(SAMPLES, beams=beams, axes=axes))
    first = message.beam_directions[0]
    assert (first.x, first.y, first.z) == pytest.approx(direction)
    assert message.image.beam_count == 8
    assert (message.ping_info.frequency, message.ping_info.sound_speed) == (0, 0)  # Unknown.
    assert received(message).axes == axes
    np.testing.assert_allclose(received(message).beams.bearings, beams.bearings)


def gemini_image(sound_speed=1500.0, sample_rate=1000.0, samples=12, width=0.25, dtype=0):
    angles, image = np.radians(BEARINGS / 100).astype("f4"), apl_image(HEADER).image
    widths = np.full(8, width, "f4")
    ping = wire.new("marine_acoustic_msgs/msg/PingInfo", 1.2e6, sound_speed, widths, widths)
    fields = (sample_rate, samples, 2, angles[:0], angles[:0], angles, replace(image, dtype=dtype))
    return wire.new(wire.RAW_SONAR, HEADER, ping, *fields)


def test_a_raw_sonar_image_gives_its_ranges_by_time():
    raw = received(gemini_image())
    np.testing.assert_array_equal(raw.pixels, SAMPLES)
    np.testing.assert_allclose(raw.beams.ranges, 1.5 + 0.75 * np.arange(12))
    np.testing.assert_allclose(np.degrees(raw.beams.bearings), BEARINGS / -100, rtol=1e-6)
    assert (raw.axes, raw.beams.vertical_fov) == ("marine", 0.25)
    assert received(gemini_image(0.0), SensorSettings(sound_speed=1400)).beams.ranges[0] == 1.4
    for width in (0, 4):
        assert received(gemini_image(width=width)).beams.vertical_fov is None


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (gemini_image(sound_speed=0.0), "^the sonar reports no sound speed: set sound_speed"),
        (gemini_image(sample_rate=0.0), "^the sonar reports a sample rate of 0.0$"),
        (gemini_image(samples=1 << 31), "^a 8x2147483648 frame is past the limit"),
        (gemini_image(dtype=10), "^the sonar image has dtype 10; 0 to 9 are defined$"),
        (replace(apl_image(HEADER), beam_directions=[]), r"^the frame is empty \(0x12\)$"),
    ],
    ids=range(5),
)
def test_an_impossible_sonar_image_is_refused(message, reason):
    with pytest.raises(SonarError, match=reason):
        received(message)


def test_daves_growing_list_of_directions():
    beams = Beams(np.arange(12.0), np.linspace(-0.7, 0.6, 8))
    message = frame_message(RawFrame(SAMPLES, beams=beams, axes="rep103"))
    message.beam_directions *= 3
    raw = received(message, SensorSettings(sensor="dave").with_preset())
    np.testing.assert_array_equal(raw.pixels, SAMPLES)
    np.testing.assert_allclose(raw.beams.bearings, beams.bearings)


@pytest.mark.parametrize("make", [sonar_image, apl_image])
def test_beam_major_samples(make):
    message = make(HEADER, SAMPLES.T.reshape(12, 8))
    for sent in (message, portable(message)):
        raw = received(sent, SensorSettings(beam_major=True))
        np.testing.assert_array_equal(raw.pixels, SAMPLES)


@pytest.mark.parametrize(
    ("make", "setting"),
    [
        (ensta_ping, {"beam_major": True}),
        (sonar_image, {"y_is_port": True}),
        (apl_image, {"sound_speed": 1500}),
    ],
)
def test_settings_that_a_message_does_not_use_are_refused(make, setting):
    with pytest.raises(SonarError, match=f"{next(iter(setting))} has no effect: the frames come"):
        received(make(HEADER), SensorSettings(**setting))


# One ping of 64 beams over 80 degrees. Its target is in the first beams: 10 m away, at 30 to port.
TABLE = np.linspace(-3937.5, 3937.5, 64).round().astype("<i2")
PING = np.random.default_rng(0).integers(20, 60, size=(40, 64), dtype="u1")
PING[19:21, 7:9] = 255


def ensta_fan(header):
    """As its viewer draws it: beam 0 on the left, on white."""
    y, x = np.mgrid[400:0:-1, -257:257] + np.array([-0.5, 0.5])[:, None, None]
    rows, columns = np.hypot(x, y) / 10, (np.degrees(np.arctan2(x, y)) + 40) * 0.8
    inside = (rows < 40) & (columns >= 0) & (columns < 64)
    samples = PING[rows.astype(int).clip(0, 39), columns.astype(int).clip(0, 63)]
    return image_message(np.where(inside, samples.clip(0, 250), 255).astype("u1"), header)


def assert_target_is_to_port(frame):
    y, x = np.argwhere(frame.image > 150).mean(axis=0) + 0.5
    assert frame.geometry.forward_and_left(x, y) == pytest.approx((8.66, 5), abs=0.2)


OCULUS_DRIVERS = [
    ("oculus-apl", apl_image),
    ("oculus-apl", sonar_image),
    ("oculus-ensta-ping", ensta_ping),
    ("oculus-argonaut", argonaut_ping),
]


@pytest.mark.parametrize("recorder", ["ros1", "mcap of ros1", "ros2"])
@pytest.mark.parametrize(("preset", "make"), OCULUS_DRIVERS)
def test_every_oculus_driver_puts_beam_0_to_port(tmp_path, run, preset, make, recorder):
    settings = SensorSettings(sensor=preset)
    header = HEADER if recorder == "ros2" else ros1_header(STAMP, "oculus")
    records = [
        ("/camera/image_raw", 1, image_message(SAMPLES, header)),
        (settings.live_topic, 2, make(header, PING, bearings=TABLE)),
    ]
    if recorder == "ros1":
        write_ros1(tmp_path / "dive", records)
    else:
        write_mcap(tmp_path / "dive", records, ros1=recorder != "ros2")
    run("pack", "dive", "--sensor", preset, "-o", "packed")
    [frame], [again] = open_source("dive", settings), open_source("packed", settings)
    assert_target_is_to_port(frame)
    assert np.abs(frame.image.astype(int) - again.image).max() <= 8  # Its ranges are float32.
    assert (again.stamp, again.frame_id) == (STAMP, "oculus")
    assert again.geometry.axes == frame.geometry.axes


def test_enstas_fan_agrees(tmp_path):
    write_mcap(tmp_path / "dive", [("/sonar/image", 1, ensta_fan(HEADER))])
    [frame] = open_source("dive", SensorSettings(sensor="oculus-ensta", range_max=20))
    assert_target_is_to_port(frame)


@pytest.mark.parametrize("preset", [None, "oculus-apl"])
def test_an_oculus_log_agrees_whatever_the_preset(tmp_path, run, preset):
    (tmp_path / "a.oculus").write_bytes(oculus_log(log_item(oculus_ping(PING, bearings=TABLE))))
    run("pack", "a.oculus", "-o", "packed")
    for name in ("a.oculus", "packed"):
        [frame] = open_source(name, SensorSettings(sensor=preset))
        assert_target_is_to_port(frame)
        assert frame.geometry.axes == "rep103"


def test_without_a_preset_a_messages_directions_are_believed():
    raw = received(apl_image(HEADER))
    assert raw.axes == "marine"
    np.testing.assert_allclose(np.degrees(raw.beams.bearings), BEARINGS / 100)


@pytest.mark.parametrize(
    ("topics", "chosen"),
    [
        (["/oculus/sonar_image", "/rov/oculus/sonar_image"], "/oculus/sonar_image"),
        (["/rov/oculus/sonar_image", "/postprocess/sonar_image"], "/rov/oculus/sonar_image"),
        (["/sonar_image", "/drawn_sonar_image"], "/sonar_image"),
        (["/anything"], "/anything"),
    ],
)
def test_a_presets_topic_is_found_in_another_namespace(tmp_path, topics, chosen):
    with writing_bag(tmp_path / "bag", overwrite=False) as write:
        for topic in topics:
            write(topic, 1, apl_image(HEADER))
    assert open_source("bag", SensorSettings(sensor="oculus-apl")).source.topic == chosen


@pytest.mark.parametrize("name", presets())
def test_every_preset_names_its_topic_or_says_to_set_it(name):
    topic = SensorSettings(sensor=name).with_preset().image_topic
    assert topic or "Set image_topic" in presets()[name].read_text()
