"""Kernel ridge regression on embeddings, with an RBF kernel.

Far from every example a prediction falls to zero. Only some examples are kept as the kernel's
centres (the Nystrom method), so the cost of a prediction does not grow with their number.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sonar_perception.errors import SonarError
from sonar_perception.models.embeddings import Int8, from_int8
from sonar_perception.models.onnx.runtime import integer_products
from sonar_perception.records import Floats, Indices

MAX_VALUE = 1e6
ROWS_AT_ONCE = 256
JITTER = 1e-3  # Keeps the equations solvable where two centres are the same.


def rbf(cosines: Floats, gamma: float) -> Floats:
    similarities: Floats = np.exp((cosines - 1) * np.float32(gamma))
    return similarities


def kernel_matrix(rows: Int8, centres: Int8, gamma: float) -> Floats:
    unit, kernel = from_int8(centres).T, np.empty((len(rows), len(centres)), np.float32)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        kernel[part] = rbf(from_int8(rows[part]) @ unit, gamma)
    return kernel


def solve_ridge(
    kernel: Callable[[Indices], Floats],
    centres: Indices,
    targets: NDArray[Any],
    weights: Floats,
    ridge: float,
) -> Floats:
    """The centres' coefficients, by weighted least squares.

    `kernel` gives the similarities of some rows to the centres, which are rows too.
    """
    normal = kernel(centres).astype(np.float64)
    normal *= ridge
    normal[np.diag_indices_from(normal)] += ridge * JITTER
    moments = np.zeros((len(centres), targets.shape[1]))
    used = np.flatnonzero(weights)
    for part in np.array_split(used, len(used) // ROWS_AT_ONCE + 1):
        roots = np.sqrt(weights[part, None].astype(np.float64))
        scaled = kernel(part) * roots
        normal += scaled.T @ scaled
        moments += scaled.T @ (targets[part] * roots)
    return np.linalg.solve(normal, moments).astype(np.float32)


def spread_over_groups(groups: Indices, limit: int) -> Indices:
    """Up to `limit` rows, shared out equally as far as each group has them."""
    order = np.random.default_rng(0).permutation(len(groups))
    place_in_group = np.empty(len(groups), int)
    for number in np.unique(groups):
        members = order[groups[order] == number]
        place_in_group[members] = np.arange(len(members))
    return np.sort(np.argsort(place_in_group, kind="stable")[:limit])


@dataclass(frozen=True, eq=False)
class Centres:
    """Stored embeddings, each with its coefficient for every output."""

    embeddings: Int8  # As they are stored, so that saving changes no answer.
    coefficients: Floats

    def cosines(self, rows: Floats) -> Floats:
        """In 8 bits, because reading the centres as floats would take as long as the network."""
        if not len(self.embeddings) or not len(rows):
            return np.zeros((len(rows), len(self.embeddings)), np.float32)
        products, lengths = self._operands
        steps = np.abs(rows).max(axis=1, keepdims=True).clip(1e-12) / 127
        sums = products((rows / steps + 128.5).astype(np.uint8))
        return np.asarray(sums.astype(np.float32) * steps / lengths, np.float32)

    @cached_property
    def _operands(self) -> tuple[Callable[[NDArray[np.uint8]], NDArray[np.int32]], Floats]:
        squares = np.einsum("ij,ij->i", self.embeddings, self.embeddings, dtype=np.float32)
        return integer_products(self.embeddings.T), np.sqrt(squares).clip(1)

    def tensors(self, prefix: str = "") -> dict[str, NDArray[Any]]:
        return {
            f"{prefix}centres": np.ascontiguousarray(self.embeddings),
            f"{prefix}coefficients": np.ascontiguousarray(self.coefficients),
        }

    @classmethod
    def from_tensors(
        cls, tensors: Mapping[str, NDArray[Any]], width: int, outputs: int, prefix: str = ""
    ) -> "Centres":
        embeddings = checked_tensor(tensors, f"{prefix}centres", (-1, width))
        coefficients = checked_tensor(tensors, f"{prefix}coefficients", (len(embeddings), outputs))
        return cls(embeddings.astype(np.int8), coefficients.astype(np.float32))


def checked_tensor(
    tensors: Mapping[str, NDArray[Any]], name: str, shape: tuple[int, ...]
) -> NDArray[Any]:
    """A stored tensor of this shape, where -1 stands for any length."""
    if (tensor := tensors.get(name)) is None:
        raise SonarError(f"it lacks the tensor {name}")
    if tensor.ndim != len(shape) or any(
        wanted not in (-1, found) for wanted, found in zip(shape, tensor.shape, strict=True)
    ):
        raise SonarError(f"its tensor {name} has the shape {tensor.shape}, not {shape}")
    if not (np.abs(tensor) < MAX_VALUE).all():
        raise SonarError(f"its tensor {name} holds numbers that are huge or not finite")
    return tensor
