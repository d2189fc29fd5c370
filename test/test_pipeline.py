from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

import sonar_perception as sp
from sonar_perception.boxes import pairwise_iou
from sonar_perception.evaluation.detection import ScoredFrame, match_boxes


@pytest.fixture
def pipeline(taught):
    return sp.Pipeline(sp.load_model(taught))


@pytest.mark.parametrize("scale", [0.6, 1, 2.5])
def test_objects_are_found_and_named_at_any_resolution(pipeline, dive, scale):
    right = total = 0
    for frame, boxes in dive[::4]:
        found = pipeline.process(cv2.resize(frame.image, None, fx=scale, fy=scale))
        truth = [box._replace(box=np.multiply(box.box, scale)) for box in boxes]
        right += sum(
            claim is not None for claim in match_boxes(ScoredFrame(truth, found), named=True)
        )
        total += len(boxes)
    assert right >= 0.85 * total


def test_an_empty_fan_and_a_black_frame_hold_nothing(pipeline, dive):
    fan = dive[0][0].image
    speckle = np.random.default_rng(0).normal(85, 8, fan.shape).astype(np.uint8) * (fan > 0)
    assert pipeline.process(speckle) == pipeline.process(np.zeros_like(fan)) == []


def test_a_bare_image_keeps_no_state_and_gets_no_position(pipeline, dive):
    first, _, again = (pipeline.process(dive[n][0].image) for n in (0, 9, 0))
    assert [(d.box, d.score) for d in first] == [(d.box, d.score) for d in again]
    assert {(d.track_id, d.position) for d in first} == {(None, None)}


def test_each_object_keeps_one_track(pipeline, dive):
    ids = {}
    for frame, in_view in dive[:10]:
        found, boxes = pipeline.process(frame), in_view[:3]  # A second crate comes into view.
        for (_, label), overlap in zip(
            boxes, pairwise_iou([b for b, _ in boxes], [d.box for d in found]), strict=True
        ):
            if overlap.max() > 0.5:
                ids.setdefault(label, set()).add(found[overlap.argmax()].track_id)
    assert [len(seen) for seen in ids.values()] == [1, 1, 1]


def test_tracks_reset_when_time_jumps_back_or_the_range_changes(pipeline, dive):
    frame = dive[5][0]
    farther = frame._replace(geometry=replace(frame.geometry, range_max=9))
    ids = [{d.track_id for d in pipeline.process(f)} for f in (frame, frame, dive[4][0], farther)]
    assert ids[0] == ids[1] != set()
    assert all(a.isdisjoint(b) for a, b in pairwise(ids[1:]))


def test_given_regions_always_get_one_result_each(model, dive):
    image = dive[0][0].image
    [whole] = sp.Pipeline(model, regions="frame").process(image)
    [part] = sp.Pipeline(model, roi="210,20,30,40").process(image)
    assert (whole.box, part.box) == ((0, 0, *image.shape[::-1]), (210, 20, 30, 40))
    np.testing.assert_array_equal(part.features, model.embed([image[20:60, 210:240]])[0])
    boxes = [(0, 0, 5, 5), (200, 200, 50, 50)]
    assert [d.box for d in sp.Pipeline(model, regions="topic").process(image, boxes)] == boxes


def test_limits_and_bad_settings_are_refused(model, dive):
    image = dive[0][0].image
    with pytest.raises(sp.SonarError, match="does not fit"):
        sp.Pipeline(model, roi=(500, 0, 100, 100)).process(image)
    with pytest.raises(sp.SonarError, match="limit"):
        sp.Pipeline(model).process(image, [(0, 0, 5, 5)] * 1001)
    with pytest.raises(sp.SonarError, match="threshold"):
        sp.Pipeline(model, threshold=2)


def test_a_model_is_loaded_by_its_path(taught):
    assert sp.Pipeline(str(taught)).model.labels == ["crate", "ring", "wheel"]


def test_no_name_is_reported_under_the_threshold(pipeline, dive):
    frame = dive[0][0]
    regions = pipeline.extract_regions(frame)
    doubtful = regions._replace(evidence=regions.evidence.copy())
    doubtful.evidence[:, :3] = (0.5, 0.5, 0.5)
    found = pipeline.with_threshold(0.4).track_and_classify(frame, doubtful)
    assert len(found) == (regions.objectness >= 0.4).sum() > 0
    assert all(d.label == "unknown" and d.score == d.objectness >= 0.4 for d in found)
    given = doubtful._replace(objectness=None)
    for threshold, label in ((None, "crate"), (0.4, "unknown")):
        topic = sp.Pipeline(pipeline.model, regions="topic", threshold=threshold)
        assert {d.label for d in topic.track_and_classify(frame, given)} == {label}


def test_one_pass_serves_every_higher_threshold(pipeline, dive):
    frame = dive[3][0]
    regions = pipeline.with_threshold(0.05).extract_regions(frame)
    for threshold in (0.3, 0.7):
        later = pipeline.with_threshold(threshold).track_and_classify(frame, regions)
        direct = pipeline.with_threshold(threshold).process(frame)
        assert [(d.box, d.label) for d in later] == [(d.box, d.label) for d in direct]


def test_a_model_without_classes_finds_objects(model, dive):
    found = sp.Pipeline(replace(model, head=None)).process(dive[0][0])
    assert {(d.label, d.score == d.objectness) for d in found} == {("object", True)}


def test_a_foreign_stream_is_reported_until_it_ends(taught, dive):
    pipeline = sp.Pipeline(taught, regions="topic")
    streaks = np.random.default_rng(0).exponential(size=(len(dive[0][0].image), 1))
    for frame, boxes in dive[:4]:
        foreign = frame._replace(image=(frame.image * streaks / 2).clip(0, 255).astype("u1"))
        found = pipeline.process(foreign, [box for box, _ in boxes])
    assert {d.label for d in found} == {"unknown"}
    assert "unlike those that taught was taught on" in pipeline.foreign_warning
    for frame, boxes in dive[:8]:
        pipeline.process(frame, [box for box, _ in boxes])
    assert pipeline.foreign_warning is None


def test_a_turned_fan_gives_the_same_objects_in_its_own_pixels(pipeline, dive):
    image = dive[0][0].image
    upright, turned = pipeline.process(image), pipeline.process(np.rot90(image, 2))
    height, width = image.shape
    for first, second in zip(upright[:3], turned[:3], strict=True):
        x, y, w, h = first.box
        assert pairwise_iou((width - x - w, height - y - h, w, h), second.box) > 0.8
        assert np.corrcoef(first.features, second.features)[0, 1] > 0.9
