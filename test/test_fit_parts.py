"""Surrounds, first guesses, estimates and drawings, each against values worked out by hand."""

import math

import cv2
import numpy as np
import pytest
from fans import RANGE, decode, decoder, draw_fan, speckle, written

from sonar_perception import SonarError
from sonar_perception.sonar import faded, graticule, guesses, lettering, surround
from sonar_perception.sonar.colormaps import ColourInverter
from sonar_perception.sonar.fan import Fan
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.sonar.layout import Layout

DRAWN = draw_fan()
IMAGE, INSIDE = DRAWN.image, DRAWN.inside
FAN = Fan(128, 248, 24, 240, -math.pi / 6, math.pi / 6)


def wedge(tip, top_row, height=220):
    """From a tip of this half width at row 200, widening by a quarter of a pixel a row."""
    rows, columns = np.indices((height, 240)) + 0.5
    lit = (abs(columns - 120) <= tip + (200 - rows) / 4) & (rows < 200) & (rows > top_row)
    return lit * np.uint8(90)


def test_a_pointed_wedge_gives_its_apex_and_scale():
    picture = wedge(4, 14)
    fan, has_scale = faded.estimate_fan(picture, [(0,)])
    assert has_scale
    assert fan[:4] == pytest.approx((120, 218.2, 0, 214.2), abs=0.3)
    assert fan.bearing_max == pytest.approx(1.2 * math.atan(0.25), abs=0.006)


@pytest.mark.parametrize(("tip", "top_row"), [(4, 40), (12, 14), (50, 14), (4, 0)])
def test_a_short_blunt_or_cut_wedge_gives_no_scale(tip, top_row):
    fan, has_scale = faded.estimate_fan(wedge(tip, top_row), [(0,)])
    assert (fan.apex_x, fan.direction, has_scale) == (120, 0, False)


def test_what_is_no_wedge():
    disc = cv2.circle(np.zeros((200, 200), np.uint8), (100, 100), 90, (90,), -1)
    lopsided = wedge(4, 14) * (np.arange(240) > 116)
    for picture in (disc, wedge(4, 110), wedge(4, 14)[:, 75:165], lopsided[:, 100:200]):
        assert faded.estimate_fan(np.ascontiguousarray(picture), [(0,)]) is None
    assert faded.estimate_fan(wedge(4, 14), []) is None


def test_guesses_from_the_bounds():
    corners = np.array([[10.5, 20.5], [109.5, 59.5]])
    disc, down, right, up, left = (np.array(fan) for fan in guesses._within_bounds(corners))
    half = math.pi / 2
    assert disc == pytest.approx((60, 40, 0, 20, -math.pi, math.pi, 0, 0, 0.4))
    assert down == pytest.approx((60, 60, 0, 40, -half, half, 0, 0, 0.8))
    assert right == pytest.approx((110, 40, 0, 100, -half, half, half, 0, 5))
    assert (*up[:2], *left[:2]) == pytest.approx((60, 20, 10, 40))


def test_guesses_from_sides_and_from_the_arc():
    outline = np.vstack([FAN.outline(), *FAN.parts(150)[2:]])
    sides = [FAN.from_polar(np.array([24.0, 240]), b) for b in (FAN.bearing_min, FAN.bearing_max)]
    for guess in guesses._between(*sides, outline, outline.mean(axis=0)):
        assert guess == pytest.approx(FAN, abs=1e-6)
    assert not list(guesses._between(sides[0], sides[0] + 9, outline, outline.mean(axis=0)))
    far_arc, near_arc = FAN.parts(250)[0], FAN.parts(25)[1]
    disc, lit = guesses._within_circle(np.vstack([far_arc, near_arc]), INSIDE * np.uint8(255))
    assert disc[:5] == pytest.approx((128, 248, 0, 240, -math.pi))
    assert lit[:6] == pytest.approx(FAN[:6], abs=0.01)
    assert math.cos(lit.direction) == pytest.approx(1, abs=1e-4)


def test_surround_colours_are_ranked_by_the_edge_that_they_line():
    picture = np.dstack([speckle((100, 100), seed) for seed in range(3)])
    picture[20:80, 20:80], picture[:, :10], picture[:10, 50:] = (9, 8, 7), (1, 2, 3), (60, 5, 200)
    picture[90:98, 90:98] = 250  # Too small.
    assert surround.surround_colours(picture) == [(1, 2, 3), (60, 5, 200), (9, 8, 7)]
    row = np.uint8([[36, 37, 43, 44, 200]])
    assert surround.differs(row, [(40,), (199,)], 3).tolist() == [[255, 0, 0, 255, 0]]


def test_probes_allow_for_a_noisy_surround():
    noisy = np.where(INSIDE, IMAGE + 60, 40 + np.indices(IMAGE.shape).sum(axis=0) % 3 - 1)
    known = Layout(noisy.astype(np.uint8), FAN, [(40,)], "fitted")
    for level, share in ((46, 0), (47, 1)):
        assert known.lit_shares(np.full_like(IMAGE, level))[0] == pytest.approx([share] * 4)
    exact = Layout(IMAGE, FAN, [(0,)], "fitted")
    for growth, holds in ((3, True), (13, False)):
        grown = cv2.dilate(IMAGE, np.ones((growth, growth), np.uint8))
        assert exact.contains(exact.lit_shares(grown)[0]) == holds


def test_a_screenshot_is_polar_only_in_a_stream_that_was():
    stream, framed = decoder(fov=60, range_max=RANGE), np.pad(speckle((120, 120)), 50)
    for _ in range(2):
        with pytest.raises(SonarError, match="does not look polar"):
            stream.decode(RawFrame(framed))
        stream.decode(RawFrame(speckle(framed.shape)))
    assert stream.decode(RawFrame(framed)).polar


def test_a_spoke_is_masked_at_one_width_all_along():
    picture = IMAGE.copy()
    picture[:, 127:129] = 255 * INSIDE[:, 127:129]
    lines = graticule.find_lines(picture, FAN, INSIDE)
    assert lines[[20, 110, 200]].sum(axis=1).tolist() == [4, 4, 4]
    assert lines[10:220, 127:129].all()


@pytest.mark.parametrize(
    ("face", "around", "corner", "is_logo"),
    [(250, 0, 60, True), (100, 200, 60, True), (230, 255, 60, False), (250, 0, 150, False)],
)
def test_a_logo_is_flat_unlike_the_surround_and_small(face, around, corner, is_logo):
    picture = np.where(INSIDE, IMAGE, around).astype(np.uint8)
    picture[20:corner, 2:corner] = face
    logos = lettering.find_logos(picture, INSIDE, around)
    assert logos[20:60, 2:60].mean() == is_logo
    assert logos.sum() <= 42 * 60 * is_logo


def comb(count, width=2, level=255, drop=0):
    """Upright strokes, 8 pixels high, like the letters of a word."""
    picture = np.full((200, 200), 60, np.uint8)
    for n in range(count):
        picture[50 + drop * n : 58 + drop * n, 50 + 6 * n : 50 + 6 * n + width] = level
    return picture


@pytest.mark.parametrize(
    ("picture", "alone", "among_lines"),
    [
        (comb(3), True, True),
        (comb(2), False, True),
        (comb(1), False, False),
        (comb(3, level=170), False, True),
        (comb(3, level=130), False, False),
        (comb(3, drop=2), False, False),
    ],
)
def test_what_passes_for_a_word(picture, alone, among_lines):
    for is_word, lines in ((alone, False), (among_lines, True)):
        text = lettering.find_text(picture, among_lines=lines)
        np.testing.assert_array_equal(text, (picture > 60) & is_word)


def test_crowded_strokes_are_text_only_on_calm_water():
    crowded = comb(3)
    crowded[66:72, 50:64:4] = 255
    assert lettering.find_text(crowded, among_lines=False)[50:60].any()
    crowded[100::3, ::3] = 255
    assert not lettering.find_text(crowded, among_lines=False)[50:60].any()


def test_colours_that_two_maps_share_are_refused():
    red_to_orange = np.zeros((8, 8, 3), np.uint8) + np.uint8([0, 120, 255])
    with pytest.raises(SonarError, match="no one colour map fits it"):
        ColourInverter()(red_to_orange)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"colormap": "jet"}, "these frames are not in colour"),
        ({"far_first": True}, "these pictures show a fan. If they are polar, set layout"),
        ({"mirror": True}, "a drawn fan gives positions only with range_max"),
    ],
)
def test_a_refused_setting_is_given_its_reason(settings, reason):
    with pytest.raises(SonarError, match=f"has no effect: {reason}$"):
        decode(written(IMAGE, "a", (2, 230)), **settings)
