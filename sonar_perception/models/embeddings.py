"""An encoder's features as unit vectors, and their 8-bit form."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from sonar_perception.models.encoder import Encoder
from sonar_perception.records import Floats, Grey, Indices

MAX_FEATURES = 2048
BATCH = 64  # Some taps are 70,000 wide before they are normalised.

Int8 = NDArray[np.int8]


def normalise(features: Floats) -> Floats:
    """Unit vectors of at most MAX_FEATURES, with large activations tamed by a square root."""
    rows = np.copysign(np.sqrt(np.abs(features)), features)
    if rows.shape[1] > MAX_FEATURES:
        order, signs, starts = _count_sketch(rows.shape[1])
        rows = np.add.reduceat(rows[:, order] * signs, starts, axis=1)
    return _unit(rows)


@lru_cache(maxsize=4)
def _count_sketch(width: int) -> tuple[Indices, Floats, Indices]:
    # The legacy generator's stream is frozen, so stored heads stay valid.
    random = np.random.RandomState(0)
    order, signs = random.permutation(width), random.choice([-1, 1], width).astype(np.float32)
    return order, signs, np.linspace(0, width, MAX_FEATURES, endpoint=False).astype(int)


def _unit(rows: Floats) -> Floats:
    """In place."""
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-12)[:, None]
    return rows


def to_int8(rows: Floats) -> Int8:
    steps = np.abs(rows).max(axis=1, keepdims=True).clip(1e-12) / 127
    return np.asarray(np.rint(rows / steps), np.int8)


def from_int8(levels: Int8) -> Floats:
    return _unit(levels.astype(np.float32))


def embedding_width(encoder: Encoder, tap: str) -> int:
    return min(encoder.width_of(tap), MAX_FEATURES)


def embed_int8(encoder: Encoder, crops: Iterable[Grey], count: int, tap: str) -> Int8:
    """One row for each of `count` crops. Only a batch of them is held at a time."""
    remaining, rows = iter(crops), np.empty((count, embedding_width(encoder, tap)), np.int8)
    for start in range(0, count, BATCH):
        features = encoder.run(islice(remaining, BATCH), [tap])[tap]
        rows[start : start + BATCH] = to_int8(normalise(features))
    return rows


def mean_distance(levels: Int8) -> float:
    """The mean cosine distance between two of the embeddings."""
    rows = from_int8(levels[:: len(levels) // 500 + 1])
    return float(1 - np.square(rows.mean(axis=0)).sum()) * len(rows) / max(1, len(rows) - 1)
