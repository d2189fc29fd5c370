import json

import numpy as np
import pytest
from sklearn.svm import SVC

import sonar_perception as sp
from sonar_perception.datasets.dataset import Dataset, Example, Split
from sonar_perception.evaluation import few_shot
from sonar_perception.evaluation.detection import Found, ScoredFrame, average_precision
from sonar_perception.evaluation.scorecard import Outcome, Scorecard
from sonar_perception.records import Box, LabelledBox
from sonar_perception.reproduce import paper

from helpers import csv_rows, write_classes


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


def test_false_alarms_and_their_threshold():
    def outcome(number):
        frame = sp.Frame(np.zeros((9, 9), "u1"), stamp=number * 6 * 10**9)
        return Outcome(frame, [], [Found(Box(0, 0, 4, 4), "a", 1, (number + 0.5) / 10)], 0)

    card = Scorecard(map(outcome, range(10)))
    assert (card.minutes, len(card.false_alarms)) == (1, 10)
    assert [card.threshold_for(rate, 0.05) for rate in (0, 2, 10)] == [0.96, 0.76, 0.05]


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
