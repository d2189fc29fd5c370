"""What a data set holds, and how much of its test part the training part gives away."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from sonar_perception.datasets import similarity
from sonar_perception.datasets.dataset import Dataset, Example, LazyCrops, Split
from sonar_perception.datasets.splits import scenes_of, shuffled_split
from sonar_perception.records import Grey
from sonar_perception.reports.overlay import contact_sheet
from sonar_perception.reports.tables import Cell, Table

SHEET_COLUMNS, SHEET_CELL = 12, 72


def leak(split: Split) -> float:
    """The share of test crops that have a near-identical one in training."""
    test, train = (similarity.crop_signatures(part.crops) for part in (split.test, split.train))
    return len(similarity.has_twin(test, train)) / max(1, len(test))


def counts_table(split: Split) -> Table:
    whole = Dataset(split.train.name, split.train.examples + split.test.examples)
    scenes = Counter(label for label, _ in set(zip(whole.labels, scenes_of(whole), strict=True)))
    train, test = Counter(split.train.labels), Counter(split.test.labels)
    rows: list[list[Cell]] = [
        [c, train[c] + test[c], scenes[c], train[c], test[c]] for c in sorted(whole.classes)
    ]
    note = f"Test part: {split.method}."
    if split.test:
        note += (
            f"\nLeak: {leak(split):.1%} of its crops have a near-identical twin in training "
            f"(a random split would leak {leak(shuffled_split(whole)):.1%})."
        )
    return Table(
        "counts",
        f"{whole.name}: {len(whole)} crops",
        ["class", "crops", "groups", "train", "test"],
        rows,
        note,
    )


def evenly(crops: Sequence[Grey], count: int = SHEET_COLUMNS) -> list[Grey]:
    return [crops[i] for i in np.unique(np.linspace(0, len(crops) - 1, count).astype(int))]


def class_sheet(data: Dataset) -> Grey:
    """A row of samples for each class."""
    classes: dict[str, list[Example]] = {label: [] for label in sorted(data.classes)}
    for example in data.examples:
        classes[example.label].append(example)
    rows = [(f"{label} ({len(held)})", evenly(LazyCrops(held))) for label, held in classes.items()]
    return contact_sheet(rows, SHEET_CELL, SHEET_CELL)
