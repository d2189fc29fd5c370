"""Teaching from boxes: what it finds on other frames, what it leaves unnamed, and its speed."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import msgspec
import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.shared import DATA, ROOT, command, write_bag
from sonar_perception import Frame, Model, Pipeline, load_model
from sonar_perception.datasets import watertank
from sonar_perception.datasets.dataset import Dataset, LabelledFrame
from sonar_perception.datasets.lessons import source_lessons
from sonar_perception.datasets.public import find_folder, load_nksid
from sonar_perception.datasets.splits import ordered_split
from sonar_perception.evaluation import detection
from sonar_perception.evaluation.few_shot import draw_examples
from sonar_perception.evaluation.timing import time_sides
from sonar_perception.io.labels.annotations import IGNORED
from sonar_perception.models.catalogue import TEACHING_BASE
from sonar_perception.models.detector import LOWEST_SCORE
from sonar_perception.models.lessons import Lesson
from sonar_perception.records import BACKGROUND, UNKNOWN, LabelledBox
from sonar_perception.reports.tables import Table
from sonar_perception.settings import SensorSettings

DRAWS, FRAMES, BOXES = 5, 20, 10
# Neither the range nor the opening angle of these recordings is published.
ROCKY = SensorSettings(layout="polar", fov=70, range_max=10)

Draw = Callable[[Sequence[Lesson], np.random.Generator], list[Lesson]]


@cache
def rocky(name: str) -> list[Lesson]:
    folder = find_folder(DATA, "oculus-rocky") / name
    return list(source_lessons(folder / "images", ROCKY, str(folder / "labels")))


@cache
def tank(part: str) -> list[Lesson]:
    """Scene by scene. Walls are background."""
    return [
        Lesson(Frame(f.image), [b for b in f.boxes if b.label != watertank.WALL], source=f.scene)
        for f in sorted(watertank.load_frames(ROOT, part), key=lambda frame: frame.scene)
    ]


def twenty_frames(lessons: Sequence[Lesson], random: np.random.Generator) -> list[Lesson]:
    """One from each twentieth of the recording."""
    return [lessons[random.choice(run)] for run in np.array_split(range(len(lessons)), FRAMES)]


def ten_boxes(lessons: Sequence[Lesson], random: np.random.Generator) -> list[Lesson]:
    """Random frames until each class has ten boxes. Boxes past those are ignored regions."""
    counts, chosen = Counter(), {}
    for number in random.permutation(len(lessons)):
        boxes, ignored = [], []
        for box, label in lessons[number].boxes:
            counts[label] += 1
            boxes += [LabelledBox(box, label)] * (counts[label] <= BOXES)
            ignored += [box] * (counts[label] > BOXES)
        if boxes:
            chosen[number] = replace(lessons[number], boxes=boxes, ignored=ignored)
    return [chosen[number] for number in sorted(chosen)]


def finding_figures(model: Model, lessons: Sequence[Lesson]) -> list[float]:
    """AP of any class, mAP, and at the default threshold F1 of any class and rightly named."""
    usual, low, scored = Pipeline(model), Pipeline(model, threshold=LOWEST_SCORE, track=False), []
    for lesson in lessons:
        found = low.process(lesson.frame)
        truth = [*lesson.boxes, *(LabelledBox(box, IGNORED) for box in lesson.ignored)]
        entries = [detection.Found(d.box, d.label, d.score, d.objectness) for d in found]
        scored.append(detection.without_ignored(truth, entries))
    scoring = detection.Scoring.of(scored)
    per_class = [scoring.average_precision(label) for label in scoring.classes]
    f1 = [scoring.above(usual.threshold).f1(named=named) for named in (False, True)]
    return [scoring.by_objectness().average_precision(), float(np.mean(per_class)), *f1]


def _finding(base: Model) -> Table:
    tasks: dict[str, tuple[Sequence[Lesson], Sequence[Lesson], Draw]] = {
        "oculus-rocky, approach to close-up": (rocky("approach"), rocky("close-up"), twenty_frames),
        "oculus-rocky, close-up to approach": (rocky("close-up"), rocky("approach"), twenty_frames),
        "Watertank, train to test scenes": (tank("train"), tank("test"), ten_boxes),
    }
    rows = []
    for name, (pool, test, draw) in tasks.items():
        models = (base.teach_frames(draw(pool, np.random.default_rng(n))) for n in range(DRAWS))
        figures = np.array([finding_figures(model, test) for model in models])
        before, spread = finding_figures(base, test)[0], figures[:, 0].std()
        rows.append([name, *np.round([before, spread, *figures.mean(axis=0)], 3).tolist()])
    columns = ["task", "AP untaught", "deviation of AP", "AP", "mAP", "F1", "F1 named"]
    return Table("", f"{base.name} taught from boxes, means of {DRAWS} draws", columns, rows)


def named_share(labels: Iterable[str]) -> float:
    return float(np.mean([label not in (UNKNOWN, BACKGROUND) for label in labels] or [0]))


def _with_gain(lessons: Sequence[Lesson], gain: float) -> list[Lesson]:
    images = (cv2.convertScaleAbs(lesson.frame.image, alpha=gain) for lesson in lessons)
    return [replace(old, frame=Frame(new)) for old, new in zip(lessons, images, strict=True)]


def left_out_auroc(base: Model, train: Dataset, test: Dataset, draws: int = 2) -> float:
    """How well the score tells classes taught from ten examples from one that was left out."""
    areas = []
    for chosen in draw_examples(train.labels, BOXES, draws):
        for left_out in test.classes:
            taught = train.subset(n for n in chosen if train.labels[n] != left_out)
            answers = base.teach(taught.crops, taught.labels).classify(test.crops)
            is_taught = np.not_equal(test.labels, left_out)
            areas.append(roc_auc_score(is_taught, [answer.score for answer in answers]))
    return float(np.mean(areas))


def f1_naming_all(model: Model, lessons: Sequence[Lesson]) -> float:
    """F1 if every detection took its likeliest class."""
    pipeline, scored = Pipeline(model, track=False), []
    for lesson in lessons:
        found = [
            detection.Found(d.box, model.labels[d.probabilities.argmax()], d.score)
            for d in pipeline.process(lesson.frame)
        ]
        scored.append(detection.ScoredFrame(lesson.boxes, found))
    return detection.f1_score(scored, named=True)


def _unknown(base: Model, model: Model) -> Table:
    nksid, split = ordered_split(load_nksid(DATA)).test, watertank.scene_split(ROOT)
    stream, foreign = Pipeline(model), rocky("close-up")
    ungated = msgspec.structs.replace(model.head.card, novelty_limit=1e6)
    trusting = replace(model, head=replace(model.head, card=ungated))
    figures = {
        "named: NKSID test crops": named_share(p.label for p in model.classify(nksid.crops)),
        "named: oculus-rocky close-up, true boxes one by one": named_share(
            p.label for lesson in foreign for p in model.classify(lesson.scene.crops())
        ),
        "named: oculus-rocky close-up, detections in the stream": named_share(
            found.label for lesson in foreign for found in stream.process(lesson.frame)
        ),
        "F1 named: Watertank test scenes": finding_figures(model, tank("test"))[3],
        "the same with no novelty limit": finding_figures(trusting, tank("test"))[3],
        "the same with no name withheld": f1_naming_all(model, tank("test")),
        **{
            f"the same at gain {gain}": finding_figures(model, _with_gain(tank("test"), gain))[3]
            for gain in (0.5, 1.5)
        },
        f"AUROC of a class left out, {base.name}": left_out_auroc(base, split.train, split.test),
    }
    rows = [[name, round(figure, 3)] for name, figure in figures.items()]
    return Table("", f"What {model.name} leaves unnamed", ["figure", "value"], rows)


def _speed(base: Model) -> Table:
    lessons, rows = twenty_frames(tank("train"), np.random.default_rng(0)), []
    with tempfile.TemporaryDirectory() as folder:
        frames = [LabelledFrame(lesson.frame.image, list(lesson.boxes)) for lesson in lessons]
        bag, started = write_bag(Path(folder, "bag"), frames), time.perf_counter()
        command("teach", bag, "-o", Path(folder, "mine.sonar"))
        rows.append(
            ["teach, 20 frames, as a command", round(1000 * (time.perf_counter() - started))]
        )
    for name, pool, test in (
        ("Watertank", tank("train"), tank("test")),
        ("oculus-rocky", rocky("approach"), rocky("close-up")),
    ):
        taught = base.teach_frames(twenty_frames(pool, np.random.default_rng(0)))
        sides = {"untaught": Pipeline(base).process, "taught": Pipeline(taught).process}
        timings = time_sides(sides, [lesson.frame for lesson in test], 2)
        rows += [[f"a {name} frame, {side}", round(t.median, 2)] for side, t in timings.items()]
    return Table("", "The time that teaching takes, on one thread", ["work", "ms"], rows)


def tables() -> Iterator[Table]:
    base = load_model(TEACHING_BASE)
    yield _finding(base)
    yield _unknown(base, load_model())
    yield _speed(base)
