"""The figures of `general` and `default` that `reproduce` does not give."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.shared import DATA, ROOT
from benchmarks.teaching import finding_figures, rocky, tank
from sonar_perception import Frame, Model, Pipeline, load_model
from sonar_perception.datasets import turntable, watertank
from sonar_perception.datasets.dataset import Dataset, Split
from sonar_perception.datasets.public import load_nksid, open_split
from sonar_perception.datasets.splits import ordered_split
from sonar_perception.evaluation import few_shot
from sonar_perception.models.lessons import Lesson
from sonar_perception.records import Grey
from sonar_perception.reports.tables import Table, percent
from sonar_perception.simulation.random_frames import random_frame
from sonar_perception.simulation.scene import simulate_dive
from sonar_perception.sonar.crops import cut
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import RawFrame

BINS = 10
CLUTTER_SEED, CLUTTER_FRAMES = 7, 2000  # Not the frames on which the thresholds were chosen.


def _changed(lessons: Sequence[Lesson], change: Callable[[Grey], Grey]) -> list[Lesson]:
    decode = Decoder().decode
    raws = (RawFrame(change(lesson.frame.image)) for lesson in lessons)
    return [replace(old, frame=decode(raw)) for old, raw in zip(lessons, raws, strict=True)]


def _with_grid(image: Grey) -> Grey:
    """Bright rings and spokes, about a Watertank fan's apex."""
    drawn, apex = image.copy(), np.array([image.shape[1] // 2, 590])
    for radius in range(180, 600, 80):
        cv2.circle(drawn, apex, radius, 220, 1, cv2.LINE_AA)
    for offset in (-100, 0, 100):
        cv2.line(drawn, apex, (apex[0] + offset, 0), 220, 1, cv2.LINE_AA)
    return drawn * (image > 0)


def _finding(models: Sequence[Model]) -> Table:
    frames = tank("test")
    tasks = {
        "Watertank test scenes": frames,
        "the same at gain 0.15": _changed(frames, partial(cv2.convertScaleAbs, alpha=0.15)),
        "the same at gain 2.5": _changed(frames, partial(cv2.convertScaleAbs, alpha=2.5)),
        "the same with a drawn grid": _changed(frames, _with_grid),
        "oculus-rocky/close-up": rocky("close-up"),
        "oculus-rocky/approach (validation)": rocky("approach"),
    }
    rows = [
        [model.name, name, *map(percent, finding_figures(model, lessons))]
        for model in models
        for name, lessons in tasks.items()
    ]
    return Table("", "Whole frames", ["model", "frames", "AP", "mAP", "F1", "F1 named"], rows)


def _false_alarms(models: Sequence[Model]) -> Table:
    rows = []
    for model in models:
        threshold, random = model.detector.card.threshold, np.random.default_rng(CLUTTER_SEED)
        frames = (random_frame(random, with_objects=False) for _ in range(CLUTTER_FRAMES))
        found = sum(len(model.detector.propose(frame.image, threshold)[0]) for frame in frames)
        rows.append([model.name, threshold, round(20 * found / CLUTTER_FRAMES, 2)])
    return Table("", "Simulated clutter", ["model", "threshold", "detections in 20 frames"], rows)


def _few_shot(model: Model) -> Table:
    splits = watertank.scene_split(ROOT), ordered_split(load_nksid(DATA))
    rows = []
    for name, split in zip(("Watertank test scenes", "NKSID in time order"), splits, strict=True):
        accuracies = few_shot.taught_accuracies(model, split)
        rows.append([f"{name}, 10-shot", percent(np.mean(accuracies)), percent(np.std(accuracies))])
    crops = watertank.paper_split(watertank.load_crops(ROOT, background=False))
    [curve] = few_shot.svm_curves(model, [model.tap_named(None)], crops).values()
    rows.append(["Watertank crops, AUSCC", percent(curve.auscc), ""])
    return Table("", f"The encoder of {model.name}", ["figure", "%", "deviation"], rows)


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
    general, model = load_model("general"), load_model("default")
    yield _finding([general, model])
    yield _false_alarms([general, model])
    yield _few_shot(general)
    figures = naming_figures(model, watertank.scene_split(ROOT))
    yield Table(
        "",
        "Naming by default, on the 18 test scenes",
        ["figure", "value"],
        [[k, round(float(v), 3)] for k, v in figures.items()],
    )
    yield _tracking(model)
