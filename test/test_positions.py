"""Positions, polar pictures and their labels, the sensor settings, and `inspect`."""

import math

import cv2
import numpy as np
import pytest
from fans import (
    PLACE,
    RANGE,
    TARGET,
    assert_in_place,
    decode,
    decoder,
    draw_fan,
    speckle,
    target_box,
)

from sonar_perception import Box, Detection, SonarError
from sonar_perception.messages import wire
from sonar_perception.messages.boxes import detection_message
from sonar_perception.messages.frames import frame_message, raw_frame
from sonar_perception.records import Prediction
from sonar_perception.reports.fan_picture import GREEN, fan_picture
from sonar_perception.reports.results import open_sink
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.crops import check_inside, cut, visible_part
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.fan import Fan, FanGeometry
from sonar_perception.sonar.frame import Beams, Frame, RawFrame, check_size
from sonar_perception.sonar.positions import locate

from helpers import csv_rows, write_images

FAN = draw_fan().image
GEOMETRY = FanGeometry.of(Fan(100, 200, 10, 200, -0.8, 0.8), 0.05, math.radians(60))
BOX = Box(35, 110, 10, 20)  # 4 m ahead and 3 m to port.


def polar_picture(fov=70, target=TARGET, near=0, sine=False):
    """Near range first, and port first."""
    ranges = near + (np.arange(200)[:, None] + 0.5) * (RANGE - near) / 200
    across, half = 1 - (np.arange(120) + 0.5) / 60, np.radians(fov) / 2
    bearings = np.arcsin(across * np.sin(half)) if sine else across * half
    away = abs(ranges * np.exp(1j * bearings) - target[0] * np.exp(1j * target[1]))
    return np.where(away < 0.35, 230, speckle(away.shape)).astype(np.uint8)


POLAR = polar_picture()
BEAMS = Beams((np.arange(200) + 0.5) / 20, np.radians(35) * (1 - (np.arange(120) + 0.5) / 60))


@pytest.mark.parametrize(
    ("axes", "place", "spreads"),
    [
        ("rep103", (4, 3, 0), (1, 0.5, 5)),
        ("marine", (0, -3, 4), (5, 0.5, 1)),
        ("optical", (-3, 0, 4), (0.5, 5, 1)),
        ("frd", (4, -3, 0), (1, 0.5, 5)),
    ],
)
def test_a_box_in_each_kind_of_axes(axes, place, spreads):
    position = locate(BOX, FanGeometry.of(GEOMETRY.fan, 0.05, math.radians(60), axes))
    assert position[:3] == pytest.approx(place)
    np.testing.assert_allclose(position.covariance, np.diag(np.square(spreads)) / 12, atol=1e-12)
    assert position[4:] == pytest.approx((5, math.atan2(3, 4), 0.5, 1))


def test_size_follows_a_fan_on_its_side():
    sideways = FanGeometry.of(Fan(100, 200, 0, 200, -1, 1, math.pi / 2, stretch=2), 0.05)
    position = locate(BOX, sideways)
    assert (*position[:2], position.width, position.length) == pytest.approx((3, -8, 2, 0.5))


def test_pixels_and_metres_map_both_ways():
    geometry = FanGeometry.of(Fan(100, 200, 20, 200, -0.2, 0.6, 1.0, True, 1.3), 0.05)
    place = geometry.forward_and_left(40.0, 120.0)
    assert geometry.pixel_at(*place) == pytest.approx((40, 120))
    assert geometry.pixels_to_metres() @ (40, 120, 1) == pytest.approx((*place, 1))
    assert (geometry.range_min, geometry.range_max, geometry.fov) == pytest.approx((1, 10, 0.8))


def test_a_sonar_message_keeps_its_own_axes():
    sent = frame_message(RawFrame(POLAR, beams=BEAMS, axes="marine"))
    for settings, expected in (({}, (0, -PLACE[1], PLACE[0])), ({"axes": "rep103"}, (*PLACE, 0))):
        stream = decoder(**settings)
        frame = stream.decode(raw_frame(sent, stream.settings))
        position = locate(target_box(frame.image), frame.geometry)
        assert position[:3] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("frame_id", "axes"),
    [("fls_optical", "optical"), ("a_optical_frame", "optical"), ("a_frd", "frd"), ("a", "rep103")],
)
def test_a_frame_id_names_its_axes(frame_id, axes):
    frame = decoder(range_max=RANGE, vertical_fov=12).decode(
        RawFrame(FAN, 7, frame_id, None, "n", False)
    )
    assert (frame.geometry.axes, frame.geometry.vertical_fov) == (axes, math.radians(12))
    assert (frame.stamp, frame.frame_id, frame.name, frame.timed) == (7, frame_id, "n", False)


def test_a_missing_position_cannot_pass_for_one():
    message = detection_message(wire.new_header(1, "sonar"), BOX, [Prediction("can", 1.0)])
    place = message.results[0].pose
    assert np.isnan([place.pose.position.x, place.pose.position.y, place.pose.position.z]).all()
    assert place.pose.orientation.w == 0
    assert np.isinf(place.covariance.reshape(6, 6).diagonal()).all()


def test_range_bearing_and_size_reach_detections_and_the_csv(tmp_path):
    nothing = np.zeros(0, np.float32)
    placed = Detection(BOX, "can", 0.5, nothing, nothing, position=locate(BOX, GEOMETRY))
    unplaced = Detection(BOX, "can", 0.5, nothing, nothing)
    assert (placed.range, placed.bearing, *placed.size) == pytest.approx((5, 0.6435, 0.5, 1), 1e-4)
    assert (unplaced.range, unplaced.bearing, unplaced.size) == (None, None, None)
    with open_sink(tmp_path / "a.csv", None, rate=1) as add:
        add(Frame(FAN, 10**9, name="f.png"), [placed, unplaced])
    header, first, second = (tmp_path / "a.csv").read_text().splitlines()
    assert header.startswith("stamp,x,y,width,height,label,score,objectness,track,x_m,y_m,z_m,file")
    assert header.endswith(",file,range_m,bearing_deg,width_m,length_m")
    assert first.endswith(",4.0000,3.0000,0.0000,f.png,5.0000,36.8699,0.5000,1.0000")
    assert second.endswith(",,,,f.png,,,,")


POLAR_FORMS = {
    "as usual": (POLAR, {}),
    "far first": (POLAR[::-1], {"far_first": True}),
    "mirrored": (POLAR[:, ::-1], {"mirror": True}),
    "range along columns": (POLAR.T, {"range_along": "columns"}),
    "all three": (
        POLAR[::-1, ::-1].T,
        {"range_along": "columns", "far_first": True, "mirror": True},
    ),
    "a window": (polar_picture(near=4), {"range_min": 4}),
    "sine spacing": (polar_picture(130, sine=True), {"fov": 130, "beam_spacing": "sine"}),
}


@pytest.mark.parametrize("form", POLAR_FORMS)
def test_a_box_drawn_on_a_polar_picture_lands_on_its_target(form):
    picture, settings = POLAR_FORMS[form]
    frame = decode(picture, **{"fov": 70, "range_max": RANGE} | settings)
    assert_in_place(frame, within=0.005)
    drawn, shown = target_box(np.ascontiguousarray(picture)), target_box(frame.image)
    assert frame.source_shape == picture.shape
    np.testing.assert_allclose(frame.from_source([drawn]), [shown], atol=2.5)
    np.testing.assert_allclose(frame.to_source([shown]), [drawn], atol=2)
    assert frame.from_source([]).shape == (0, 4)


def test_an_opening_angle_alone_draws_a_polar_picture_with_no_positions():
    frame, placed = decode(POLAR, fov=70), decode(POLAR, fov=70, range_max=RANGE)
    assert frame.geometry is None
    assert np.abs(frame.image.astype(int) - placed.image).max() <= 1
    np.testing.assert_allclose(frame.from_source([BOX]), placed.from_source([BOX]))


def test_a_polar_full_circle():
    frame = decode(polar_picture(360, (5.66, np.radians(-135))), fov=360, range_max=RANGE)
    assert frame.image.shape == (400, 400)
    assert locate(target_box(frame.image), frame.geometry)[:2] == pytest.approx((-4, -4), abs=0.1)


def test_a_thin_echo_survives_many_samples():
    picture = np.zeros((4096, 16), np.uint8)
    picture[2049] = 240
    image = decode(picture, fov=30, range_max=RANGE, layout="polar").image
    assert len(image) == 1024
    assert image[505:520, image.shape[1] // 2].sum() == pytest.approx(60, abs=3)


@pytest.mark.parametrize(
    ("beams", "message"),
    [
        (BEAMS._replace(ranges=BEAMS.ranges - 1), "must not be negative"),
        (BEAMS._replace(bearings=BEAMS.bearings * 6), "over 180 degrees"),
        (BEAMS._replace(ranges=BEAMS.ranges % 5), "ranges neither only rise nor only fall"),
        (BEAMS._replace(bearings=BEAMS.bearings * np.nan), "two or more finite bearings"),
    ],
)
def test_impossible_beams_are_refused(beams, message):
    with pytest.raises(SonarError, match=message):
        Decoder().decode(RawFrame(POLAR, beams=beams))


PING, PICTURE, DRAWN = RawFrame(POLAR, beams=BEAMS), RawFrame(POLAR), RawFrame(FAN)
RANGED = {"range_max": RANGE}


@pytest.mark.parametrize(
    ("raw", "needed", "unused"),
    [
        *(
            (PING, {}, {name: value})
            for name, value in (
                ("layout", "fan"),
                ("range_min", 1),
                ("range_max", 5),
                ("fov", 60),
                ("far_first", True),
                ("beam_spacing", "sine"),
                ("range_along", "columns"),
                ("colormap", "jet"),
            )
        ),
        *(
            (DRAWN, RANGED, {name: value})
            for name, value in (
                ("beam_major", True),
                ("y_is_port", True),
                ("sound_speed", 1500),
                ("far_first", True),
                ("beam_spacing", "sine"),
                ("range_along", "columns"),
                ("colormap", "jet"),
            )
        ),
        *(
            (DRAWN, {}, {name: value})
            for name, value in (
                ("range_min", 1),
                ("vertical_fov", 9),
                ("axes", "marine"),
                ("mirror", True),
            )
        ),
        (PICTURE, {}, RANGED),
        (PICTURE, {}, {"mirror": True}),
        (PICTURE, {"layout": "fan"}, {"far_first": True}),
        (PICTURE, {"fov": 70}, {"axes": "marine"}),
        (PICTURE, {"fov": 70, "layout": "polar"}, {"fan_axis": "1,1,1,99"}),
    ],
)
def test_a_setting_with_no_effect_is_refused(raw, needed, unused):
    Decoder(SensorSettings(**needed)).decode(raw)
    with pytest.raises(SonarError, match=f"^{next(iter(unused))} has no effect: "):
        Decoder(SensorSettings(**needed, **unused)).decode(raw)


def test_a_presets_values_and_defaults_are_not_the_users(tmp_path):
    (preset := tmp_path / "mine.yaml").write_text("fov:\t70\nfar_first: true\t\nrange_min:\n")
    settings = SensorSettings(sensor=str(preset), beam_major=False, layout="auto")
    assert settings.with_preset().values() == settings.values() | {"fov": 70, "far_first": True}
    assert Decoder(settings).decode(PING).geometry.range_max == pytest.approx(RANGE)
    with pytest.raises(SonarError, match=r"^range_max and fov have no effect"):
        Decoder(SensorSettings(sensor=str(preset), fov=50, range_max=3)).decode(PING)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- 1\n", "one `setting: value`"),
        ("fov: wide\n", "fov cannot be 'wide'"),
        ("fov: [1\n", "while parsing"),
        ("fob: 1\n", "no setting 'fob'"),
        ("fov: 400", "at most 360"),
    ],
)
def test_a_bad_preset_gives_one_line(tmp_path, text, message):
    (preset := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(SonarError, match=f"^the preset [^\n]*{message}[^\n]*$"):
        SensorSettings(sensor=str(preset)).with_preset()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layout": "polar"}, "set range_max and fov$"),
        ({"fov": 70, "range_min": 1}, "set range_max$"),
        ({"sensor": "aris-3000"}, "set range_max$"),
        ({"fov": 200, "beam_spacing": "sine"}, "at most 180"),
    ],
)
def test_a_polar_picture_names_what_it_lacks(settings, message):
    with pytest.raises(SonarError, match=message):
        decode(POLAR, **settings)


@pytest.mark.parametrize(
    ("preset", "picture", "settings", "place"),
    [
        ("aris-3000", polar_picture(30.3), {}, (*PLACE, 0)),
        ("gemini-1200ik", polar_picture(120, sine=True), {}, (*PLACE, 0)),
        ("stonefish", POLAR[::-1], {"fov": 70}, (-PLACE[1], 0, PLACE[0])),
        ("oculus-ensta", np.where(FAN, FAN, 255).astype(np.uint8), {}, (*PLACE, 0)),
    ],
)
def test_presets_on_frames(preset, picture, settings, place):
    frame = decode(picture, sensor=preset, range_max=RANGE, **settings)
    assert locate(target_box(frame.image), frame.geometry)[:3] == pytest.approx(place, abs=0.06)


def test_a_crop_is_the_whole_pixels_inside_the_frame():
    assert visible_part(Box(-2.4, 1.5, 6, 20), (10, 8)) == (0, 2, 4, 8)
    assert visible_part(Box(6.2, -3, 5, 4.2), (10, 8)) == (6, 0, 2, 1)
    assert visible_part(Box(1.1, 1.1, 0.1, 0.1), (10, 8)) == (1, 1, 1, 1)
    assert cut(np.arange(12, dtype=np.uint8).reshape(3, 4), Box(1, 1, 2, 1)).tolist() == [[5, 6]]
    check_inside(Box(2, 2, 6, 8), (10, 8))
    for box in (Box(3, 2, 6, 8), Box(2, 3, 6, 8)):
        with pytest.raises(SonarError, match="does not fit in the 8x10 frame"):
            check_inside(box, (10, 8))
    for box, message in (
        ((8, 0, 2, 2), "outside the 8x10"),
        ((0, 10, 2, 2), "outside"),
        ((0, 0, 0, 2), "positive"),
        ((0, 0, 2, 0), "positive"),
        ((0, math.nan, 2, 2), "not finite"),
    ):
        with pytest.raises(SonarError, match=message):
            visible_part(Box(*box), (10, 8))


def test_the_limits_of_a_frames_size():
    for size in ((1, 1), (16384, 2048)):
        check_size(*size)
    for size, message in (
        ((0, 5), "empty"),
        ((5, 0), "empty"),
        ((16385, 1), "limit"),
        ((16384, 2049), "limit"),
    ):
        with pytest.raises(SonarError, match=message):
            check_size(*size)


def test_inspect_reports_the_fan_and_blank_and_dark_frames(run, tmp_path):
    turned = np.rot90(FAN, 2)
    folder = write_images(tmp_path / "dive", [turned, turned, turned * 0, turned // 6])
    printed = " ".join(run("inspect", folder, "--range-max", RANGE).split())
    assert "fitted to its outline, apex at 128,-13, radius 24 to 240 px, 60 degrees wide" in printed
    assert "apex up, and port is taken to be at the picture's right: set mirror" in printed
    assert "range 1.0 to 10.0 m" in printed
    assert "1 of 4 frames are blank" in printed
    assert "1 of 4 frames are dark" in printed
    assert "regions:=frame" not in printed
    assert (
        np.abs(cv2.imread(str(tmp_path / "dive-sheet.png")) - np.array(GREEN)).max(axis=2).min()
        < 30
    )


def test_the_sheet_draws_the_outline_where_the_fan_is():
    thumbnail = fan_picture(np.zeros((160, 160), np.uint8), Fan(80, 150, 20, 140, -0.5, 0.5))
    assert thumbnail.shape == (320, 320, 3)
    lit = np.flatnonzero(thumbnail[:, 160, 1] > 60)
    assert [lit[0], lit[lit > 200][0], lit[-1]] == pytest.approx([20, 260, 305], abs=1.5)


def test_classify_places_a_given_box(run, tmp_path):
    folder = write_images(tmp_path / "dive", [np.pad(FAN, ((0, 0), (200, 0)))])
    roi = ",".join(map(str, np.add(target_box(FAN), (200, 0, 0, 0))))
    (row,) = csv_rows(run("classify", folder, "--range-max", RANGE, "--roi", roi))
    assert (float(row["range_m"]), float(row["bearing_deg"])) == pytest.approx((7, 9), abs=0.2)
