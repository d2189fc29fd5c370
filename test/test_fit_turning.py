"""Objects far from straight ahead reach the networks upright, by every path."""

import math

import cv2
import numpy as np
import pytest
from fans import RANGE, decode, draw_fan

import sonar_perception as sp
from sonar_perception.datasets.lessons import stored_lessons, write_lessons
from sonar_perception.datasets.store import read_dataset
from sonar_perception.models.detector import Detector
from sonar_perception.models.lesson_store import Entry
from sonar_perception.models.sectors import detector_for
from sonar_perception.sonar.crops import cut


def with_shadow(fov, degrees, turns=0):
    """A frame with a bright disc at this bearing and a shadow behind it, and the box of both."""
    drawn = draw_fan(fov, 200, margin=30, target=(7.0, math.radians(degrees)))
    picture = cv2.circle(drawn.image.copy(), drawn.at(0.78, degrees), 7, (5,), -1)
    marks = np.zeros_like(picture)
    cv2.circle(marks, drawn.at(0.74, degrees), 20, (1,), -1)
    box = sp.Box(*cv2.boundingRect(np.rot90(marks, turns).copy()))
    return decode(np.rot90(picture, turns).copy(), range_max=RANGE), box


@pytest.mark.parametrize(
    ("fov", "degrees", "turns"), [(130, 50, 0), (130, -40, 1), (180, -80, 2), (360, 150, 0)]
)
def test_a_shadow_falls_upwards_at_any_bearing(fov, degrees, turns):
    frame, box = with_shadow(fov, degrees, turns)
    crop = frame.upright().crop(box)
    echo, shadow = (np.argwhere(part).mean(axis=0) for part in (crop > 200, crop < 15))
    assert (*echo, *shadow) == pytest.approx((28, 20, 12, 20), abs=2)


def test_a_crop_near_straight_ahead_or_around_the_apex_is_not_resampled():
    frame, box = with_shadow(360, 15)
    for kept in (box, sp.Box(0, 0, 440, 460)):
        np.testing.assert_array_equal(frame.upright().crop(kept), cut(frame.image, kept))


def test_lessons_and_data_sets_hold_the_crop_that_the_pipeline_sees(tmp_path):
    frame, box = with_shadow(130, 50, turns=1)
    lesson, seen = sp.Lesson(frame, [(box, "mine")], complete=False), frame.upright().crop(box)
    write_lessons(tmp_path / "set", [lesson])
    live = Entry.of(1, lesson).lesson(sp.Frame(lesson.scene.image))
    for taught in (lesson, live, *stored_lessons(tmp_path / "set")):
        np.testing.assert_array_equal(taught.scene.crops(), [seen])
    np.testing.assert_array_equal(read_dataset(tmp_path / "set").crops, [seen])


class UprightOnly(Detector):
    """It finds a bright disc only where a shadow lies straight above it."""

    def propose(self, image, *_):
        x, y, width, height = cv2.boundingRect(cv2.medianBlur(image, 3) // 200)
        is_found = width and y > 9 and 0 < image[y - 9, x + width // 2] < 15
        boxes = np.array([[x, y, width, height]])[: int(is_found)]
        return boxes, np.ones(len(boxes), np.float32)


@pytest.mark.parametrize(("fov", "degrees"), [(180, 80), (180, -30), (360, 180), (360, -100)])
def test_a_wide_fan_is_searched_in_upright_sectors(fov, degrees):
    view, blind = with_shadow(fov, degrees)[0].upright(), UprightOnly(None, b"", None)
    assert not len(blind.propose(view.image)[0])
    [box], _ = detector_for(blind, view.fan).propose(view.image, 0.5)
    assert box == pytest.approx(cv2.boundingRect(cv2.medianBlur(view.image, 3) // 200), abs=2)


def test_a_fan_of_130_degrees_takes_one_pass():
    blind = UprightOnly(None, b"", None)
    assert detector_for(blind, with_shadow(130, 0)[0].upright().fan) is blind
