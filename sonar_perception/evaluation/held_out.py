"""How well a taught head does on scenes that it was not fitted to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from sonar_perception.datasets.dataset import Dataset
from sonar_perception.datasets.splits import independent_units, lone_classes
from sonar_perception.models import teaching
from sonar_perception.models.card import HeadCard, Provenance
from sonar_perception.models.model import Model
from sonar_perception.records import BACKGROUND, Floats
from sonar_perception.reports.tables import Cell, Table, confusion_table, percent

FOLDS = 4
ENOUGH_EXAMPLES, ENOUGH_UNITS, GOOD_RECALL = 10, 3, 0.7


class Estimate(NamedTuple):
    pairs: list[tuple[str, str]]  # The true class and the answer, of each held-out example.
    units: list[str]
    kind: str  # What the units are.

    @property
    def accuracy(self) -> float | None:
        return (
            float(np.mean([truth == answer for truth, answer in self.pairs]))
            if self.pairs
            else None
        )


def _folds(labels: Sequence[str], units: Sequence[str]) -> list[int]:
    """Deal whole units out, each to the fold that has least of its classes."""
    contents: dict[str, Counter[str]] = {}
    for label, unit in zip(labels, units, strict=True):
        contents.setdefault(unit, Counter())[label] += 1
    totals, fold_of = Counter(labels), {}
    folds: list[Counter[str]] = [Counter() for _ in range(FOLDS)]
    for unit, classes in sorted(contents.items(), key=lambda item: -item[1].total()):
        fold_of[unit] = int(
            np.argmin([sum(fold[c] / totals[c] for c in classes) for fold in folds])
        )
        folds[fold_of[unit]] += classes
    return [fold_of[unit] for unit in units]


def cross_validate(model: Model, card: HeadCard, rows: Floats, data: Dataset) -> Estimate:
    """`rows` come from `example_rows`. A class is tested only where others of it were taught."""
    units, kind = independent_units(data)
    labels, folds = np.array(data.labels, object), np.array(_folds(data.labels, units))
    pairs: list[tuple[str, str]] = []
    if set(data.classes) - {BACKGROUND} <= set(lone_classes(data.labels, units)):
        return Estimate(pairs, units, kind)
    for fold in range(FOLDS):
        taught = folds != fold
        known = tuple(sorted(set(labels[taught])))
        if (tested := ~taught & np.isin(labels, known)).any():
            head = teaching.fit_head(
                msgspec.structs.replace(card, labels=known), rows[:, taught], list(labels[taught])
            )
            answers = replace(model, head=head).predict(head.evidence(rows[0, tested]))[1]
            pairs += zip(labels[tested], (answer.label for answer in answers), strict=True)
    return Estimate(pairs, units, kind)


def describe_estimate(estimate: Estimate, data: Dataset) -> str:
    pairs, units, kind = estimate
    counts, tested = Counter(data.labels), Counter(truth for truth, _ in pairs)
    right = Counter(truth for truth, answer in pairs if truth == answer)
    spread = Counter(label for label, _ in set(zip(data.labels, units, strict=True)))
    rows: list[list[Cell]] = []
    for label, count in sorted(counts.items()):
        recall = right[label] / tested[label] if tested[label] else None
        weak = recall is not None and recall < GOOD_RECALL
        need = "more examples" if count < ENOUGH_EXAMPLES or weak else ""
        if spread[label] < ENOUGH_UNITS:
            need = "more examples, from other scenes"
        rows.append(
            [label, count, spread[label], None if recall is None else percent(recall), need]
        )
    parts = [
        Table("classes", "", ["class", "examples", "groups", "held-out %", "needs"], rows).text()
    ]
    if estimate.accuracy is None:
        parts.append(
            "Cannot estimate accuracy: each class's examples come from one scene. Add another pass."
        )
        return "\n\n".join(parts)
    verdict = f"Accuracy {estimate.accuracy:.1%} on held-out {kind} "
    verdict += f"({len(pairs)} of {len(data)} examples tested)."
    if not all(example.group for example in data.examples):
        verdict += " Crops without a manifest do not tell their scene, so this may flatter."
    return "\n\n".join((*parts, confusion_table(pairs).text(), verdict))


def teach_dataset(model: Model, data: Dataset, tap: str | None) -> tuple[Model, Estimate]:
    """What `Model.teach` gives, with its estimate, from one pass through the encoder."""
    origin = Provenance(data=data.name, sources=data.sources, licence=data.licence)
    lesson = teaching.prepare_lesson(
        model.encoder, data.crops, data.labels, model.tap_named(tap), origin
    )
    estimate = cross_validate(model, lesson.card, lesson.rows, data)
    if estimate.pairs:
        origin = msgspec.structs.replace(
            origin, accuracy=estimate.accuracy, split=f"held-out {estimate.kind}"
        )
    card = msgspec.structs.replace(lesson.card, provenance=origin)
    return replace(model, head=teaching.fit_head(card, lesson.rows, lesson.labels)), estimate
