"""The steps of finding a fan, each on its own. A whole fit hides a wrong step behind the others."""

import math

import cv2
import numpy as np
import pytest
from fans import RANGE, decode, decoder, draw_fan, ruled, speckle, written

from sonar_perception import SonarError
from sonar_perception.sonar import colormaps, faded, fitting, layout, layouts, wording
from sonar_perception.sonar.beams import Beams
from sonar_perception.sonar.crops import as_grey, resize
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.fan import Fan
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.sonar.intensity import IntensityScale, Scale
from sonar_perception.sonar.outline import fan_mask
from sonar_perception.sonar.outline_fit import Fit
from sonar_perception.sonar.polar import FanMap

DRAWN = draw_fan()
IMAGE, MASK = DRAWN.image, DRAWN.inside * np.uint8(255)
FAN = Fan(128, 248, 24, 240, -math.pi / 6, math.pi / 6)
RADII = np.hypot(*(np.indices(IMAGE.shape).T + 0.5 - (248, 128)).T)


def counted(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or real(*given))
    return calls


def credible(fan=FAN, support=1.0, picture=IMAGE, mask=MASK):
    return fitting._is_credible(Fit(fan, support), picture, mask)


def test_what_makes_a_fit_credible():
    assert credible()
    assert credible(support=0.6)
    hollow, spilling = MASK * (RADII > 225), np.full_like(MASK, 255)
    for mask in (hollow, spilling):
        assert credible(mask=mask)
        assert not credible(support=0.6, mask=mask)
    narrow = FAN._replace(bearing_min=-0.14, bearing_max=0.14)
    flat = np.zeros_like(IMAGE)
    assert credible(narrow, picture=flat)
    assert not credible(narrow, 0.8, flat)
    assert not credible(FAN._replace(near=232), picture=flat)  # Too little area.
    assert not credible(Fan(128, 120, 0, 45, -math.pi, math.pi), picture=flat)  # Too little span.
    fading = (120 + 9 * FAN.clearance(*np.indices(IMAGE.shape)[::-1])).clip(0, 255).astype("u1")
    assert not credible(picture=fading)


def test_a_small_picture_needs_a_flawless_upright_fan():
    small, flat = Fan(50, 100, 0, 95, -0.5, 0.5), np.zeros((100, 300), np.uint8)
    mask = (small.clearance(*np.indices(flat.shape)[::-1]) > 0) * np.uint8(255)
    assert credible(small, 1, flat, mask)
    assert not credible(small, 0.8, flat, mask)
    assert not credible(small._replace(direction=math.pi), 1, flat, mask)
    assert not credible(small._replace(bearing_min=-2, bearing_max=2), 1, flat, mask)


def test_pixels_are_read_where_points_lie():
    picture = np.arange(12, dtype=np.uint8).reshape(3, 4)
    points = np.array([[[0.9, 0.1], [2.2, 1.9], [9, 9], [-3, 1.5]]])
    assert fitting._at(picture, points).tolist() == [[0, 6, 11, 4]]
    mask = np.pad(np.full((100, 50), 255, np.uint8), ((0, 0), (0, 50)))
    shares = fitting._lit_shares(mask, Fan(50, 100, 0, 90, -0.5, 0.5), np.array([30.0, 130.0]))
    assert shares.tolist() == [0.5, 0]


@pytest.mark.parametrize(
    ("mask", "near"),
    [
        (MASK, 24),
        (MASK * (RADII > 100), 100),
        (MASK * ((RADII > 100) | (abs(RADII - 50) < 2)), 100),
        (np.full_like(MASK, 255), 13),  # The picture ends there.
    ],
)
def test_the_near_arc(mask, near):
    assert fitting._with_near_arc(FAN._replace(near=7), mask).near == pytest.approx(near, abs=1)


def test_text_is_told_from_specks_of_echo():
    picture = np.zeros((60, 90), np.uint8)
    picture[5:35, 5:35] = 200  # Flat, but the largest.
    picture[45:50, 5:10] = 100  # Flat, but dim.
    picture[45:50, 20:25], picture[47, 22] = 90, 220  # Bright at its peak alone.
    echoes = picture > 0
    picture[45:52, 60:62], picture[45:52, 62] = 220, 90
    np.testing.assert_array_equal(
        faded._without_text(picture, (picture > 0) * np.uint8(255)), echoes
    )


def test_probes_tell_how_a_picture_fills_a_layout():
    known = layout.Layout(IMAGE, FAN, [(0,)], "fitted")
    radii, bearings = FAN.to_polar(*np.unravel_index(known.interior, IMAGE.shape)[::-1])
    assert (radii.min(), radii.max()) == pytest.approx((28, 236), abs=2)
    assert (bearings.min(), bearings.max()) == pytest.approx((-0.5, 0.5), abs=0.05)
    outer, inner = known.lit_shares(IMAGE)
    assert (outer.max(), inner.min()) == pytest.approx((0, 1), abs=0.05)
    assert known.is_filled_like(inner - (0.45, 0, 0, 0, 0))
    assert not known.is_filled_like(inner - (0.55, 0, 0, 0, 0))
    known.accept(inner * 0)
    assert known.is_filled_like(inner * 0.1)
    assert known.contains(outer + 0.2)
    assert not known.contains(outer + (0, 0, 0.3, 0))
    assert known.shares_apex_with(FAN._replace(apex_x=132))
    assert not known.shares_apex_with(FAN._replace(apex_y=254))


def test_a_settled_stream_is_seldom_searched(monkeypatch):
    fits = counted(monkeypatch, layouts, "fit_fan")
    searches = counted(monkeypatch, layout, "find_drawings")
    stream = decoder()
    stream.settle([RawFrame(IMAGE)] * 300)
    assert (len(fits), len(searches)) == (1, 3)
    stream.settle([RawFrame(IMAGE * (IMAGE > 200))] * 5)
    assert (len(fits), len(searches)) == (2, 3)
    stream.settle([RawFrame(ruled(IMAGE, DRAWN))] * 5)
    assert (len(fits), len(searches)) == (2, 4)


def test_a_stream_with_no_fan_is_seldom_searched(monkeypatch):
    fits, stream = counted(monkeypatch, layouts, "fit_fan"), Decoder()
    noise = speckle((64, 64))
    for frames, expected in ((3, 3), (253, 3), (1, 4), (5, 4)):
        stream.settle([RawFrame(noise)] * frames)
        assert len(fits) == expected
    stream.settle([RawFrame(np.where(np.arange(64) < 32, noise, 0).astype("u1"))] * 4)
    assert len(fits) == 5
    stream.settle([RawFrame(noise[:20])])
    assert len(fits) == 5


def test_the_layouts_of_a_few_sizes_are_kept(monkeypatch):
    fits, stream = counted(monkeypatch, layouts, "fit_fan"), decoder()
    for margin, expected in ((0, 1), (1, 2), (2, 3), (3, 4), (0, 4), (4, 5), (0, 5), (1, 6)):
        stream.decode(RawFrame(np.pad(IMAGE, margin)))
        assert len(fits) == expected


def test_new_text_is_found_within_the_search_period():
    stream, lettered = decoder(), written(IMAGE, "GAIN 40", (120, 60))
    stream.settle([RawFrame(IMAGE)] * 3 + [RawFrame(lettered)] * 256)
    assert stream.decode(RawFrame(lettered)).image[45:65, 115:190].max() < 150


def test_the_decoder_says_what_it_took_a_frame_for():
    stream = Decoder()
    beams = Beams(np.linspace(1, 2, 8), np.linspace(-0.3, 0.3, 6))
    for raw, form in (
        (RawFrame(np.dstack([IMAGE] * 3)[..., ::-1]), "256x235 uint8 colour, fan"),
        (RawFrame(speckle((8, 6)).astype("u2") * 16, beams=beams), "6x8 uint16, polar"),
        (RawFrame(speckle((8, 6)) / 255), "6x8 float64, plain"),
    ):
        frame = stream.decode(raw)
        assert (stream.form, bool(stream.drawn)) == (form, form.endswith("fan"))
    np.testing.assert_array_equal(frame.image, speckle((8, 6)))
    with pytest.raises(SonarError, match=r"^beam_major has no effect: these frames are pictures"):
        decode(IMAGE, beam_major=True)


def test_layout_fan_warns_once_and_not_of_a_blank_frame(caplog):
    stream = decoder(layout="fan", range_max=RANGE, mirror=True)
    blank = stream.decode(RawFrame(np.zeros((50, 80), np.uint8)))
    assert blank.geometry.forward_and_left(0.0, 0.0) == pytest.approx((10, -8))
    assert not caplog.messages
    stream.settle([RawFrame(speckle((50, 80)))] * 2)
    assert [message[:13] for message in caplog.messages] == ["no fan shows,"]


def test_a_fan_in_words():
    assert wording.port_side(FAN) == (
        "the fan has its apex down, and port is taken to be at the picture's left: set mirror to "
        "swap the sides"
    )
    disc = FAN._replace(bearing_min=-math.pi, bearing_max=math.pi, mirrored=True)
    assert wording.port_side(disc).startswith(
        "the fan is a full circle, with straight ahead at the top, and port is taken to be at the "
        "picture's right: drop"
    )
    assert wording.described(FAN._replace(direction=1.75, stretch=1.25), "given") == (
        "as fan_axis gives it, apex at 128,248, radius 24 to 240 px, 60 degrees wide, "
        "turned 10 degrees anticlockwise, pixels 1.25 times as wide as long"
    )
    assert wording.fan_axis_of(FAN) == "128,248,128,8"


def test_colours_are_judged_without_black_and_white():
    row = np.uint8(
        [[[0, 0, 0], [4, 4, 4], [4, 4, 5], [249, 250, 250], [250, 250, 250], [9, 0, 99]]]
    )
    assert colormaps._sample(row, None).tolist() == [[4, 4, 5], [249, 250, 250], [9, 0, 99]]
    assert colormaps._sample(row, np.array([0, 5])).tolist() == [[9, 0, 99]]
    assert len(colormaps._sample(np.full((400, 400, 3), 99, np.uint8), None)) == 1600


def test_which_scales_agree():
    usual = Scale("display", 100)
    whites = (24, 25, 100, 400, 401)
    assert [usual.agrees_with(Scale("display", w)) for w in whites] == [0, 1, 1, 1, 0]
    assert not usual.agrees_with(Scale("linear", 100))
    assert Scale("db", 0).agrees_with(Scale("db", 0))
    assert not Scale("db", 80).agrees_with(Scale("db", 0))


@pytest.mark.parametrize(
    ("arguments", "levels"),
    [
        ((), [0, 10, 100]),
        (("display", 255), [0, 10, 100]),
        (("display", 100), [0, 26, 255]),
        (("7",), [0, 20, 201]),
        (("8", 200), [0, 13, 128]),
        (("linear",), [0, 165, 229]),
    ],
)
def test_bytes_are_rescaled_only_when_asked(arguments, levels):
    assert IntensityScale(*arguments)(np.uint8([[0, 10, 100]])).tolist() == [levels]


def test_a_fan_map_is_kept_only_for_ranges_that_scale():
    beams = Beams(np.linspace(1, 4, 300), np.linspace(-0.5, 0.5, 20))
    known = FanMap(beams)
    scaled = beams._replace(ranges=beams.ranges * 1.1)
    assert known.fits(scaled)
    assert known.metres_per_pixel(scaled) == pytest.approx(1.1 * known.metres_per_pixel(beams))
    assert known.fits(beams._replace(ranges=beams.ranges / 10))
    for ranges in (beams.ranges + 0.01, beams.ranges[:-1], beams.ranges * 0):
        assert not known.fits(beams._replace(ranges=ranges))
    assert not known.fits(beams._replace(bearings=-beams.bearings))


def test_crops_are_stretched_bilinearly():
    squares = resize([np.uint8([[0, 100]]), np.uint8([[7]])], 4)
    assert squares.shape == (2, 1, 4, 4)
    assert squares[:, 0, 0].tolist() == [[0, 25, 75, 100], [7] * 4]
    for wrong in (np.zeros((2, 2)), np.zeros((2, 2, 3), "u1"), np.zeros((0, 2), "u1")):
        with pytest.raises(SonarError, match=r"^a crop must be a grey uint8 array"):
            as_grey(wrong)


def test_a_fan_mask_closes_the_shadows():
    shadowed = cv2.circle(IMAGE.copy(), (128, 100), 20, (0,), -1)
    np.testing.assert_array_equal(fan_mask(shadowed), DRAWN.inside)
    assert fan_mask(np.uint8([[0, 1], [1, 0], [0, 0], [1, 0]])).T.tolist() == [
        [0, 1, 1, 1],
        [1, 0, 0, 0],
    ]
