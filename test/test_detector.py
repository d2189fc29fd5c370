import cv2
import msgspec
import numpy as np
import pytest
from onnx import TensorProto, helper

from sonar_perception.errors import SonarError
from sonar_perception.models.card import DetectorCard
from sonar_perception.models.detector import Detector, network_inputs
from sonar_perception.models.detector_boxes import Candidates, nms_with_voting
from sonar_perception.models.detector_design import DetectorDesign, View
from sonar_perception.models.detector_levels import levelling_table
from sonar_perception.models.onnx.graphs import serialise_nodes
from sonar_perception.models.onnx.runtime import Runtime

FORMAT_1_CARD = b'{"provenance": {"data": "none"}, "int8_ranges": {}}'


def brightness_detector(stride=4, **design):
    """Each cell scores its own brightness, and draws a box 20 pixels wide and 12 high."""
    weights = np.zeros((5, 1, stride, stride), np.float32)
    weights[0] = 0.05 / stride**2
    bias = np.array([-9, *np.log([10, 6, 10, 6])], np.float32)
    graph = serialise_nodes(
        [helper.make_node("Conv", ["frames", "w", "b"], ["cells"], strides=[stride] * 2)],
        [helper.make_tensor_value_info("frames", TensorProto.FLOAT, ["n", 1, "h", "w"])],
        "cells",
        {"w": weights, "b": bias},
    )
    card = msgspec.json.decode(FORMAT_1_CARD, type=DetectorCard)
    if design:
        card = msgspec.structs.replace(card, stride=stride, **design)
    return Detector(card, graph, Runtime())


def two_spots():
    image = np.zeros((480, 340), np.uint8)
    image[10:470, 20:330] = 40
    image[100:118, 60:78], image[300:318, 250:268] = 250, 225
    return image


def test_a_format_1_detector_gives_the_boxes_that_it_always_gave():
    boxes, scores = brightness_detector().propose(two_spots(), 0.2)
    assert boxes.tolist() == [[41, 93, 53, 32], [231, 292, 53, 32]]
    assert scores == pytest.approx([0.6108, 0.5124], abs=1e-4)


def test_the_card_sets_the_stride_the_rows_and_the_views():
    detector = brightness_detector(stride=8, rows=460, views=(View(1, mirrored=True),))
    x, y, width, height = detector.propose(two_spots(), 0.9)[0][0]
    assert (width, height) == (20, 12)
    assert (x + width / 2, y + height / 2) == pytest.approx((69, 109), abs=4)


def test_calibration_changes_the_scores_and_not_the_boxes():
    boxes, raw = brightness_detector().propose(two_spots(), 0.55)
    curved = brightness_detector(calibration=((0, 0), (0.55, 0.2), (0.75, 0.8), (1, 1)))
    same_boxes, scores = curved.propose(two_spots(), 0.2)
    assert same_boxes.tolist() == boxes.tolist() == [[41, 93, 53, 32]]
    assert scores == pytest.approx(0.2 + 3 * (raw - 0.55))
    with pytest.raises(msgspec.ValidationError, match="calibration must rise"):
        msgspec.json.decode(b'{"calibration": [[0, 0], [2, 0.5], [1, 1]]}', type=DetectorDesign)


@pytest.mark.parametrize(("large_side", "odds_ratio"), [(24, 1), (240**0.5 / 2, 4)])
def test_only_large_boxes_gain_from_the_prior(monkeypatch, large_side, odds_ratio):
    monkeypatch.setattr("sonar_perception.models.detector_boxes.LARGE_SIDE", large_side)
    plain, favoured = (
        brightness_detector(views=(View(1),), large_prior=power).propose(two_spots(), 0.01)[1][0]
        for power in (0, 2)
    )
    assert favoured / (1 - favoured) == pytest.approx(odds_ratio * plain / (1 - plain), rel=1e-3)


def test_a_wide_fan_is_scaled_to_the_cards_area():
    design, fan = (
        DetectorDesign(rows=256, views=(View(1),), max_aspect=1),
        np.ones((500, 2000), "u1"),
    )
    assert [view.frames.shape for view in network_inputs(fan, design)] == [(1, 1, 128, 512)]


def test_a_black_frame_has_no_proposals():
    assert len(brightness_detector(levelled=True).propose(np.zeros((50, 50), np.uint8), 0)[0]) == 0


def test_a_card_with_an_impossible_stride_is_refused():
    with pytest.raises(msgspec.ValidationError, match="stride"):
        msgspec.json.decode(b'{"stride": 0}', type=DetectorDesign)


def test_a_graph_with_other_outputs_is_refused():
    frames = helper.make_tensor_value_info("frames", TensorProto.FLOAT, ["n", 1, "h", "w"])
    graph = serialise_nodes(
        [helper.make_node("Relu", ["frames"], ["cells"])], [frames], "cells", {}
    )
    with pytest.raises(SonarError, match="five finite maps"):
        Detector(brightness_detector().card, graph, Runtime()).prepare()


@pytest.mark.parametrize("gain", [0.3, 2])
def test_levelling_undoes_gain_and_leaves_out_what_is_black(gain):
    image = np.random.default_rng(0).gamma(6, 7, (90, 90)).clip(5, 125).astype(np.uint8)
    changed = np.pad(cv2.convertScaleAbs(image, alpha=gain), ((0, 0), (0, 200)))
    plain, levelled = (cv2.LUT(i, levelling_table(i))[:, :90].astype(int) for i in (image, changed))
    assert (plain.mean(), plain.std()) == pytest.approx((72, 24), abs=1)
    assert np.abs(plain - levelled).mean() < 2


def _view(boxes, scores, resolved_side=0):
    return Candidates(np.reshape(boxes, (-1, 4)).astype(float), np.float32(scores), resolved_side)


def test_overlapping_boxes_vote_and_the_views_scores_are_averaged():
    first = _view([[0, 0, 10, 10], [50, 0, 10, 10]], [0.8, 0.7])
    boxes, scores = nms_with_voting([first, _view([[1, 0, 10, 10]], [0.4])], 0.3, 100, 1)
    assert boxes == pytest.approx(np.array([[0.2, 0, 10, 10], [50, 0, 10, 10]]))
    assert scores == pytest.approx([0.6, 0.35])


def test_a_view_too_coarse_for_a_box_does_not_count_against_it():
    fine = _view([[0, 0, 10, 10], [50, 0, 80, 80]], [0.8, 0.8], resolved_side=10)
    assert nms_with_voting([fine, _view([], [], 40)], 0.1, 100, 1)[1] == pytest.approx(
        [0.8, 0.4], abs=0.01
    )


def test_past_the_limit_only_sure_boxes_are_kept():
    view = _view([[20 * n, 0, 10, 10] for n in range(4)], [0.9, 0.8, 0.3, 0.2])
    assert [len(nms_with_voting([view], 0.1, limit, 0.5)[0]) for limit in (1, 3, 9)] == [2, 3, 4]
