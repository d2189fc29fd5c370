import numpy as np
import pytest

from sonar_perception import SonarError
from sonar_perception.boxes import (
    average_precision_of,
    greedy_matches,
    intersections,
    pairwise_iou,
    parse_box,
)
from sonar_perception.stamps import median_period, stamp_text


def test_shared_areas_and_iou():
    first, second = [(0, 0, 4, 2), (9, 9, 1, 1)], [(1, 1, 6, 3), (0, 0, 4, 2), (4, 0, 1, 1)]
    assert intersections(first, second).tolist() == [[3, 8, 0], [0, 0, 0]]
    np.testing.assert_allclose(pairwise_iou(first, second), [[3 / 23, 1, 0], [0, 0, 0]])
    assert pairwise_iou([], second).shape == (0, 3)
    assert pairwise_iou((1, 1, 0, 0), (1, 1, 0, 0)).tolist() == [[0]]


def test_each_object_is_matched_once_by_the_best_box_that_fits():
    iou = np.array([[0.4, 0.1], [0.6, 0.7], [0.5, 0.9], [0.9, 0.9]])
    assert greedy_matches(iou).tolist() == [-1, 1, 0, -1]
    assert greedy_matches(iou, 0.4).tolist() == [0, 1, -1, -1]
    assert iou[1, 1] == 0.7
    assert greedy_matches(np.zeros((2, 0))).tolist() == [-1, -1]


def test_average_precision_interpolates_over_101_recalls():
    assert average_precision_of(np.array([True, False, True]), 4) == pytest.approx(
        (26 + 25 * 2 / 3) / 101
    )
    assert average_precision_of(np.array([True]), 1) == 1
    assert average_precision_of(np.array([], bool), 0) == 0


@pytest.mark.parametrize(
    "text", ["0,2,1,4.5", "[0, 2, 1, 4.5]", "(0; 2; 1; 4.5)", " 0 2\t1 4.5", (0, 2, 1, 4.5)]
)
def test_a_box_as_people_type_it(text):
    assert parse_box(text, "roi") == (0, 2, 1, 4.5)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        *((text, "must be x,y,width,height") for text in ("1,2,3", "1,2,3,4,5", "a,b,c,d", 7)),
        *(
            (text, "needs x and y")
            for text in ("-1,2,3,4", "1,-2,3,4", "1,2,0.9,4", "1,2,3,0", "1,2,inf,4")
        ),
    ],
)
def test_a_bad_box_is_refused(text, reason):
    with pytest.raises(SonarError, match=f"^roi {reason}"):
        parse_box(text, "roi")


def test_stamps():
    assert [stamp_text(n) for n in (0, 1_700_000_000_000_000_001, -5 * 10**8)] == [
        "0.000000000",
        "1700000000.000000001",
        "-0.500000000",
    ]
    assert median_period([0, 0, 0, 1, 2, 1, 9]) == 1
    assert median_period([5, 5, 4]) is None
