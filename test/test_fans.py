"""A drawn fan gives the same echoes in the same place, however a viewer lays it out."""

import math
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from fans import (
    PLACE,
    RANGE,
    assert_in_place,
    decode,
    decoder,
    draw_fan,
    jpeg,
    ruled,
    speckle,
    target_box,
    written,
)

import sonar_perception as sp
from sonar_perception import SonarError
from sonar_perception.datasets.watertank import load_frames
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.crops import cut
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.sonar.positions import locate

FAN = draw_fan()
IMAGE = FAN.image
NOISE = speckle(IMAGE.shape, seed=5)
DATA = Path(os.environ.get("SONAR_DATA", "/no-data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="SONAR_DATA is not set")


def on(surround, fan=FAN):
    return np.where(fan.inside, fan.image, surround).astype(np.uint8)


def with_logo(picture, level=250):
    return written(
        cv2.rectangle(picture.copy(), (2, 20), (62, 56), (level,), -1), "ACME", (8, 44), (0,)
    )


def with_grid(picture):
    picture = picture.copy()
    picture[5::50], picture[:, 20::50] = 255, 255
    return picture


@pytest.mark.parametrize(
    ("fov", "near", "margin"),
    [
        (20, 0.3, 30),
        (30, 0, 0),
        (60, 0.6, 4),
        (130, 0.02, 0),
        (180, 0, 0),
        (180, 0.1, 9),
        (270, 0.1, 5),
        (360, 0, 0),
        (360, 0.05, 20),
    ],
)
def test_the_fit_finds_the_apex_the_arcs_and_the_angle(fov, near, margin):
    drawn = draw_fan(fov, 240 if fov < 100 else 140, near, margin)
    frame = decode(drawn.image, range_max=RANGE)
    assert frame.fan[:2] == pytest.approx(drawn.apex, abs=1.5)
    assert frame.fan.far == pytest.approx(drawn.radius, abs=1.5)
    assert math.degrees(frame.geometry.fov) == pytest.approx(fov, abs=1)
    assert (frame.fan.direction, frame.fan.stretch, frame.doubt) == (0, 1, None)
    if near >= 0.1:
        assert frame.geometry.range_min == pytest.approx(near * RANGE, abs=0.1)
    np.testing.assert_array_equal(frame.image, drawn.image)
    assert_in_place(frame)


SHADE = np.linspace(10, 120, len(IMAGE))[:, None]
VIEWERS = {
    "status text": written(IMAGE, "12:04", (2, len(IMAGE) - 5)),
    "grey surround": on(40),
    "surround as bright as the water": on(70),
    "white surround": on(255),
    "shaded surround": on(SHADE),
    "JPEG": jpeg(IMAGE, 75),
    "JPEG on grey": jpeg(on(120), 75),
    "rings and spokes": ruled(IMAGE, FAN),
    "bold rings": ruled(IMAGE, FAN, width=2),
    "dark rings": ruled(IMAGE, FAN, (0,)),
    "labelled rings": written(ruled(IMAGE, FAN, (200,)), "8.5m", (140, 60), (200,)),
    "words on the fan": written(IMAGE, "GAIN 40", (120, 60)),
    "bold words": cv2.putText(IMAGE.copy(), "GAIN 40", (70, 62), 2, 0.9, (255,), 2, cv2.LINE_AA),
    "plate on the fan": written(
        cv2.rectangle(IMAGE.copy(), (120, 40), (180, 66), (200,), -1), "ACME", (128, 58), (0,)
    ),
    "grid over all": with_grid(IMAGE),
    "logo": with_logo(IMAGE),
    "window frame": cv2.rectangle(
        IMAGE.copy(), (0, 0), np.subtract(IMAGE.shape[::-1], 1), (200,), 2
    ),
}


@pytest.mark.parametrize("viewer", VIEWERS)
def test_all_but_the_echoes_is_removed(viewer):
    frame = decode(VIEWERS[viewer], range_max=RANGE, fov=60)
    assert_in_place(frame)
    core = cv2.erode(FAN.inside.astype(np.uint8), np.ones((5, 5))) > 0
    errors = np.abs(frame.image.astype(int) - IMAGE)[core]
    assert errors.mean() < 5
    assert (errors > 50).mean() < 0.002
    assert frame.image[cv2.dilate(FAN.inside.astype(np.uint8), np.ones((11, 11))) == 0].max() < 20


def test_panels_and_margins_move_boxes_and_not_positions():
    picture = np.pad(np.pad(IMAGE, ((60, 90), (0, 0))), ((0, 0), (200, 0)), constant_values=60)
    picture[40:140, 20:180] = speckle((100, 160), level=150)  # A camera's view.
    frame = decode(written(picture, "Range 10 m", (10, 200)), range_max=RANGE)
    assert target_box(frame.image) == tuple(np.add(target_box(IMAGE), (200, 60, 0, 0)))
    assert_in_place(frame)
    view = frame.upright()
    assert (view.left, view.top) == (208, 68)
    np.testing.assert_array_equal(view.image, IMAGE[8:-8, 8:-8])


@pytest.mark.parametrize(
    ("turns", "apex", "port"),
    [(1, "to the right", "bottom"), (2, "up", "right"), (3, "to the left", "top")],
)
def test_a_turned_fan_is_seen_from_above(turns, apex, port, caplog):
    picture = np.rot90(np.pad(IMAGE, ((0, 30), (50, 0))), turns)
    frame = decode(picture, range_max=RANGE)
    np.testing.assert_array_equal(frame.image, picture)
    assert_in_place(frame)
    assert (
        f"apex {apex}, and port is taken to be at the picture's {port}: set mirror" in caplog.text
    )
    view, box = frame.upright(), target_box(picture)
    np.testing.assert_array_equal(view.image, IMAGE[8:-8, 8:-8])
    np.testing.assert_array_equal(view.crop(box), cut(IMAGE, target_box(IMAGE)))
    oblong = np.array([[box.x, box.y, box.width + 5, box.height]])
    np.testing.assert_array_equal(view.from_frame([box]), [target_box(view.image)])
    np.testing.assert_array_equal(view.to_frame(view.from_frame(oblong)), oblong)


@pytest.mark.parametrize(("picture", "port"), [(IMAGE[::-1], "left"), (IMAGE[:, ::-1], None)])
def test_mirror_swaps_the_sides_and_not_the_pixels(picture, port, caplog):
    assert_in_place(decode(picture, range_max=RANGE), (PLACE[0], -PLACE[1]))
    frame = decode(picture, range_max=RANGE, mirror=True)
    assert_in_place(frame)
    np.testing.assert_array_equal(frame.image, picture)
    assert (f"picture's {port}: drop mirror" in caplog.text) == bool(port)


def test_a_tilted_fan_looks_along_its_middle():
    picture = np.pad(IMAGE, 60)
    turn = cv2.getRotationMatrix2D((188, 180), 20, 1)
    frame = decode(cv2.warpAffine(picture, turn, picture.shape[::-1]), range_max=RANGE)
    assert math.degrees(frame.fan.direction) == pytest.approx(20, abs=0.3)
    assert_in_place(frame)


@pytest.mark.parametrize(("fov", "stretch"), [(40, 1.25), (120, 1.7), (180, 2), (360, 0.8)])
def test_a_resized_picture_has_oblong_pixels(fov, stretch):
    image = draw_fan(fov, 300 if fov < 100 else 160).image
    resized = cv2.resize(image, None, fx=1 / stretch, fy=1, interpolation=cv2.INTER_NEAREST_EXACT)
    frame = decode(resized, range_max=RANGE)
    assert frame.fan.stretch == pytest.approx(stretch, rel=0.04)
    assert_in_place(frame)
    assert locate(target_box(frame.image), frame.geometry).width == pytest.approx(0.7, abs=0.13)


def test_a_drawn_outline_is_centred_on_the_edge():
    fan = draw_fan(24, 400, 0.2, 12)
    ends = [
        fan.at(share, d)
        for share, sign in ((1, 1), (0.2, -1))
        for d in sign * np.linspace(-12, 12, 9)
    ]
    frame = decode(cv2.polylines(fan.image.copy(), [np.array(ends)], True, (255,), 2))
    assert frame.fan[:4] == pytest.approx((*fan.apex, 80, 400), abs=3)


def test_a_full_circle_has_targets_astern():
    frame = decode(draw_fan(360, 150, target=(5.66, np.radians(-135))).image, range_max=RANGE)
    assert_in_place(frame, (-4, -4))


def test_a_plain_fan_is_its_own_upright_view():
    frame = decode(IMAGE)
    assert frame.upright().image is frame.image
    assert (frame.geometry, frame.source_shape) == (None, IMAGE.shape)
    for mapped in (frame.from_source, frame.to_source, frame.upright().to_frame):
        assert mapped([(1, 2, 3, 4)]).tolist() == [[1, 2, 3, 4]]


def test_a_wall_across_the_fan_is_no_drawing():
    ring = np.array([FAN.at(0.5, degrees) for degrees in range(-30, 31)])
    for picture in (cv2.polylines(IMAGE.copy(), [ring], False, (220,), 2), IMAGE.copy()):
        picture[60:62] = np.where(FAN.inside[60:62], 220, 0)
        np.testing.assert_array_equal(decode(picture).image, picture)


def test_echoes_before_a_band_of_quiet_water_are_kept():
    rows, columns = np.indices(IMAGE.shape) + 0.5
    picture = IMAGE * (abs(np.hypot(columns - FAN.apex[0], rows - FAN.apex[1]) - 100) > 8)
    np.testing.assert_array_equal(decode(picture).image, picture)


def test_a_small_fan_is_one_but_a_round_crop_is_not():
    assert decode(draw_fan(60, 70, margin=2).image).fan.far == pytest.approx(70, abs=1)
    assert Decoder().decode(RawFrame(draw_fan(360, 45, 0).image)).fan is None


# Streams


ODD = {
    "blank": np.zeros_like(IMAGE),
    "white": np.full_like(IMAGE, 255),
    "noise": NOISE,
    "upside down": IMAGE[::-1].copy(),
    "splash screen": written(np.full_like(IMAGE, 30), "Connecting", (60, 100)),
    "cut short": IMAGE
    * draw_fan(60, 240).inside
    * (np.hypot(*(np.indices(IMAGE.shape).T - FAN.apex[::-1]).T) < 190),
}


@pytest.mark.parametrize("odd", ODD)
@pytest.mark.parametrize("place", [0, 3])
def test_one_odd_frame_settles_nothing(odd, place):
    stream, pictures = decoder(range_max=RANGE, fov=60), [draw_fan(seed=n).image for n in range(5)]
    for number, picture in enumerate(pictures):
        if number == place:
            stream.settle([RawFrame(ODD[odd])])
        frame = stream.decode(RawFrame(picture))
        np.testing.assert_array_equal(frame.image, picture)
        assert_in_place(frame)


def test_a_settled_fan_speaks_for_frames_that_hide_it():
    stream = decoder(range_max=RANGE, fov=60)
    stream.settle([RawFrame(IMAGE)] * 2)
    settled = stream.decode(RawFrame(IMAGE)).geometry
    for picture in (ODD["blank"], ODD["cut short"], IMAGE * (IMAGE > 200)):
        assert stream.decode(RawFrame(picture)).geometry == settled
    with pytest.raises(SonarError, match="has no fan outline"):
        stream.decode(RawFrame(NOISE))  # It is not warped as polar.


def test_a_screenshot_that_no_fan_fits_is_not_warped_as_polar():
    picture = np.pad(NOISE[:120, :150], 60, constant_values=40)
    with pytest.raises(SonarError, match="does not look polar"):
        decode(picture, range_max=RANGE, fov=60)
    assert decode(picture, range_max=RANGE, fov=60, layout="polar").polar


def test_harsh_speckle_is_no_text():
    grains = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, IMAGE.shape), (0, 0), 0.8)
    picture = (20 + 300 * abs(grains)).clip(0, 255).astype(np.uint8) * FAN.inside
    np.testing.assert_array_equal(decode(picture).image, picture)


def test_one_fan_does_not_settle_a_polar_stream():
    stream = decoder(range_max=RANGE, fov=60)
    pictures = [IMAGE, *[NOISE] * 5, IMAGE, NOISE]
    polar = [bool(stream.decode(RawFrame(picture)).polar) for picture in pictures]
    assert polar == [False, *[True] * 5, False, True]


def test_a_fan_is_found_after_a_long_run_without_one():
    stream = decoder(range_max=RANGE, fov=60)
    stream.settle([RawFrame(NOISE)] * 20)
    assert_in_place(stream.decode(RawFrame(IMAGE)))


def test_a_change_of_opening_angle_is_followed():
    wide, stream = draw_fan(130).image, decoder(range_max=RANGE)
    narrow = np.pad(draw_fan(70, near=0.05).image, ((0, 40), (80, 80)))[
        : len(wide), : wide.shape[1]
    ]
    for picture, fov in [(wide, 130)] * 3 + [(narrow, 70)] * 3 + [(wide, 130)]:
        frame = stream.decode(RawFrame(picture))
        assert round(math.degrees(frame.fan.fov)) == fov
        assert_in_place(frame)


def test_rings_may_come_move_and_go():
    stream, moved = decoder(range_max=RANGE), (0.4, 0.62, 0.9)
    for picture in [IMAGE] * 4 + [ruled(IMAGE, FAN)] * 2 + [ruled(IMAGE, FAN, shares=moved)]:
        assert_in_place(stream.decode(RawFrame(picture)))
    np.testing.assert_array_equal(stream.decode(RawFrame(IMAGE)).image, IMAGE)


def test_frames_decode_alike_in_any_order():
    raws = [RawFrame(jpeg(ruled(on(40, draw_fan(seed=n)), FAN))) for n in range(6)]
    live, random_access = decoder(range_max=RANGE), decoder(range_max=RANGE)
    in_order = [live.decode(raw) for raw in raws]
    random_access.settle(raws[:3])
    for number in (5, 0, 3, 1):
        frame = random_access.decode(raws[number])
        np.testing.assert_array_equal(frame.image, in_order[number].image)
        assert frame.geometry == in_order[number].geometry


def test_a_picture_decoded_alone_leaves_no_trace():
    for _ in range(3):
        assert Decoder.decode_alone(IMAGE).fan.far == pytest.approx(240, abs=1)
    assert Decoder.decode_alone(IMAGE * (IMAGE > 200)).fan is None


# Fans that show no outline


def faded(reach=1.0):
    """Thresholded, as some viewers do: solid near the apex, and sparse echoes beyond."""
    fan = draw_fan(30, 400, 0.06, 10)
    shares = (fan.apex[1] - np.indices(fan.image.shape)[0]) / fan.radius
    blobs = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 1, shares.shape), (0, 0), 2)
    kept = (blobs / blobs.std() > 3 * shares - 2.2 + 0.6 * (shares > 0.2)) & (shares < reach)
    return np.pad(fan.image * (kept | (fan.image > 200)), ((0, 0), (40, 40)))


@pytest.mark.parametrize("turns", range(4))
def test_a_faded_fan_is_estimated_from_its_echoes(turns, caplog):
    picture = np.rot90(written(faded(), "10 m", (4, 380)), turns)
    frame = decode(picture, range_max=RANGE, fov=30)
    assert_in_place(frame, within=0.03)
    assert frame.fan.quarter_turns == turns
    assert (frame.image != np.rot90(faded(), turns)).mean() < 0.001
    assert "estimated from the echoes" in caplog.text


def test_echoes_that_end_early_give_boxes_but_no_scale():
    picture = faded(reach=0.8)
    assert decode(picture).doubt is None
    with pytest.raises(SonarError, match=r"Set fan_axis \(perhaps 15\d,4\d\d,15\d,0\) and fov"):
        decode(picture, range_max=RANGE, fov=30)
    frame = decode(picture, range_max=RANGE, range_min=0.5, fov=30, fan_axis="154, 410, 154, 10")
    assert_in_place(frame, within=0.003)
    assert frame.geometry.range_min == pytest.approx(0.5)
    turned = decode(np.rot90(picture), range_max=RANGE, fov=30, fan_axis="410,154,10,154")
    assert_in_place(turned, within=0.003)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fan_axis": "1,2,3", "fov": 30}, "must be the pixels"),
        ({"fan_axis": "1,2,1,2", "fov": 30}, "must be the pixels"),
        ({"fan_axis": "1,200,1,2"}, "needs fov"),
    ],
)
def test_a_bad_fan_axis_is_refused(settings, message):
    with pytest.raises(SonarError, match=message):
        decoder(**settings)


def test_a_part_of_a_fan_is_taken_to_fill_its_picture(caplog):
    np.testing.assert_array_equal(decode(NOISE, layout="fan").image, NOISE)
    assert decode(NOISE, layout="fan")[3:] == (None, "", True, None, None, None, None)
    geometry = decode(NOISE[:100, :80], layout="fan", range_max=6, range_min=2, fov=120).geometry
    assert geometry.forward_and_left(40.0, 100.0) == pytest.approx((1, 0))
    assert geometry.forward_and_left(0.0, 0.0) == pytest.approx((6, 2))
    assert "no fan shows" in caplog.text
    with pytest.raises(SonarError, match="needs fov"):
        decode(NOISE, layout="fan", range_max=6, range_min=2)


def test_settings_that_the_picture_contradicts_are_named(caplog):
    decode(IMAGE, range_max=RANGE, range_min=1.2, fov=62)
    assert not caplog.text
    assert_in_place(decode(IMAGE, range_max=RANGE, range_min=3, fov=90))
    assert "opens by 60 degrees" in caplog.text
    assert "starts at 1 m, and not at range_min 3" in caplog.text


def test_a_picture_that_may_be_polar_is_refused_in_python_too():
    frame = Decoder().decode(RawFrame(NOISE))
    with pytest.raises(SonarError, match="256x235 image has no fan outline"):
        frame.require_fan()
    with pytest.raises(SonarError, match="has no fan outline"):
        sp.Pipeline().process(NOISE)
    assert decode(ODD["blank"]).doubt is None


# Real pictures


@needs_data
@pytest.mark.parametrize(
    ("video", "range_max", "apex_y", "fov"),
    [("lamprey1", 5.42, 809, 28.5), ("lamprey3", 5.42, 809, 28.5), ("pike1", 5.42, 569, 30)],
)
def test_didson_exports(video, range_max, apex_y, fov):
    path = DATA / f"recordings/didson-video/{video}.avi"
    frames = list(sp.open_source(path, SensorSettings(range_max=range_max), need_fan=True))
    (fan,) = {frame.fan for frame in frames}
    assert (fan.apex_y, math.degrees(fan.fov)) == pytest.approx((apex_y, fov), abs=4)
    if video == "pike1":  # Its labels, at 14.4 degrees, say where 5 m and 2 m lie.
        for y, metres in ((72, 5), (370, 2)):
            ahead, _ = frames[0].geometry.forward_and_left(263.0, float(y))
            assert ahead / math.cos(math.radians(14.4)) == pytest.approx(metres, abs=0.054)
        assert frames[-1].image[60:85, :140].max() < 20
        assert frames[-1].image[530:].max() < 20


@needs_data
def test_real_fans_keep_their_pixels_and_real_polar_pictures_are_no_fans():
    stream = decoder()
    for picture, *_ in load_frames(DATA / "marine-debris", "train")[::15]:
        frame = stream.decode(RawFrame(picture))
        np.testing.assert_array_equal(frame.image, picture)
        assert math.degrees(frame.fan.fov) == pytest.approx(30, abs=1)  # An ARIS Explorer 3000's.
    for file in sorted(DATA.glob("oculus-rocky/approach/images/*"))[::9]:
        assert Decoder.decode_alone(cv2.imread(str(file), cv2.IMREAD_UNCHANGED)).fan is None
