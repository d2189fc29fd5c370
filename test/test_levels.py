"""Colours and numbers become the levels that they stand for."""

import cv2
import numpy as np
import pytest
from fans import RANGE, assert_in_place, decode, decoder, draw_fan, jpeg, ruled, written

from sonar_perception import Box, SonarError
from sonar_perception.settings import SensorSettings
from sonar_perception.sonar.colormaps import ColourInverter
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.sonar.intensity import IntensityScale
from sonar_perception.sonar.levels import declipped, exposure_fault, measure_levels
from sonar_perception.sonar.palettes import NAMES, colour_table

FAN = draw_fan()
# Brighter with range, so that a colour map shows most of its length.
IMAGE = (
    np.where(FAN.image < 200, FAN.image * np.linspace(2.1, 0.3, len(FAN.image))[:, None], FAN.image)
    .clip(FAN.inside, 230)
    .astype(np.uint8)
)
IMAGE[(IMAGE > 185) & (FAN.image < 200)] = 185
CORE = cv2.erode(FAN.inside.astype(np.uint8), np.ones((3, 3))) > 0
RAMP = np.linspace(0, 1, 256)[:, None]
UNNAMED = {
    "amber": (RAMP * (0, 0.75, 1), 1),
    "blue": (RAMP * (1, 0.45, 0.45), 1),
    "green": (RAMP * (0, 1, 0), 1),
    "black, blue, white": (np.hstack([2 * RAMP, 2 * RAMP - 1, 2 * RAMP - 1]), 25),
    "navy to gold": ((0.35, 0.1, 0.3) + RAMP * (0, 0.7, 0.7), 30),
}


def error(frame, expected=IMAGE):
    return np.abs(frame.image.astype(int) - expected)[CORE].mean()


def tint(table):
    return np.rint(255 * table.clip(0, 1)).astype(np.uint8)


@pytest.mark.parametrize("name", NAMES)
def test_each_named_map_is_recognised(name):
    inverter = ColourInverter()
    levels = inverter(colour_table(name)[IMAGE[50:200, 110:150]])
    assert inverter.name == name
    assert np.abs(levels.astype(int) - IMAGE[50:200, 110:150]).mean() < 1.5


@pytest.mark.parametrize("name", UNNAMED)
def test_a_map_with_no_name_is_learned(name):
    table, tolerance = UNNAMED[name]
    stream = decoder()
    frame = stream.decode(RawFrame(tint(table)[IMAGE]))
    assert stream.colours.name == "unnamed"
    assert error(frame) < tolerance
    assert np.corrcoef(frame.image[CORE], IMAGE[CORE])[0, 1] > 0.99


@pytest.mark.parametrize("table", [colour_table("jet"), tint(UNNAMED["amber"][0])])
def test_a_map_survives_jpeg(table):
    frame = decode(jpeg(table[IMAGE]), range_max=RANGE)
    assert error(frame) < 6
    assert_in_place(frame)


def test_green_saturation_is_the_top_level():
    picture = colour_table("inferno")[IMAGE]
    picture[IMAGE == 230] = (0, 255, 0)
    assert error(decode(picture), np.where(IMAGE == 230, 255, IMAGE)) == 0


@pytest.mark.parametrize("table", [colour_table("hot"), tint(RAMP * (1, 1, 1))])
def test_drawings_in_a_foreign_colour_are_painted_out(table):
    picture = written(ruled(table[IMAGE], FAN, (0, 255, 0)), "x", (120, 150), (255, 0, 255))
    cv2.circle(picture, (170, 60), 12, (255, 60, 0), -1)
    frame = decode(picture)
    assert error(frame) < 2.5
    assert frame.image[52:68, 162:178].min() > 55


def test_a_stream_follows_a_change_of_map_and_forgets_an_odd_frame():
    stream = decoder()
    for name in ("jet", "jet", "hot", "jet"):
        assert error(stream.decode(RawFrame(colour_table(name)[IMAGE]))) < 0.5
    assert error(stream.decode(RawFrame(np.dstack([IMAGE] * 3)))) == 0
    assert stream.colours.name is None


def test_colormap_overrides_what_is_found():
    picture = colour_table("hot")[IMAGE]
    luminance = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    assert error(decode(picture, colormap="Luminance"), luminance) == 0
    inverter = ColourInverter("JET")
    assert inverter(np.uint8([[[0, 0, 255], [255, 0, 0], [0, 0, 0]]])).tolist() == [[223, 32, 0]]
    with pytest.raises(SonarError, match="colormap must be auto, luminance or one of hot, jet"):
        ColourInverter("sepia")


def test_wide_colour_needs_luminance():
    picture = np.float32([[[0.1, 0.2, 0.6]]])
    assert ColourInverter("luminance")(picture) == pytest.approx(0.3)
    with pytest.raises(SonarError, match="float32 colour needs colormap"):
        ColourInverter()(picture)


def amplitudes(white, levels=FAN.image):
    return white * 10 ** ((levels / 255 - 1) * 4) * (levels > 0)


def levels_of(pixels, *arguments, **keywords):
    return IntensityScale(*arguments)(pixels, **keywords).astype(int)


@pytest.mark.parametrize("levels", [FAN.image, IMAGE])
def test_linear_floats_are_not_taken_for_display_levels(levels):
    assert np.abs(levels_of(amplitudes(1, levels).astype("f4")) - levels).max() <= 1


@pytest.mark.parametrize("gain", [1, 0.15, 0.05])
def test_dark_display_floats_are_not_taken_for_amplitudes(gain):
    dark = np.rint(FAN.image * gain)
    np.testing.assert_array_equal(levels_of((dark / 255).astype("f4")), dark)


def test_floats_between_the_byte_levels_are_display_levels_too():
    assert np.abs(levels_of(FAN.image / 256.3) - FAN.image).max() <= 1


@pytest.mark.parametrize("mode", ["auto", "display", "linear"])
def test_amplitudes_low_in_32_bits_are_not_black(mode):
    levels = levels_of(amplitudes(10**6).astype("u4"), mode)[FAN.inside]
    assert np.median(levels) == pytest.approx(70, abs=10)
    assert np.ptp(levels - FAN.image[FAN.inside]) <= 2


@pytest.mark.parametrize(("factor", "code"), [(1, "u2"), (16, "u2"), (256, "u4")])
def test_display_levels_low_in_their_type_keep_their_depth(factor, code):
    pixels = FAN.image.astype(code) * factor
    assert np.abs(levels_of(pixels, "display") - FAN.image).max() <= 1
    assert np.abs(levels_of(pixels, is_ping=True) - FAN.image).max() <= 1
    with pytest.raises(SonarError, match=rf"bit depth \(such as {7 + factor.bit_length()}\)"):
        levels_of(pixels)


@pytest.mark.parametrize(
    ("mode", "white", "values", "levels"),
    [
        ("linear", 100, [100, 10, 0.01, 0, 500], [255, 191, 0, 0, 255]),
        ("db", -20, [-20, -60, -100, -np.inf, np.nan], [255, 128, 0, 0, 0]),
        ("db", None, [60, 40, 20, 20, 0], [191, 128, 64, 64, 0]),
        ("display", None, [100, 200, 30, 30, 0], [100, 200, 30, 30, 0]),
        ("display", 2, [1.2, 2, 0.4, -1, 0], [153, 255, 51, 0, 0]),
        ("auto", 50, [10, 20, 50, 30, 0], [51, 102, 255, 153, 0]),
        ("10 bit", None, [1023, 341, 0, 0, 0], [255, 85, 0, 0, 0]),
        ("auto", None, [0, 0, np.nan, 0, 0], [0, 0, 0, 0, 0]),
    ],
)
def test_each_scale_has_its_formula(mode, white, values, levels):
    assert levels_of(np.array([values]), mode, white).tolist() == [levels]


@pytest.mark.parametrize(
    ("arguments", "value", "message"),
    [
        (("log",), 1, "intensity must be auto, display, linear, db or a bit depth"),
        (("65",), 1, "or a bit depth"),
        (("0",), 1, "or a bit depth"),
        (("linear", 0), 1, "full_scale must be above 0"),
        (("db",), 95, "from 95 to 95 dB: set full_scale"),
        (("db",), -95, "dB: set full_scale"),
        ((), -0.5, "not 0 to 1"),
        (("linear",), 2, "not 0 to 1"),
        (("display",), 300, "not 0 to 1"),
    ],
)
def test_an_unknown_scale_is_refused(arguments, value, message):
    with pytest.raises(SonarError, match=message):
        levels_of(np.full((4, 4), float(value)), *arguments)


def test_one_odd_frame_neither_sets_nor_moves_the_scale():
    scale, usual = IntensityScale("display"), FAN.image.astype("u4") * 16
    scale(usual * 64)
    for _ in range(3):
        assert np.abs(scale(usual).astype(int) - FAN.image).max() <= 1
    assert scale(usual // 8).max() == 29
    assert scale(usual // 2).max() == 115
    assert [scale(usual * 64).min(where=FAN.inside, initial=255) < 255 for _ in range(11)] == [
        False
    ] * 9 + [True] * 2


def test_a_settled_scale_serves_a_frame_that_would_be_refused():
    scale = IntensityScale()
    for _ in range(3):
        scale(FAN.image.astype("u2") * 257)
    assert scale(np.full((9, 9), 257 * 3, "u2")).max() == 3


def test_blank_and_dark_frames_are_named():
    speck = np.zeros((480, 320), np.uint8)
    speck[1:3, 1:3] = 200
    frames = (IMAGE * 0, IMAGE * 0 + 90, FAN.image // 6, FAN.image, speck)
    assert list(map(exposure_fault, frames)) == ["blank", "blank", "dark", None, None]
    assert measure_levels(np.uint8([[0, 100, 250, 40, 10]])) == (100, 0.25)
    assert measure_levels(IMAGE * 0) == (0, 0)


def test_the_models_see_an_overdriven_fan_at_the_usual_gain():
    picture = cv2.convertScaleAbs(FAN.image, alpha=2.2)
    picture[60:100, 130:170] = 255
    frame = decode(picture)
    np.testing.assert_array_equal(frame.image, picture)
    seen = frame.upright().image
    np.testing.assert_array_equal(seen > 0, FAN.inside)
    assert np.median(seen[FAN.inside]) == pytest.approx(65, abs=1.5)
    assert seen[80, [130, 133, 150]].tolist() == pytest.approx([146, 210, 255], abs=3)
    assert frame.upright().crop(Box(130, 80, 1, 1)) == seen[80, 130]
    for unharmed in (picture.clip(0, 249), np.where(picture == 255, picture, FAN.image)):
        assert declipped(unharmed) is unharmed


def test_a_coloured_crop_is_inverted_with_no_fan():
    crop = IMAGE[60:120, 90:150]
    frame = Decoder(SensorSettings()).decode(RawFrame(colour_table("viridis")[crop]))
    assert np.abs(frame.image.astype(int) - crop).max() <= 1
