"""Training and test parts of a data set."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from sonar_perception.datasets import similarity
from sonar_perception.datasets.dataset import Dataset, Split
from sonar_perception.errors import SonarError

TEST_SHARE = 0.3


def shuffled_split(dataset: Dataset) -> Split:
    """The paper's split. It puts neighbouring frames on both sides, so it flatters."""
    from sklearn.model_selection import train_test_split

    train, test = train_test_split(range(len(dataset)), test_size=TEST_SHARE, random_state=42)
    return Split(dataset.subset(train), dataset.subset(test), "the paper's shuffled 70/30 split")


def _tails(dataset: Dataset, indices: Iterable[int]) -> list[int]:
    runs = defaultdict(list)
    for index in indices:
        runs[dataset.examples[index].label, dataset.examples[index].group].append(index)
    return [i for run in runs.values() for i in run[round(len(run) * (1 - TEST_SHARE)) :]]


def _split_off(dataset: Dataset, test: Iterable[int], method: str) -> Split:
    held_out = set(test)
    train = (index for index in range(len(dataset)) if index not in held_out)
    return Split(dataset.subset(train), dataset.subset(sorted(held_out)), method)


def ordered_split(dataset: Dataset) -> Split:
    tails = _tails(dataset, range(len(dataset)))
    return _split_off(dataset, tails, "the last 30% of each sequence")


def scenes_of(dataset: Dataset) -> list[str]:
    """Each example's group.

    One that has none joins the near-identical crops of its class. So does one that was cut for
    another data set, which also joins the crops of its frame.
    """
    loose = {example.label for example in dataset.examples if not example.group or example.moved_in}
    keys = [[example.group] if example.group else [] for example in dataset.examples]
    if any(example.moved_in for example in dataset.examples):
        for example, known in zip(dataset.examples, keys, strict=True):
            known += example.fingerprints[:1]
    for label in loose:
        members = [i for i, example in enumerate(dataset.examples) if example.label == label]
        signatures = similarity.crop_signatures(dataset.subset(members).crops)
        numbers = similarity.connected_groups(signatures, similarity.SAME_CROP)
        for index, number in zip(members, numbers, strict=True):
            keys[index].append(f"{label}/{number}")
    return similarity.merged_keys(keys)


def lone_classes(labels: Sequence[str], units: Sequence[str]) -> list[str]:
    """The classes that lie in a single unit, so that none of theirs can be held out."""
    seen = defaultdict(set)
    for label, unit in zip(labels, units, strict=True):
        seen[label].add(unit)
    return [label for label, found in seen.items() if len(found) < 2]


def independent_units(dataset: Dataset) -> tuple[list[str], str]:
    """Whole recordings if every class has several, and otherwise scenes; and which it is."""
    scenes = scenes_of(dataset)
    if all(example.recording for example in dataset.examples):
        pairs = zip(dataset.examples, scenes, strict=True)
        recordings = similarity.merged_keys([(f"\0{e.recording}", scene) for e, scene in pairs])
        if not lone_classes(dataset.labels, recordings):
            return recordings, "recordings"
    known = all(example.group for example in dataset.examples)
    return scenes, "scenes" if known else "groups of near-identical crops"


def grouped_split(dataset: Dataset) -> Split:
    """Hold out whole units, the latest first, until each class is near its test share."""
    units, kind = independent_units(dataset)
    classes = {label: number for number, label in enumerate(dataset.classes)}
    places = {unit: number for number, unit in enumerate(dict.fromkeys(units))}
    counts = np.zeros((len(places), len(classes)))
    for unit, label in zip(units, dataset.labels, strict=True):
        counts[places[unit], classes[label]] += 1
    shares = counts / counts.sum(axis=0)

    def cost(held: NDArray[np.float64]) -> float:
        untested, untrained = held < 1e-9, held > 1 - 1e-9
        return float(np.abs(held - TEST_SHARE).sum() + untested.sum() + 1e6 * untrained.sum())

    held, chosen = np.zeros(len(classes)), set()
    for unit, place in reversed(places.items()):
        if cost(held + shares[place]) < cost(held):
            held += shares[place]
            chosen.add(unit)
    test = [index for index, unit in enumerate(units) if unit in chosen]
    untested = [label for label, number in classes.items() if not held[number]]
    tails = _tails(dataset, (i for i, label in enumerate(dataset.labels) if label in untested))
    method = f"held-out {kind}"
    if len(untested) == len(classes):
        method = f"the last 30% in order, which flatters: no {kind} can be held out"
    elif untested:
        method += f"; for {', '.join(untested)}, the last 30% in order, which flatters"
    return _split_off(dataset, test + tails, method)


def folder_split(dataset: Dataset) -> Split:
    """The parts that the folders name. The test part is `test`, or `val` where there is none."""
    parts = {example.part for example in dataset.examples}
    held_out = "test" if "test" in parts else "val"
    if held_out not in parts or parts == {held_out}:
        raise SonarError(f"{dataset.name} has no train folder with a val or test folder beside it")
    test = (index for index, example in enumerate(dataset.examples) if example.part == held_out)
    trained = " and ".join(sorted(parts - {held_out}))
    return _split_off(dataset, test, f"the {held_out} folder, with {trained} for training")


SPLITS: dict[str, Callable[[Dataset], Split]] = {
    "groups": grouped_split,
    "folders": folder_split,
    "ordered": ordered_split,
    "shuffled": shuffled_split,
    "none": lambda dataset: _split_off(dataset, [], "no test part"),
}


def split_dataset(dataset: Dataset, method: str) -> Split:
    if method not in SPLITS:
        raise SonarError(f"split must be one of {', '.join(SPLITS)}, not {method!r}")
    return SPLITS[method](dataset)
