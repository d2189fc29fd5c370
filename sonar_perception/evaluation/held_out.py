"""How well a taught head does on scenes that it was not fitted to."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from sonar_perception.datasets.dataset import Dataset
from sonar_perception.datasets.splits import independent_units, lone_classes
from sonar_perception.models.card import Provenance
from sonar_perception.models.head import Head
from sonar_perception.models.model import Model
from sonar_perception.models.teaching import Examples, class_names
from sonar_perception.records import BACKGROUND, Indices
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


def _folds(labels: Sequence[str], units: Sequence[str]) -> Indices:
    """Whole units, dealt out so that the folds have like shares of each class."""
    from sklearn.model_selection import StratifiedGroupKFold  # It takes a while to import.

    count = min(FOLDS, len(set(units)), max(Counter(labels).values()))
    folds = np.zeros(len(labels), np.intp)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # The report says so.
        splits = StratifiedGroupKFold(count).split(folds, labels, units)
        for fold, (_, members) in enumerate(splits):
            folds[members] = fold
    return folds


def cross_validate(model: Model, examples: Examples, data: Dataset) -> tuple[Examples, Estimate]:
    """The examples with a novelty limit that spares them when held out, and how they fare then."""
    units, kind = independent_units(data)
    if set(data.classes) - {BACKGROUND} <= set(lone_classes(data.labels, units)):
        return examples, Estimate([], units, kind)
    results = list(examples.cross_validate(_folds(data.labels, units)))
    tested = np.concatenate([result.tested for result in results])
    evidence = np.vstack([result.evidence for result in results])
    examples = examples.calibrated(evidence)
    answers = replace(model, head=Head(examples.card, results[0].head.centres)).predict(evidence)[1]
    truth = [data.examples[row].label for row in tested.tolist()]
    pairs = list(zip(truth, (answer.label for answer in answers), strict=True))
    return examples, Estimate(pairs, units, kind)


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
    class_names(data.classes)
    origin = Provenance(data=data.name, sources=data.sources, licence=data.licence)
    examples = Examples.of(model.encoder, model.tap_named(tap), data.crops, data.labels, origin)
    examples, estimate = cross_validate(model, examples, data)
    if estimate.pairs:
        origin = msgspec.structs.replace(
            examples.card.provenance, accuracy=estimate.accuracy, split=f"held-out {estimate.kind}"
        )
        examples = examples._replace(card=msgspec.structs.replace(examples.card, provenance=origin))
    return replace(model, name=model.taught_name, head=examples.fit()), estimate
