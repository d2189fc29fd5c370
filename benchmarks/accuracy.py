"""The default model's figures that `reproduce` does not give."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.shared import ROOT, frames_of
from sonar_perception import Frame, Model, Pipeline, load_model
from sonar_perception.datasets import turntable, watertank
from sonar_perception.datasets.dataset import Dataset, Split
from sonar_perception.datasets.public import open_split
from sonar_perception.evaluation import detection, few_shot
from sonar_perception.evaluation.verdict import LOWEST_THRESHOLD
from sonar_perception.reports.tables import Table, percent
from sonar_perception.simulation.scene import simulate_dive
from sonar_perception.sonar.crops import cut
from sonar_perception.sonar.decoder import Decoder

BINS = 10


def detection_figures(model: Model, frames: list) -> dict[str, float]:
    """Each frame on its own, with no tracking."""
    usual, every = (
        [detection.ScoredFrame(frame.boxes, pipeline.process(frame.image)) for frame in frames]
        for pipeline in (Pipeline(model), Pipeline(model, threshold=LOWEST_THRESHOLD))
    )
    return {
        "AP, any class": detection.average_precision(every),
        "mAP": np.mean(
            [detection.average_precision(every, c) for c in detection.true_labels(every)]
        ),
        "F1, found": detection.f1_score(usual, named=False),
        "F1, rightly named": detection.f1_score(usual, named=True),
    }


def calibration_error(model: Model, data: Dataset) -> float:
    probabilities = model.probabilities(data.crops)
    scores, right = (
        probabilities.max(1),
        np.array(model.labels)[probabilities.argmax(1)] == data.labels,
    )
    return np.abs(np.bincount((scores * BINS).astype(int), right - scores)).sum() / len(data)


def _ten_shot(model: Model, data: Dataset, draws: int, without: str = "") -> Iterator[Model]:
    for drawn in few_shot.draw_examples(data.labels, 10, draws):
        lesson = data.subset(n for n in drawn if data.examples[n].label != without)
        yield model.teach(lesson.crops, lesson.labels)


def _left_out_area(teach: Callable[[str], Iterable[Model]], test: Dataset) -> float:
    """How well the top probability tells the taught classes from one that was left out."""
    return np.mean(
        [
            roc_auc_score(
                np.array(test.labels) != left_out, taught.probabilities(test.crops).max(1)
            )
            for left_out in test.classes
            for taught in teach(left_out)
        ]
    )


def naming_figures(model: Model, split: Split) -> dict[str, float]:
    def from_all(left_out: str) -> list[Model]:
        lesson = split.train.subset(
            n for n, label in enumerate(split.train.labels) if label != left_out
        )
        return [model.teach(lesson.crops, lesson.labels)]

    return {
        "accuracy on true boxes": few_shot.accuracy_of(model, split),
        "calibration error": calibration_error(model, split.test),
        "calibration error, 10-shot": np.mean(
            [calibration_error(m, split.test) for m in _ten_shot(model, split.train, 5)]
        ),
        "AUROC for a class left out": _left_out_area(from_all, split.test),
        "AUROC for a class left out, 10-shot": _left_out_area(
            lambda left_out: _ten_shot(model, split.train, 2, left_out), split.test
        ),
    }


def _tracking_row(name: str, model: Model, runs: list[list[tuple[Frame, list]]]) -> list:
    """Each run is frames with their true boxes. A flicker is an object whose name changes."""
    row = [name]
    for track in (False, True):
        right, flickers = [], 0
        for run in runs:
            pipeline, answers = Pipeline(model, regions="topic", track=track), []
            for frame, boxes in run:
                found = pipeline.process(frame, [box for box, _ in boxes])
                answers.append({label: d.label for (_, label), d in zip(boxes, found, strict=True)})
                right += [label == answer for label, answer in answers[-1].items()]
            flickers += sum(
                a[label] != b[label] for a, b in pairwise(answers) for label in a.keys() & b.keys()
            )
        row += [percent(np.mean(right)), flickers]
    return row


def _tracking(model: Model) -> Table:
    train, test, _ = open_split(ROOT / turntable.FOLDER, "ordered")
    turns = [
        [
            (Frame(e.crop, n * 10**8), [((0, 0, *e.crop.shape[::-1]), e.label)])
            for n, e in enumerate(turn)
        ]
        for _, turn in groupby(test.examples, lambda example: example.group)
    ]
    decoder, random = Decoder(), np.random.default_rng(0)

    def murky(seed: int) -> list[tuple[Frame, list]]:
        return [
            (
                decoder.decode(
                    raw._replace(pixels=random.normal(raw.pixels, 60).clip(1, 255).astype("u1"))
                ),
                boxes,
            )
            for raw, boxes in simulate_dive(seed, 100)
        ]

    frame, boxes = murky(0)[0]
    one_shot = model.teach(
        [cut(frame.image, box) for box, _ in boxes], [label for _, label in boxes]
    )
    rows = [
        _tracking_row("Turntable in time order, 10-shot", next(_ten_shot(model, train, 1)), turns),
        _tracking_row(
            "noisy simulated dives, 1-shot", one_shot, [murky(seed) for seed in (1, 2, 3)]
        ),
    ]
    return Table("", "Tracking", ["data", "alone %", "flickers", "tracked %", "flickers"], rows)


def tables() -> Iterator[Table]:
    model = load_model()
    figures = detection_figures(model, frames_of("test")) | naming_figures(
        model, watertank.scene_split(ROOT)
    )
    yield Table(
        "",
        "On the 18 test scenes",
        ["figure", "value"],
        [[k, round(float(v), 3)] for k, v in figures.items()],
    )
    yield _tracking(model)
