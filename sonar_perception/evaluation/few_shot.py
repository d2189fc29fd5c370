"""The paper's transfer protocol: a linear SVM on a few examples of each class, ten times over."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.svm import SVC

from sonar_perception.datasets.dataset import Split
from sonar_perception.errors import SonarError
from sonar_perception.models.model import Model
from sonar_perception.records import Floats, Grey, Indices

SAMPLES = (1, 5, 10, 20, 30, 40, 50)
DRAWS = 10
TEST_BATCH = 256


class Curve(NamedTuple):
    """Accuracy at each of SAMPLES, over the draws."""

    means: list[float]
    deviations: list[float]

    @property
    def auscc(self) -> float:
        """The area under the sample complexity curve."""
        heights = np.add(self.means[1:], self.means[:-1]) / 2
        return float(heights @ np.diff(SAMPLES) / np.ptp(SAMPLES))

    @classmethod
    def of(cls, accuracies: Sequence[Sequence[float]]) -> "Curve":
        """From a row of draws for each of SAMPLES."""
        return cls(np.mean(accuracies, axis=1).tolist(), np.std(accuracies, axis=1).tolist())


def draw_examples(labels: Sequence[str], per_class: int, draws: int) -> list[Indices]:
    """The same draws for every model. A class with too few examples gives all that it has."""
    random, names = np.random.default_rng(per_class), np.array(labels)
    members = [np.flatnonzero(names == label) for label in np.unique(names)]
    return [
        np.concatenate([random.permutation(m)[:per_class] for m in members]) for _ in range(draws)
    ]


def check_split(split: Split) -> None:
    if len(split.train.classes) < 2 or not split.test:
        raise SonarError(f"{split.train.name} needs two classes or more, and examples to test on")


def svm_accuracy(
    gram: NDArray[np.float64], labels: Indices, test_gram: NDArray[np.float64], test_labels: Indices
) -> float:
    """`SVC(kernel="linear", C=1)`, from products of features that are already worked out."""
    with config_context(assume_finite=True):
        svm = SVC(kernel="precomputed").fit(gram, labels)
        return float(np.mean(svm.predict(test_gram) == test_labels))


def gram_matrices(
    model: Model, taps: Sequence[str], train: Sequence[Grey], test: Sequence[Grey]
) -> dict[str, tuple[NDArray[np.float64], NDArray[np.float64]]]:
    """For each tap, the products of training features with themselves, and with the test ones."""
    features = model.encoder.run(train, taps)
    # A shift changes no linear SVM, and keeps float32 sums of raw pixels precise.
    centres = {tap: rows.mean(axis=0) for tap, rows in features.items()}
    products: dict[str, list[Floats]] = {tap: [] for tap in taps}
    for tap in taps:
        features[tap] -= centres[tap]
    for start in range(0, len(test), TEST_BATCH):
        for tap, rows in model.encoder.run(test[start : start + TEST_BATCH], taps).items():
            products[tap].append((rows - centres[tap]) @ features[tap].T)
    return {
        tap: ((rows @ rows.T).astype(np.float64), np.vstack(products[tap]).astype(np.float64))
        for tap, rows in features.items()
    }


def _class_numbers(split: Split) -> list[Indices]:
    numbers = np.unique(split.train.labels + split.test.labels, return_inverse=True)[1]
    return np.split(numbers, [len(split.train)])


def svm_curves(
    model: Model, taps: Sequence[str], split: Split, draws: int = DRAWS
) -> dict[str, Curve]:
    """One pass through the network serves every tap, and one Gram matrix every draw."""
    check_split(split)
    drawn = [draw_examples(split.train.labels, count, draws) for count in SAMPLES]
    used = np.unique(np.concatenate([chosen for row in drawn for chosen in row]))
    labels, test_labels = _class_numbers(split)
    curves = {}
    grams = gram_matrices(model, taps, split.train.subset(used).crops, split.test.crops)
    for tap, (gram, test_gram) in grams.items():
        accuracies = []
        for row in drawn:
            places = [np.searchsorted(used, chosen) for chosen in row]
            accuracies.append(
                [
                    svm_accuracy(gram[np.ix_(p, p)], labels[used[p]], test_gram[:, p], test_labels)
                    for p in places
                ]
            )
        curves[tap] = Curve.of(accuracies)
    return curves


def full_svm_accuracy(model: Model, split: Split) -> float:
    """Of a linear SVM on every training example."""
    tap = model.tap_named(None)
    gram, test_gram = gram_matrices(model, [tap], split.train.crops, split.test.crops)[tap]
    labels, test_labels = _class_numbers(split)
    return svm_accuracy(gram, labels, test_gram, test_labels)


def accuracy_of(model: Model, split: Split) -> float:
    """On the test part. "unknown" counts as wrong."""
    answers = [prediction.label for prediction in model.classify(split.test.crops)]
    return float(np.mean(np.array(answers) == split.test.labels))


def taught_accuracies(
    model: Model, split: Split, per_class: int = 10, draws: int = DRAWS
) -> list[float]:
    """Of `teach` on each draw."""
    check_split(split)
    lessons = (split.train.subset(d) for d in draw_examples(split.train.labels, per_class, draws))
    return [accuracy_of(model.teach(lesson.crops, lesson.labels), split) for lesson in lessons]
