"""A taught classifier: kernel ridge regression from features to one-hot labels.

Far from every example the evidence for each class falls to zero, which is how the head knows that
it does not know. A head holds a few examples' features as centres, and grows without the rest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.models.card import HeadCard
from sonar_perception.models.onnx.runtime import integer_products
from sonar_perception.records import Floats, Indices

MAX_FEATURES, MAX_VALUE = 2048, 1e6
CENTRES = 800
RIDGE = 0.1
CORRECTION_RIDGE = 0.02  # An operator's label outweighs what the head believed before.


def prepare(features: Floats) -> Floats:
    """Unit vectors of at most MAX_FEATURES, with large activations tamed by a square root."""
    rows = np.copysign(np.sqrt(np.abs(features)), features)
    if rows.shape[1] > MAX_FEATURES:
        # A count sketch. The legacy generator's stream is frozen, so stored heads stay valid.
        random = np.random.RandomState(0)
        order, signs = random.permutation(rows.shape[1]), random.choice([-1, 1], rows.shape[1])
        starts = np.linspace(0, rows.shape[1], MAX_FEATURES, endpoint=False).astype(int)
        rows = np.add.reduceat(rows[:, order] * signs.astype(np.float32), starts, axis=1)
    return _unit(rows)


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-12)[:, None]
    return unit


def _to_bytes(rows: Floats) -> NDArray[np.int8]:
    return np.asarray(
        np.rint(rows * (127 / np.abs(rows).max(1, keepdims=True).clip(1e-12))), np.int8
    )


def _from_bytes(levels: NDArray[np.int8]) -> Floats:
    return _unit(levels.astype(np.float32))


def _falling_off(cosines: Floats, gamma: float) -> Floats:
    likeness: Floats = np.exp((cosines - 1) * np.float32(gamma))
    return likeness


def _kernel(rows: Floats, centres: Floats, gamma: float) -> Floats:
    return _falling_off(rows @ centres.T, gamma)


@dataclass(frozen=True, eq=False)
class Head:
    card: HeadCard
    centres: NDArray[np.int8]  # As they are stored, so that saving changes no answer.
    coefficients: Floats  # One row for each centre, one column for each label.

    @classmethod
    def fit(cls, card: HeadCard, rows: Floats, classes: Indices) -> "Head":
        """`rows` are prepared features, and `classes` index the card's labels."""
        stored = _to_bytes(rows[_spread_over_classes(classes, max(CENTRES, 2 * len(card.labels)))])
        centres = _from_bytes(stored)
        counts = np.bincount(classes)
        weights = (counts.mean() / counts)[classes]  # Each class counts the same.
        normal = RIDGE * (_kernel(centres, centres, card.gamma) + 1e-3 * np.eye(len(centres)))
        moments = np.zeros((len(centres), len(card.labels)))
        for part in np.array_split(np.arange(len(rows)), len(rows) // 4096 + 1):
            likeness = _kernel(rows[part], centres, card.gamma) * np.sqrt(weights[part, None])
            normal += likeness.T @ likeness
            moments += likeness.T @ (
                np.eye(len(counts))[classes[part]] * np.sqrt(weights[part, None])
            )
        return cls(card, stored, np.linalg.solve(normal, moments).astype(np.float32))

    @cached_property
    def _cosines(self) -> Callable[[Floats], Floats]:
        """In 8 bits, because reading the centres as floats would take as long as the network."""
        if not len(self.centres):
            return lambda rows: rows[:, :0]
        products = integer_products(self.centres.T)
        squares = np.einsum("ij,ij->i", self.centres, self.centres, dtype=np.float32)
        lengths = np.sqrt(squares).clip(1)

        def cosines(rows: Floats) -> Floats:
            steps = np.abs(rows).max(axis=1, keepdims=True).clip(1e-12) / 127
            sums = products((rows / steps + 128.5).astype(np.uint8))
            return np.asarray(sums.astype(np.float32) * steps / lengths, np.float32)

        return cosines

    def evidence(self, rows: Floats) -> Floats:
        return _falling_off(self._cosines(rows), self.card.gamma) @ self.coefficients

    def with_labels(self, labels: Sequence[str]) -> "Head":
        """Add the labels that the head lacks, with no evidence for them yet."""
        merged = tuple(dict.fromkeys((*self.card.labels, *labels)))
        padding = ((0, 0), (0, len(merged) - len(self.card.labels)))
        card = msgspec.structs.replace(self.card, labels=merged)
        return replace(self, card=card, coefficients=np.pad(self.coefficients, padding))

    def corrected(self, rows: Floats, shortfall: Floats) -> "Head":
        """Add `shortfall` to the evidence at `rows`, and hold it steady at the old centres."""
        stored = np.vstack([self.centres.reshape(-1, rows.shape[1]), _to_bytes(rows)])
        centres = _from_bytes(stored)
        ridge = np.repeat(
            np.array([RIDGE, CORRECTION_RIDGE], np.float32), [len(self.centres), len(rows)]
        )
        wanted = np.pad(shortfall, ((len(self.centres), 0), (0, 0)))
        change = np.linalg.solve(
            _kernel(centres, centres, self.card.gamma) + np.diag(ridge), wanted
        )
        change[: len(self.centres)] += self.coefficients
        return replace(self, centres=stored, coefficients=change.astype(np.float32))

    def to_bytes(self) -> bytes:
        coefficients = np.ascontiguousarray(self.coefficients)
        return safetensors.numpy.save({"centres": self.centres, "coefficients": coefficients})

    @classmethod
    def from_bytes(cls, card: HeadCard, content: bytes, features: int) -> "Head":
        tensors = safetensors.numpy.load(content)
        centres, coefficients = (
            tensors["centres"].astype(np.int8),
            tensors["coefficients"].astype(np.float32),
        )
        expected = (len(centres), min(features, MAX_FEATURES)), (len(centres), len(card.labels))
        if (centres.shape, coefficients.shape) != expected:
            raise SonarError(
                f"its head has shapes {centres.shape, coefficients.shape}, not {expected}"
            )
        if not (np.abs(coefficients) < MAX_VALUE).all():
            raise SonarError("its head holds numbers that are huge or not finite")
        return cls(card, centres, coefficients)


def _spread_over_classes(classes: Indices, limit: int) -> Indices:
    """Up to `limit` rows, shared out equally as far as each class has them."""
    order = np.random.default_rng(0).permutation(len(classes))
    place_in_class = np.empty(len(classes), int)
    for number in np.unique(classes):
        members = order[classes[order] == number]
        place_in_class[members] = np.arange(len(members))
    return np.sort(np.argsort(place_in_class, kind="stable")[:limit])
