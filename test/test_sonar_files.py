"""Oculus and DIDSON files."""

import numpy as np
import pytest

from sonar_perception import SensorSettings, SonarError, open_source

from helpers import aris_bytes
from recorders import (
    SAMPLES,
    SECOND,
    ddf_bytes,
    ddf_samples,
    log_item,
    oculus_log,
    oculus_ping,
    packed,
)

TO_PORT = [35, 24, 14, 5, -5, -14, -24, -35]


@pytest.fixture
def opened(tmp_path):
    def source(content, name="recording", **settings):
        (tmp_path / name).write_bytes(content)
        return open_source(tmp_path / name, SensorSettings(**settings)).source

    return source


def first_samples(source):
    return [int(raw.pixels[0, 0]) for raw in source.raw_frames()]


@pytest.mark.parametrize("gains", [False, True])
@pytest.mark.parametrize("version", [1, 2, "full"])
@pytest.mark.parametrize(("code", "factor"), [("u1", 2), ("<u2", 601), ("<u4", 40_000_001)])
def test_a_ping_gives_its_samples_ranges_and_bearings(opened, version, gains, code, factor):
    samples = SAMPLES.astype(code) * factor
    raw = opened(oculus_ping(samples, version, gains=gains)).raw_frame(0)
    assert raw.pixels.dtype == code
    np.testing.assert_array_equal(raw.pixels, samples)
    np.testing.assert_allclose(raw.beams.ranges, np.arange(0.25, 6, 0.5))
    np.testing.assert_allclose(np.degrees(raw.beams.bearings), TO_PORT)


def test_24_bit_samples_fill_the_top_of_32(opened):
    samples = SAMPLES.astype("<u4") * 170_001
    raw = opened(oculus_ping(samples, size=3, gains=True)).raw_frame(0)
    np.testing.assert_array_equal(raw.pixels, samples * 256)


def test_only_version_2_has_a_clock(opened):
    source = opened(oculus_ping() * 2 + oculus_ping(version=2, seconds=12.000125))
    stamps = [SECOND // 10, SECOND // 5, 12_000_125_000]
    assert [source.stamp(n) for n in range(3)] == stamps
    assert [raw.stamp for raw in source.raw_frames()] == stamps
    assert [raw.timed for raw in source.raw_frames()] == [False, False, True]
    assert (source.kind, source.losses) == ("Oculus pings", [])


def test_a_stream_passes_other_messages_and_resumes_after_damage(opened):
    keep_alive = b"SO\0\0\0\0\xff\0\0\0\0\0\0\0\0\0"
    pings = [oculus_ping(SAMPLES + n) for n in range(4)]
    noise = b"..SO" + b"\x01" * 20
    content = noise + pings[0] + keep_alive + pings[1] + b"?" + pings[2] + pings[3][:-1]
    source = opened(content, "capture.raw")
    assert first_samples(source) == [0, 1, 2]
    left_out = len(noise) + len(pings[3])
    assert source.losses == [f"it is cut off or damaged: {left_out} bytes are left out"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({97: ("BdHH", 4, 0.5, 12, 8)}, "samples of 5 bytes"),
        ({97: ("BdHH", 1, 0.5, 12, 8)}, "12 ranges by 8 beams need 192 bytes, not 96"),
        ({97: ("BdHH", 0, 0.0, 12, 8)}, "range resolution of 0.0 m"),
        ({97: ("BdHH", 0, np.nan, 12, 8)}, "range resolution of nan m"),
        ({97: ("BdHH", 0, np.inf, 12, 8)}, "range resolution of inf m"),
        ({97: ("BdHH", 0, 0.5, 0, 8)}, "the frame is empty"),
        ({110: ("II", 137, 96)}, "overlaps its bearings"),
        ({110: ("II", 145, 96)}, "the ping is cut off"),
    ],
)
def test_an_impossible_ping_is_refused(opened, changes, reason):
    with pytest.raises(SonarError, match=reason):
        opened(oculus_ping(changes=changes)).raw_frame(0)


def test_a_log_gives_its_pings_with_the_computers_time(opened):
    source = opened(
        oculus_log(
            log_item(b"view settings", kind=500),
            log_item(oculus_ping(SAMPLES + 1), 1_700_000_000.25),
            log_item(oculus_ping(SAMPLES + 2, 2), 1_700_000_000.317, compressed=True),
            log_item(oculus_ping(SAMPLES + 3, "full"), 1_700_000_001),
        )
    )
    stamps = [1_700_000_000 * SECOND + ms * 10**6 for ms in (250, 317, 1000)]
    assert first_samples(source) == [1, 2, 3]
    assert [source.stamp(n) for n in range(3)] == stamps
    assert [(raw.stamp, raw.timed) for raw in source.raw_frames()] == [(s, True) for s in stamps]
    assert (source.kind, source.losses) == ("Oculus log", [])


@pytest.mark.parametrize("at", [0, 4])
@pytest.mark.parametrize("kept", [10, 100])
def test_a_log_resumes_after_a_damaged_item_and_may_be_cut_off(opened, at, kept):
    items = [log_item(oculus_ping(SAMPLES + n)) for n in range(4)]
    items[1], items[3] = items[1][:at] + b"?" + items[1][at + 1 :], items[3][:kept]
    source = opened(oculus_log(*items))
    assert first_samples(source) == [0, 2]
    assert f" {len(items[1]) + kept} bytes are left out" in source.losses[0]


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        (log_item(b"no ping at all, only text"), "the bytes are no Oculus ping"),
        (log_item(b"SO\0\0\0\0\x15" + bytes(200)), "the bytes are no Oculus ping"),
        (log_item(oculus_ping()[:100]), "the ping is cut off"),
        (log_item(oculus_ping(), seconds=-1), "outside what a ROS stamp holds"),
        (log_item(oculus_ping(), seconds=2**31), "outside what a ROS stamp holds"),
        (log_item(b"x", compressed=True).replace(b"x\x9c", b"??"), "a compressed ping is damaged"),
    ],
    ids=range(6),
)
def test_a_bad_item_of_a_log_is_refused(opened, item, reason):
    with pytest.raises(SonarError, match=reason):
        opened(oculus_log(item)).raw_frame(0)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.oculus", oculus_log(encryption=1), "is encrypted, or a later version"),
        ("a.oculus", oculus_log(size=52), "is encrypted, or a later version"),
        ("a.oculus", oculus_log()[:47], "does not begin as the logs"),
        ("a.oculus", b"SQLite format 3".ljust(99), "does not begin as the logs"),
        ("a.oculus", b"", "is empty, or no regular file"),
        ("a.txt", b"some text", "is not a bag, an ARIS, DIDSON or Oculus file"),
        ("a.aris", b"some text", "is no ARIS recording: it holds no frame"),
        ("a.ddf", b"some text", "lacks the DDF signature"),
        ("a.ddf", b"DDF\x03", "is no DIDSON recording: it holds no frame"),
        ("a.ddf", ddf_bytes(frames=0, file={3: ("B", 2)}), "of version 2, and only 3 and 4"),
        ("a.ddf", ddf_bytes(frames=0, beams=64), "64 beams, not 48 or 96"),
        ("a.ddf", ddf_bytes(frames=0, file={20: ("f", 0)}), "sample rate or its window length"),
        ("a.ddf", ddf_bytes(frames=0, file={20: ("f", np.inf)}), "sample rate or its window"),
        ("a.ddf", ddf_bytes(frames=0, file={36: ("I", 4)}), "sample rate or its window length"),
        ("a.ddf", ddf_bytes(frames=0, file={24: ("I", 10**6)}), "past the limit"),
    ],
    ids=range(15),
)
def test_a_file_that_cannot_be_opened_says_why(opened, name, content, reason):
    with pytest.raises(SonarError, match=reason):
        opened(content, name)


def test_real_oculus_pings(recordings):
    assert len(open_source(recordings / "oculus-pings/one_ping_8bit.raw")) == 1
    path = recordings / "oculus-pings/three_pings_8bit.raw"
    recording = open_source(path)
    raw = recording.source.raw_frame(2)
    assert raw.pixels.shape == (703, 256)
    assert raw.pixels.tobytes() == path.read_bytes()[-703 * 256 :]
    np.testing.assert_allclose(np.degrees(raw.beams.bearings[[0, -1]]), [30, -30])
    assert [frame.geometry.range_max for frame in recording] == pytest.approx([2] * 3, abs=0.01)
    assert recording.source.losses == []


@pytest.mark.parametrize("version", [3, 4])
def test_a_ddf_file_gives_its_samples_ranges_and_times(opened, version):
    source = opened(ddf_bytes(version, frames=3)[:-1])
    assert (source.kind, source.count) == ("DIDSON recording", 2)
    assert source.losses == ["it is cut off in frame 3, which is left out"]
    raw = source.raw_frame(1)
    np.testing.assert_array_equal(raw.pixels, ddf_samples(1))
    np.testing.assert_allclose(raw.beams.ranges, 1.716 + 0.02 * (np.arange(512) + 0.5))
    assert raw.stamp == source.stamp(1) == 1_279_143_006_250_000_000
    assert raw.timed
    assert np.degrees(raw.beams.vertical_fov) == pytest.approx(14)


@pytest.mark.parametrize(
    ("file", "frame", "settings", "start", "length"),
    [
        ({12: ("I", 0)}, {}, {}, 3.432, 10.24),  # Low frequency.
        ({}, {192: ("I", 1)}, {}, 1.536, 10.24),  # Classic windows.
        ({}, {192: ("I", 2)}, {}, 1.716, 10.24),  # The long-range model's extended windows.
        ({44: ("I", 18)}, {}, {}, 1.536, 10.24),
        ({44: ("I", 19)}, {}, {}, 1.716, 10.24),
        ({}, {52: ("I", 31), 56: ("I", 1)}, {}, 13.299, 2.56),  # Changed while recording.
        ({384: ("I", 0)}, {}, {}, 1.67596, 10.00107),
        ({384: ("I", 9000)}, {}, {}, 1.67596, 10.00107),
        ({}, {}, {"sound_speed": 1425}, 1.6302, 9.728),
    ],
)
def test_the_window_of_a_ddf_frame(opened, file, frame, settings, start, length):
    ranges = opened(ddf_bytes(frames=1, file=file, frame=frame), **settings).raw_frame(0).beams[0]
    step = ranges[1] - ranges[0]
    assert (ranges[0] - step / 2, 512 * step) == pytest.approx((start, length), abs=1e-5)


@pytest.mark.parametrize("frame", [{52: ("I", 32)}, {56: ("I", 4)}])
def test_an_impossible_ddf_window_is_refused(opened, frame):
    with pytest.raises(SonarError, match="an impossible window"):
        opened(ddf_bytes(frames=1, frame=frame)).raw_frame(0)


@pytest.mark.parametrize(
    ("beams", "file", "degrees"),
    [
        (96, {}, [-14.26, 0.23, 14.25]),
        (48, {}, [-14.37, 0.07, 14.25]),
        (96, {40: ("I", 1)}, [14.25, 0.59, -14.26]),
        (96, {376: ("I", 0x1201)}, [-7.13, 0.11, 7.13]),
        (96, {376: ("I", 0x300)}, [-7.13, 0.11, 7.13]),
        (96, {376: ("I", 0x100)}, [-14.26, 0.23, 14.25]),
    ],
)
def test_beam_0_of_a_didson_is_to_starboard(opened, beams, file, degrees):
    bearings = opened(ddf_bytes(frames=1, beams=beams, file=file)).raw_frame(0).beams.bearings
    assert np.degrees(bearings[[0, beams // 2 - 1, -1]]) == pytest.approx(degrees, abs=0.01)


def test_a_didson_whose_clock_was_not_set_gives_untimed_frames(opened):
    raw = opened(ddf_bytes(frame={20: ("7i", *[0] * 7)})).raw_frame(1)
    assert (raw.stamp, raw.timed) == (SECOND // 5, False)


def test_an_aris_file_is_known_by_its_bytes_and_read_by_number(opened):
    source = opened(b"DDF\x05" + aris_bytes()[4:], "a.ddf")
    assert (source.kind, source.count) == ("ARIS recording", 3)
    assert source.stamp(2) == source.raw_frame(2).stamp == 1_200_000_000
    beams = source.raw_frame(2).beams
    assert np.degrees(beams.vertical_fov) == pytest.approx(14)
    np.testing.assert_allclose(beams.ranges, 1.5 + 0.0075 * np.arange(200))
    assert np.degrees(beams.bearings[[0, 24, 47]]) == pytest.approx([-13.495, 0.338, 13.495], 1e-3)


@pytest.mark.parametrize(
    ("modes", "telephoto", "beams", "edge", "inner"),
    [
        ((1, 2), 0, 48, 13.495, 0.3378),
        ((3, 4, 5), 0, 96, 13.731, 0.1698),
        ((6, 7, 8), 0, 64, 14.896, 0.2385),
        ((9, 10, 11, 12), 0, 128, 15.020, 0.1193),
        ((1,), 1, 48, 7.343, 0.1600),
        ((3,), 1, 96, 7.423, 0.0800),
    ],
)
def test_the_beams_of_each_aris_mode(opened, modes, telephoto, beams, edge, inner):
    for mode in modes:
        fields = {
            4: ("QI", 1_700_000_000_000_001, 0x05464444),
            436: ("I", mode),
            452: ("I", 4),
            464: ("fI", 1450, 3),
            476: ("II", 1000, telephoto),
            516: ("I", 1),
        }
        raw = opened(bytes(1024) + packed(1024, fields) + bytes(3 * beams), "a.aris").raw_frame(0)
        assert (raw.stamp, raw.pixels.shape) == (1_700_000_000_000_001_000, (3, beams))
        np.testing.assert_allclose(raw.beams.ranges, [0.725, 0.7279, 0.7308])
        degrees = np.degrees(raw.beams.bearings[[0, beams // 2, -1]])
        assert degrees == pytest.approx([-edge, inner, edge], abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"signature": 1}, "lacks the ARIS signature"),
        ({"ping_mode": 13}, "ping mode 13 is not one of 1 to 12"),
        ({"reordered": 0}, "in the sonar's wire order"),
        ({"ping_mode": 6, "telephoto": 1}, "telephoto lens with 64 beams"),
    ],
)
def test_an_aris_frame_that_cannot_be_used_says_why(opened, changes, reason):
    with pytest.raises(SonarError, match=reason):
        opened(aris_bytes(**changes), "a.aris").raw_frame(0)


@pytest.mark.parametrize(
    "setting", [{"image_topic": "/a"}, {"beam_major": True}, {"sound_speed": 1500}]
)
def test_settings_that_a_file_does_not_use_are_refused(opened, setting):
    with pytest.raises(SonarError, match=f"{next(iter(setting))} has no effect: .* is no bag"):
        opened(oculus_ping(), **setting)
