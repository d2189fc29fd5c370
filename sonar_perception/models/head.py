"""A taught classifier: kernel ridge regression from embeddings to one-hot labels.

A head withholds a name where the evidence for it is weak, or where the crop is novel: far from
the nearest examples, and unlike them in texture.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import msgspec
import numpy as np
import safetensors.numpy

from sonar_perception.models.card import HeadCard
from sonar_perception.models.embeddings import Int8
from sonar_perception.models.encoder import softmax
from sonar_perception.models.kernel_ridge import (
    Centres,
    kernel_matrix,
    rbf,
    solve_ridge,
    spread_over_groups,
)
from sonar_perception.models.texture import texture_distance
from sonar_perception.records import Floats, Grey, Indices

CENTRES = 660  # Each is 2 kB. With these, the default model stays under 3 MB.
RIDGE = 0.1
CORRECTION_RIDGE = 0.02  # An operator's label outweighs what the head believed before.
NEIGHBOURS = 3
# A class that was never taught should score low. So the softmax's temperature, and the share of
# probability that is spread evenly (label smoothing), grow with this power of the distance to the
# nearest examples. That distance is about 1 for a familiar crop.
DISTANCE_POWER, MIN_DISTANCE = 4, 0.6
SMOOTHING, NOVEL_SMOOTHING = 0.04, 0.9  # At a distance of 1, and past the novelty limit.

# Evidence has a column for each label, and then these two. All can be averaged along a track.
EMBEDDING_DISTANCE, TEXTURE_DISTANCE = -2, -1
DISTANCE_COLUMNS = 2


def novelty(evidence: Floats) -> Floats:
    product: Floats = evidence[:, TEXTURE_DISTANCE] * evidence[:, EMBEDDING_DISTANCE] ** 2
    return product


@dataclass(frozen=True, eq=False)
class Head:
    card: HeadCard
    centres: Centres  # With one output for each label.

    @classmethod
    def fit(cls, card: HeadCard, rows: Int8, classes: Indices) -> "Head":
        """`classes` index the card's labels, and -1 leaves a row out. All classes weigh alike."""
        used = np.flatnonzero(classes >= 0)
        chosen = used[spread_over_groups(classes[used], max(CENTRES, 2 * len(card.labels)))]
        counts, weights = np.bincount(classes[used]), np.zeros(len(rows), np.float32)
        weights[used] = counts[counts > 0].mean() / counts[classes[used]]
        one_hot = np.equal.outer(classes, np.arange(len(card.labels)))

        def kernel(part: Indices) -> Floats:
            return kernel_matrix(rows[part], rows[chosen], card.gamma)

        coefficients = solve_ridge(kernel, chosen, one_hot, weights, RIDGE)
        return cls(card, Centres(rows[chosen], coefficients))

    def evidence(self, rows: Floats) -> Floats:
        """For normalised embeddings. The column of texture distances is left at zero."""
        cosines = self.centres.cosines(rows)
        evidence = np.zeros((len(rows), len(self.card.labels) + DISTANCE_COLUMNS), np.float32)
        evidence[:, :-DISTANCE_COLUMNS] = rbf(cosines, self.card.gamma) @ self.centres.coefficients
        if self.card.usual_distance and cosines.size:
            count = min(NEIGHBOURS, cosines.shape[1])
            nearest = np.partition(cosines, -count, axis=1)[:, -count:].mean(axis=1)
            evidence[:, EMBEDDING_DISTANCE] = (1 - nearest) / self.card.usual_distance
        return evidence

    def texture_distances(
        self, crops: Sequence[Grey], evidence: Floats, fan_rows: int = 0
    ) -> list[float]:
        """How unlike each crop is to those that its likeliest label was taught from."""
        distances = []
        for crop, best in zip(crops, evidence[:, :-DISTANCE_COLUMNS].argmax(axis=1), strict=True):
            domains = [d for d in self.card.domains if self.card.labels[best] in d.labels]
            distances.append(min((texture_distance(crop, d, fan_rows) for d in domains), default=0))
        return distances

    def probabilities(self, evidence: Floats) -> Floats:
        logits = evidence[:, :-DISTANCE_COLUMNS] * np.float32(self.card.inverse_temperature)
        if not self.card.usual_distance:
            return softmax(logits)
        distance = evidence[:, EMBEDDING_DISTANCE, None]
        temperature = distance.clip(MIN_DISTANCE) ** DISTANCE_POWER
        smoothing = (SMOOTHING * distance**DISTANCE_POWER).clip(max=NOVEL_SMOOTHING)
        smoothing[novelty(evidence) > self.card.novelty_limit] = NOVEL_SMOOTHING
        smoothed = (1 - smoothing) * softmax(logits / temperature) + smoothing / logits.shape[1]
        return np.asarray(smoothed, np.float32)

    def earns_name(self, evidence: Floats) -> list[bool]:
        strong = evidence[:, :-DISTANCE_COLUMNS].max(axis=1) > self.card.unknown_below
        return list(strong & (novelty(evidence) <= self.card.novelty_limit))

    def with_labels(self, labels: Sequence[str]) -> "Head":
        """Add the labels that the head lacks, with no evidence for them yet."""
        merged = tuple(dict.fromkeys((*self.card.labels, *labels)))
        padding = ((0, 0), (0, len(merged) - len(self.card.labels)))
        centres = Centres(self.centres.embeddings, np.pad(self.centres.coefficients, padding))
        return Head(msgspec.structs.replace(self.card, labels=merged), centres)

    def corrected(self, rows: Int8, shortfall: Floats) -> "Head":
        """Add `shortfall` to the evidence at `rows`, and hold it steady at the old centres."""
        old = len(self.centres.embeddings)
        embeddings = np.vstack([self.centres.embeddings, rows])
        kernel = kernel_matrix(embeddings, embeddings, self.card.gamma)
        kernel[np.diag_indices_from(kernel)] += np.repeat(
            [RIDGE, CORRECTION_RIDGE], [old, len(rows)]
        )
        wanted = np.pad(shortfall, ((old, 0), (0, 0))).astype(np.float32)
        # NumPy's solver takes four times the memory, and importing SciPy's costs a node 22 MB.
        is_solved, solution = cv2.solve(kernel, wanted, flags=cv2.DECOMP_CHOLESKY)
        assert is_solved, "the ridge keeps the kernel positive definite"
        change = np.asarray(solution, np.float32)
        change[:old] += self.centres.coefficients
        return Head(self.card, Centres(embeddings, change))

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(self.centres.tensors())

    @classmethod
    def from_bytes(cls, card: HeadCard, content: bytes, width: int) -> "Head":
        tensors = safetensors.numpy.load(content)
        return cls(card, Centres.from_tensors(tensors, width, len(card.labels)))
