"""Teaching from boxed frames."""

import copy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from clutter import cluttered, names_at

import sonar_perception as sp
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.models.box_coding import (
    Proposals,
    apply_offsets,
    nms_with_box_voting,
    offsets_between,
)
from sonar_perception.models.catalogue import TEACHING_BASE
from sonar_perception.models.embeddings import normalise
from sonar_perception.models.held_out_frames import Counts
from sonar_perception.models.lesson_cache import LessonCache
from sonar_perception.models.lessons import Lesson
from sonar_perception.models.refiner import OFFSETS, SUPPORT
from sonar_perception.models.refiner_samples import draw_samples
from sonar_perception.models.refiner_selection import HeldOutFrame, Steps, choose_steps
from sonar_perception.models.teacher import Teacher
from sonar_perception.sonar.crops import cut

from helpers import write_images


@pytest.fixture(scope="module")
def base():
    return sp.load_model(TEACHING_BASE)


@pytest.fixture(scope="module")
def lessons():
    return [cluttered(seed)[0] for seed in range(12)]


@pytest.fixture(scope="module")
def teacher(base):
    return Teacher(base)


@pytest.fixture(scope="module")
def result(teacher, lessons):
    return teacher.fit(lessons)


def counts(model, seeds=range(100, 110)):
    pipeline, frames = sp.Pipeline(model, track=False), []
    for lesson, _ in map(cluttered, seeds):
        found = pipeline.process(lesson.frame)
        boxes = np.array([d.box for d in found], float).reshape(-1, 4)
        frames.append((lesson.scene, Proposals(boxes, np.array([d.score for d in found]))))
    return Counts.of(frames)


def test_teaching_finds_what_was_boxed_and_nothing_else(base, result):
    before, after = counts(base), counts(result.model)
    assert before.missed + before.false >= 10
    assert after.found >= 9
    assert after.false <= 1
    lesson = cluttered(100)[0]
    assert names_at(result.model, lesson.frame, lesson.boxes[0][0]) == ["cross"]


def test_the_held_out_check_counts_every_object(result):
    check = result.check
    assert (check.frames, check.found + check.missed) == (12, 12)
    assert check.found >= check.named >= 10
    assert check.before.missed + check.before.false >= 12
    assert f"found {check.found}, missed {check.missed}, false {check.false}" in check.describe()


def test_a_saved_model_gives_the_same_detections(result, lessons):
    result.model.save("mine.sonar")
    first, second = (sp.Pipeline(m).process(lessons[0].frame) for m in (result.model, "mine.sonar"))
    assert [(d.box, d.score) for d in first] == [(d.box, d.score) for d in second] != []
    prints = {print_ for o in sp.load_model("mine.sonar").origins() for print_ in o.sources}
    assert prints >= {fingerprint(lesson.frame.image) for lesson in lessons}


def test_a_refit_runs_no_network_on_what_it_has_seen(teacher, result, lessons, monkeypatch):
    monkeypatch.setattr(result.model.detector, "propose", None)
    assert teacher.fit(lessons).model.digest == result.model.digest


def held_out(candidates, scores, outputs):
    scene = Lesson(sp.Frame(np.ones((99, 99), "u1")), [((10, 10, 20, 20), "a")]).scene
    given = Proposals(np.array(candidates, float), np.array(scores, "f4"))
    return [HeldOutFrame(scene, 0, given, len(scores), np.array(outputs, "f4"))]


@pytest.mark.parametrize(
    ("first", "scores", "quality", "steps"),
    [
        ((10, 10, 20, 20), (0.9, 0.1), 1, (False, False)),
        ((10, 10, 20, 20), (0.6, 0.9), 1, (True, False)),
        ((2, 10, 20, 20), (0.9, 0.1), 0, (False, True)),
        ((2, 10, 20, 20), (0.6, 0.9), 1, (True, True)),
    ],
)
def test_only_the_steps_that_help_are_kept(first, scores, quality, steps):
    outputs = [(quality, 1, 0.4, 0, 0, 0), (1 - quality, 1, 0, 0, 0, 0)]
    frames = held_out([first, (60, 60, 20, 20)], scores, outputs)
    chosen, _ = choose_steps(frames, 1, 0.45, can_search=True)
    assert chosen._replace(prior_weight=0) == Steps(*steps)


def test_offsets_move_a_box_onto_its_target():
    box, target = np.array([[10.0, 20, 30, 40]]), np.array([[25.0, 10, 60, 20]])
    np.testing.assert_allclose(offsets_between(box, target), [[1, -0.5, 0.693, -0.693]], atol=1e-3)
    np.testing.assert_allclose(apply_offsets(box, offsets_between(box, target)), target, atol=1e-4)


def test_suppression_merges_overlaps_and_drops_parts():
    boxes = np.array([[0, 0, 10, 10], [2, 0, 10, 10], [3, 3, 2, 2], [9, 0, 10, 10]], float)
    kept = nms_with_box_voting(Proposals(boxes, np.array([0.8, 0.4, 0.3, 0.95])))
    assert kept.scores.tolist() == [0.95, 0.8]
    np.testing.assert_allclose(kept.boxes, [[9, 0, 10, 10], [0.4, 0, 10, 10]], atol=1e-6)


def test_ignored_regions_are_neither_found_nor_false():
    lesson = Lesson(
        sp.Frame(np.ones((99, 99), "u1")), [((0, 0, 9, 9), "a")], ignored=[(50, 0, 49, 99)]
    )
    boxes = np.array([[0, 0, 9, 9], [0, 0, 9, 8], [60, 5, 9, 9], [20, 50, 9, 9]], float)
    assert Counts.of([(lesson.scene, Proposals(boxes, np.ones(4)))]) == Counts(1, 0, 2)


def test_what_is_not_boxed_in_a_partly_labelled_frame_is_still_found(base, lessons):
    taught = Teacher(base).fit(replace(lesson, complete=False) for lesson in lessons[:6])
    assert taught.check is None
    assert counts(taught.model).found >= 8
    assert counts(taught.model).false >= 0.8 * counts(base).false > 0


def test_empty_frames_teach_too(base, lessons):
    blank = [Lesson(sp.Frame(np.zeros((300, 300), "u1")), []) for _ in range(2)]
    assert Teacher(base).fit([*lessons[:4], *blank]).check.frames == 6
    with pytest.raises(sp.SonarError, match="no frame has an object's box"):
        base.teach_frames(blank)


@pytest.mark.parametrize(
    ("box", "message"),
    [((400, 0, 9, 9), "lies outside"), ((0, 0, 0, 9), "positive"), ((0, 0, np.nan, 9), "finite")],
)
def test_a_bad_box_is_refused(base, lessons, box, message):
    with pytest.raises(sp.SonarError, match=message):
        base.teach_frames([Lesson(lessons[0].frame, [(box, "a")])])


def test_the_command_teaches_from_boxes_and_from_their_data_set(run, tmp_path, lessons):
    write_images(tmp_path / "dive", [lesson.frame.image for lesson in lessons])
    rows = [
        f"frame{n}.png,{','.join(map(str, x.boxes[0][0]))},cross" for n, x in enumerate(lessons)
    ]
    (tmp_path / "boxes.csv").write_text("\n".join(["image,x,y,width,height,label", *rows]))
    given = ("dive", "--boxes", "boxes.csv", "--layout", "fan")
    printed = run("teach", *given, "-o", "mine")
    run("dataset", *given, "-o", "set")
    [line] = [line for line in printed.splitlines() if line.startswith("On 12 held-out frames")]
    assert line in run("teach", "set", "-o", "again")
    assert f"Licence: {sp.load_model(TEACHING_BASE).licence}" in printed
    assert counts(sp.load_model("mine")).found >= 9
    assert counts(sp.load_model("again")).found >= 9


def test_teaching_needs_neither_torch_nor_the_simulator(lesson_bag):
    line = [sys.executable, "-X", "importtime", "-m", "sonar_perception", "teach", lesson_bag]
    ended = subprocess.run([*line, "-o", "mine"], capture_output=True, text=True, check=True)
    assert "models.teacher" in ended.stderr
    assert not any(name in ended.stderr for name in (" torch", "simulation", "numba", "sklearn"))
    assert sp.load_model("mine").labels == ["crate", "ring", "wheel"]


def test_a_picture_that_may_be_polar_is_refused(base, lessons):
    frame = lessons[0].frame._replace(doubt="it may be polar")
    with pytest.raises(sp.SonarError, match="it may be polar"):
        base.teach_frames([replace(lessons[0], frame=frame)])


def test_a_damaged_refiner_is_refused(result):
    [stage] = result.model.refiner.stages
    narrow = replace(stage.centres, coefficients=stage.centres.coefficients[:, :5])
    refiner = replace(result.model.refiner, stages=[replace(stage, centres=narrow)])
    replace(result.model, refiner=refiner).save("damaged")
    with pytest.raises(sp.SonarError, match=r"0\.coefficients has the shape"):
        sp.load_model("damaged")


def test_templates_find_what_the_detector_never_proposes(base, lessons):
    blind = copy.copy(base.detector)
    blind.propose = lambda *_, **__: (np.zeros((0, 4), int), np.zeros(0, "f4"))
    taught = Teacher(base.with_detector(blind)).fit(lessons)
    assert taught.check.steps.searches
    assert counts(taught.model).found >= 9


def test_a_mirrored_sample_is_moved_the_other_way(base, lessons):
    scene, cache = lessons[0].scene, LessonCache(base.encoder, base.taps[0], base.detector, 1)
    samples = draw_samples(cache, [scene], [scene.boxes - (9, 9, 0, 0)])
    shifts = samples.targets[~samples.is_drawn, OFFSETS]
    np.testing.assert_allclose(shifts, [[0.25, 0.25, 0, 0], [-0.25, 0.25, 0, 0]])


def test_a_correction_says_nothing_about_other_pictures(base, lessons, dive):
    [stage] = Teacher(base, extend=True).fit(lessons[:2]).model.refiner.stages
    frame, boxes = dive[0]
    crops = [cut(frame.image, box) for box, _ in boxes] + lessons[5].scene.crops()
    *others, cross = stage.outputs(normalise(base.embed(crops)))[:, SUPPORT]
    assert max(others) < 0.5 < cross
