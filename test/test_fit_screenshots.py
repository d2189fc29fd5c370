"""Random screenshots that the fit once placed wrongly, or refused although they are plain."""

import sys
from pathlib import Path

import cv2
import pytest
from fans import RANGE, decode, decoder, draw_fan, jpeg

from sonar_perception import SonarError
from sonar_perception.datasets import watertank
from sonar_perception.sonar.frame import RawFrame

sys.path.append(str(Path(__file__).parents[1]))  # The benchmarks are not installed.
from benchmarks.screenshots import random_screenshot, verdict
from benchmarks.viewers import VIEWERS

ONCE_WRONG = (810, 864, 872, 1226, 1242, 2011, 2040, 2063, 2086, 2089, 2103, 2104)
ONCE_REFUSED = (2022, 2025, 2028, 2034, 2048, 2080, 2106, 2119)


@pytest.mark.parametrize("seed", ONCE_WRONG)
def test_no_screenshot_is_misplaced(seed):
    assert verdict(random_screenshot(seed)) in ("right", "refused")


@pytest.mark.parametrize("seed", ONCE_REFUSED)
def test_a_cluttered_screenshot_is_placed(seed):
    assert verdict(random_screenshot(seed)) == "right"


def test_a_screenshot_of_a_narrow_resized_fan_keeps_its_oblong_pixels(debris):
    image = watertank.load_frames(debris, "train")[480].image
    plain = decode(image).fan
    shown = decode(VIEWERS["screenshot"](image, plain).picture).fan
    assert plain.stretch == pytest.approx(1.24, abs=0.02)
    assert (shown.stretch, shown.fov) == pytest.approx((plain.stretch, plain.fov), abs=0.02)


def test_a_fan_too_small_to_place_gives_boxes_but_no_positions():
    picture = jpeg(draw_fan(20, 130, margin=45).image, 60)
    assert decode(picture).fan.far == pytest.approx(130, abs=8)
    with pytest.raises(SonarError, match=r"too small, blurred or hidden .* Set fan_axis \(perhaps"):
        decode(picture, range_max=RANGE)


def test_a_frame_that_cannot_be_placed_does_not_settle_its_stream():
    drawn, stream = draw_fan(24, 200, margin=45), decoder()
    stream.decode(RawFrame(jpeg(drawn.image // 3, 20)))
    assert stream.drawn.origin == "rough"
    stream.settle([RawFrame(drawn.image)] * 2)
    assert stream.drawn.origin == "fitted"


@pytest.mark.parametrize("quality", [100, 70])
@pytest.mark.parametrize(("fov", "gap"), [(70, 14), (130, 20), (360, 12), (360, 30)])
def test_a_bezel_is_not_taken_for_the_far_arc(fov, gap, quality):
    drawn = draw_fan(fov, margin=45, near=0)
    picture, outer = drawn.image.copy(), drawn.radius + gap
    cv2.ellipse(picture, drawn.apex, (outer, outer), -90, -fov / 2, fov / 2, 200, 2, cv2.LINE_AA)
    for side in (-fov / 2, fov / 2) if fov < 360 else ():
        cv2.line(picture, drawn.apex, drawn.at(outer / drawn.radius, side), 200, 1, cv2.LINE_AA)
    try:
        far = decode(jpeg(picture, quality), range_max=RANGE).fan.far
    except SonarError as error:
        assert "fan_axis" in str(error)  # noqa: PT017
    else:
        assert far == pytest.approx(drawn.radius, rel=0.01)
