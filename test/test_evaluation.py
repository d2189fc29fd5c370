import json

import cv2
import numpy as np
import pytest
from sklearn.svm import SVC

import sonar_perception as sp
from sonar_perception.datasets.dataset import Dataset, Example, Split
from sonar_perception.evaluation import few_shot, mistakes, replay, verdict
from sonar_perception.evaluation.detection import (
    Found,
    ScoredFrame,
    Scoring,
    average_precision,
    match_boxes,
    without_ignored,
)
from sonar_perception.evaluation.scorecard import Outcome, Scorecard
from sonar_perception.records import Box, LabelledBox
from sonar_perception.reproduce import paper
from sonar_perception.sonar.crops import cut

from helpers import FIXTURES, csv_rows, write_classes, write_images


def summary(folder):
    rows = json.loads((folder / "report.json").read_text())["summary"]["rows"]
    return {row["figure"]: row["value"] for row in rows}


def test_average_precision_agrees_with_pycocotools():
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    random, frames = np.random.default_rng(0), []
    for _ in range(30):
        boxes = random.uniform((0, 0, 20, 20), (90, 90, 50, 50), (random.integers(5), 4))
        truth = [LabelledBox(Box(*box), str(random.integers(2))) for box in boxes]
        near = [(np.add(box, random.normal(0, 4, 4)), label) for box, label in truth * 2]
        frames.append(
            ScoredFrame(truth, [Found(Box(*b), label, random.random()) for b, label in near])
        )

    def entries(side):
        listed = [(n, item) for n, frame in enumerate(frames) for item in frame[side]]
        return [
            {
                "id": k,
                "image_id": n,
                "category_id": int(i.label),
                "bbox": list(i.box),
                "area": 1,
                "iscrowd": 0,
                "score": i[2 * side],
            }
            for k, (n, i) in enumerate(listed, 1)
        ]

    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": n} for n in range(30)],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": entries(0),
    }
    coco.createIndex()
    scoring = COCOeval(coco, coco.loadRes(entries(1)), "bbox")
    scoring.evaluate()
    scoring.accumulate()
    expected = scoring.eval["precision"][0, :, :, 0, -1].mean(axis=0)
    assert [average_precision(frames, label) for label in "01"] == pytest.approx(expected)


def blank(seconds=0, *, timed=True):
    return sp.Frame(np.zeros((9, 9), "u1"), stamp=seconds * 10**9, timed=timed)


def alarms(*, timed):
    """Ten frames, six seconds apart, each with a surer false alarm than the last."""
    found = ([Found(Box(0, 0, 4, 4), "a", 1, (n + 0.5) / 10)] for n in range(10))
    return Scorecard(Outcome(blank(6 * n, timed=timed), [], f, 0, f) for n, f in enumerate(found))


def figures_of(card, rate=None):
    return dict(verdict.summary_table(card, "", rate, detecting=True, live=False).rows)


def test_false_alarms_and_their_threshold():
    card = alarms(timed=True)
    assert (card.minutes, figures_of(card)["false alarms per minute"]) == (1, 10)
    thresholds = [
        figures_of(card, n)[f"threshold for {n} false alarms per minute"] for n in (0, 2, 10)
    ]
    assert thresholds == [0.96, 0.76, 0.05]


def test_stills_get_no_rate_per_minute():
    figures = figures_of(alarms(timed=False))
    assert figures["false alarms per frame"] == 1
    assert not [name for name in figures if "minute" in name]


def square(number):
    return Box(100 * number, 0, 10, 10)


def test_a_report_leads_with_found_missed_and_false():
    truth = [LabelledBox(square(n), "a") for n in range(10)]
    answers = ["a", "a", "a", "b", "b", "unknown"]
    found = [Found(square(n), label, 0.9) for n, label in enumerate(answers)]
    found += [Found(square(n), "a", 0.6, 0.6) for n in range(20, 25)]
    card = Scorecard(
        [Outcome(blank(), truth, found, 0.002, found), Outcome(blank(), None, None, 9)]
    )
    figures = figures_of(card)
    assert list(figures.items())[:8] == [
        ("found", 6),
        ("missed", 4),
        ("false", 5),
        ("rightly named", 3),
        ("wrongly named", 2),
        ("not named", 1),
        ("objects", 10),
        ("labelled frames", 1),
    ]
    assert (figures["F1, found"], figures["F1, rightly named"]) == (
        round(12 / 21, 3),
        round(6 / 21, 3),
    )
    assert (figures["accuracy %"], figures["latency ms"], card.lost) == (50, 2, 1)
    sections = verdict.sections(None, card)
    thresholds, classes = sections[0].parts[1], sections[1].parts[0]
    assert [row[:4] for row in thresholds.rows[5:7]] == [[0.6, 6, 4, 5], [0.7, 6, 4, 0]]
    assert classes.rows == [["a", 10, 6, 4, 30, round(31 / 101, 3)]]
    assert [mistake.caption.split(",")[0] for mistake in card.worst_mistakes] == [
        "a taken for b (0.90)",
        "a taken for unknown (0.90)",
        "(no object) taken for a (0.60)",
        "a missed",
    ]


def test_a_name_under_the_threshold_is_withheld_in_the_sweep():
    found = [
        Found(square(0), "a", 0.5, 0.8),
        Found(square(1), "a", 0.4, 0.8),
        Found(square(2), "a", 0.4, 0.4),
    ]
    truth = [LabelledBox(square(n), "a") for n in range(3)]
    reported = Scoring.of([ScoredFrame(truth, found)]).above(0.5)
    assert reported.scores[reported.counted].tolist() == [0.5, 0.8]
    assert (reported.counts(named=False), reported.counts(named=True)) == ((2, 1, 0), (1, 2, 1))


def test_ignored_regions_count_neither_way():
    truth = [LabelledBox(Box(0, 0, 100, 100), "ignore"), LabelledBox(Box(10, 10, 10, 10), "a")]
    boxes = {
        "object": (10, 10, 10, 10),
        "inside": (50, 50, 9, 9),
        "half in": (95, 0, 10, 10),
        "mostly out": (96, 0, 10, 10),
    }
    scored = without_ignored(truth, [Found(Box(*box), name, 1) for name, box in boxes.items()])
    assert scored.truth == truth[1:]
    assert [found.label for found in scored.found] == ["object", "mostly out"]


def test_the_surer_box_takes_the_match_and_half_an_iou_is_enough():
    found = [
        Found(Box(0, 0, 10, 10), "a", 0.2),
        Found(Box(0, 0, 10, 5), "b", 0.9),
        Found(Box(100, 0, 10, 4.9), "a", 1),
    ]
    frame = ScoredFrame([LabelledBox(square(n), "a") for n in range(2)], found)
    assert match_boxes(frame, named=False) == [None, 0, None]
    assert match_boxes(frame, named=True) == [0, None, None]
    twice = Scoring.of([frame, frame])
    assert twice.hits(named=False).tolist() == [False, True, False] * 2
    assert twice.hits(named=True).tolist() == [True, False, False] * 2


def test_a_mistake_shows_truth_and_answer_on_a_brightened_frame():
    frame = sp.Frame(np.full((200, 200), 20, "u1"))
    truth, found = [LabelledBox(Box(80, 80, 40, 40), "a")], [Found(Box(85, 85, 40, 40), "b", 1)]
    [mistake] = Scorecard([Outcome(frame, truth, found, 0)]).worst_mistakes
    picture = cv2.imdecode(np.frombuffer(mistakes.mistake_picture(mistake).png, "u1"), 1)
    assert tuple(picture[130, 130]) == (230, 230, 230)
    assert tuple(picture[130, 62]) == mistakes.TRUTH_COLOUR
    assert tuple(picture[130, 76]) == mistakes.ANSWER_COLOUR


def test_ignoring_a_class_adds_no_false_alarm(run, tmp_path, dive_bag, dive, taught):
    label = dive[0][1][0].label
    run("evaluate", dive_bag, "--model", taught, "-o", "all")
    run("evaluate", dive_bag, "--model", taught, "-o", "fewer", "--ignore", label.upper())
    before, after = summary(tmp_path / "all"), summary(tmp_path / "fewer")
    assert after["objects"] == sum(name != label for _, boxes in dive for _, name in boxes)
    assert after["found"] < before["found"]
    assert after["false"] <= before["false"]


def test_evaluate_scores_what_classify_reports(run, tmp_path, dive_bag, taught):
    rows = csv_rows(run("classify", dive_bag, "--model", taught))
    run("evaluate", dive_bag, "--model", taught, "-o", "report")
    figures = summary(tmp_path / "report")
    assert figures["found"] + figures["false"] == len(rows) > 0


def test_evaluate_refuses_options_with_no_effect(run, tmp_path, dive):
    write_images(tmp_path / "stills", [dive[0][0].image])
    (tmp_path / "boxes.csv").write_text("file,x,y,width,height,label\nframe0.png,9,9,30,40,a\n")
    arguments = ("evaluate", "stills", "--boxes", "boxes.csv")
    assert "minute" not in run(*arguments)
    assert "stamps of their own" in run.fails(*arguments, "--false-alarms", 3)
    assert "is a data set" in run.fails("evaluate", FIXTURES / "dataset-v1", "--threshold", 0.3)


def test_auscc_gives_the_papers_value():
    *means, printed = paper.WATERTANK["resnet20-96", "flatten_5"]
    means.insert(-1, (means[-1] + means[-2]) / 2)  # The table leaves out 40.
    assert few_shot.Curve(means, []).auscc == pytest.approx(printed, abs=0.25)


def test_the_shared_gram_matrix_gives_a_plain_svms_accuracies():
    random = np.random.default_rng(0)
    crops = [random.normal(100 + 2 * (n % 3), 30, (8, 8)).astype("u1") for n in range(270)]
    data = Dataset("", tuple(Example(crop, str(n % 3)) for n, crop in enumerate(crops)))
    split, model = (
        Split(data.subset(range(180)), data.subset(range(180, 270)), ""),
        sp.load_model("pixels"),
    )
    curve = few_shot.svm_curves(model, ["pixels"], split, draws=2)["pixels"]
    train, test = model.embed(split.train.crops), model.embed(split.test.crops)
    for count, mean in zip(few_shot.SAMPLES, curve.means, strict=True):
        draws = few_shot.draw_examples(split.train.labels, count, 2)
        svms = [SVC(kernel="linear").fit(train[d], np.array(split.train.labels)[d]) for d in draws]
        assert mean == pytest.approx(
            np.mean([svm.score(test, split.test.labels) for svm in svms]), abs=0.012
        )


def test_evaluate_scores_a_dive(run, tmp_path, dive_bag, dive, taught):
    assert "learned from" not in run("evaluate", dive_bag, "--model", taught, "-o", "report")
    figures = summary(tmp_path / "report")
    assert figures["objects"] == sum(len(boxes) for _, boxes in dive)
    assert min(figures["accuracy %"] / 100, figures["mAP"]) > 0.85
    assert "threshold for 1 false alarms per minute" in figures


def test_evaluate_says_when_the_model_learned_from_the_source(run, dive_bag):
    run("dataset", dive_bag, "-o", "set")
    run("teach", "set", "-o", "mine")
    for source in (dive_bag, "set"):
        assert "learned from this recording" in run("evaluate", source, "--model", "mine")


def test_class_names_stay_text_in_a_report(run, tmp_path, examples):
    names = {"ring": "<script>", "crate": "=1+1", "wheel": "wheel"}
    write_classes(tmp_path / "set", examples[0], [names[label] for label in examples[1]])
    run("evaluate", "set", "-o", "report")
    page = (tmp_path / "report/report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "'=1+1" in [
        row["class"] for row in csv_rows((tmp_path / "report/classes.csv").read_text())
    ]


def test_transfer_always_shows_raw_pixels(run, tmp_path, examples):
    write_classes(tmp_path / "set", *examples)
    run(
        "transfer",
        "set",
        "--model",
        "minixception-32",
        "--tap",
        "add_18",
        "--draws",
        2,
        "-o",
        "out.csv",
    )
    rows = csv_rows((tmp_path / "out.csv").read_text())
    assert [(row["model"], row["tap"]) for row in rows] == [
        ("minixception-32", "add_18"),
        ("pixels", "pixels"),
    ]


def test_the_warning_outlives_extend_and_moving_crops(
    run, tmp_path, model, dive_bag, lesson_bag, dive
):
    crops, labels = zip(
        *((cut(frame.image, b), n) for frame, boxes in dive[:3] for b, n in boxes), strict=True
    )
    model.extend(crops, labels).save("extended")
    assert "learned from this recording" in run("evaluate", dive_bag, "--model", "extended")
    run("dataset", lesson_bag, "-o", "set")
    run("dataset", dive_bag, "-o", "more")
    for crop in sorted(tmp_path.glob("more/[!.]*/*.png"))[::5]:
        (tmp_path / "set" / crop.parent.name).mkdir(exist_ok=True)
        crop.rename(tmp_path / "set" / crop.parent.name / crop.name)
    run("teach", "set", "-o", "moved")
    assert "learned from this recording" in run("evaluate", dive_bag, "--model", "moved")


def test_background_crops_are_not_held_against_a_model_without_that_class(model, examples):
    crops, labels = examples
    extra = (Example(crops[0], "Background"), Example(crops[1], labels[1].upper()))
    data, taught = Dataset("set", extra, ""), model.teach(crops, labels)
    [outcome] = replay.dataset_outcomes(data, taught, ())
    assert outcome.truth[0].label == labels[1]
    knowing = taught.extend(crops[:1], ["background"])
    assert len(list(replay.dataset_outcomes(data, knowing, ()))) == 2
