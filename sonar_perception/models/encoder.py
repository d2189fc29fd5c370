"""Crops in, named tensors out."""

import hashlib
import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from onnxruntime import InferenceSession

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.models.card import EncoderCard
from sonar_perception.models.onnx.runtime import SESSION_ERRORS, Runtime
from sonar_perception.records import Floats
from sonar_perception.sonar.crops import as_grey, resize

LOGITS = "logits"
PIXELS_PER_BATCH = 12 * 64 * 64  # It stays in the cache, and memory stays flat for any count.
MAX_TAP_WIDTH = 1 << 24


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Floats = powers / powers.sum(axis=1, keepdims=True)
    return probabilities


class Encoder:
    def __init__(self, card: EncoderCard, graph: bytes, runtime: Runtime) -> None:
        self.card, self.graph, self.runtime = card, graph, runtime
        self._sessions: dict[tuple[str, ...], InferenceSession] = {}

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.graph).hexdigest()

    def tap_named(self, tap: str | None) -> str:
        """Check a tap's name; no name gives the default."""
        if not tap:
            return next(iter(self.card.taps))
        if tap not in self.card.taps:
            taps = ", ".join(self.card.taps)
            raise SonarError(f"{self.card.architecture} has no tap {tap!r}; choose from {taps}")
        return tap

    def width_of(self, tap: str) -> int:
        if not 0 < (width := math.prod(self.card.taps[tap])) <= MAX_TAP_WIDTH:
            raise SonarError(f"the tap {tap} has {width} features; the limit is {MAX_TAP_WIDTH}")
        return width

    def run(self, crops: Iterable[ArrayLike], taps: Iterable[str]) -> dict[str, Floats]:
        """Flattened tensors, one row for each crop. Only the layers that lead to them run."""
        names = tuple(dict.fromkeys(map(self.tap_named, taps)))
        greys = [as_grey(crop) for crop in crops]
        results = {name: np.empty((len(greys), self.width_of(name)), np.float32) for name in names}
        step = max(1, PIXELS_PER_BATCH // self.card.size**2) if self.card.takes_batches else 1
        for start in range(0, len(greys), step):
            batch = resize(greys[start : start + step], self.card.size).astype(np.float32)
            with blamed_on("the model's graph does not run", *SESSION_ERRORS):
                outputs = self._session(names).run(names, {"crops": batch})
                for name, output in zip(names, outputs, strict=True):
                    if not np.isfinite(output).all():
                        raise SonarError(f"it gives {name} values that are not finite")
                    results[name][start : start + step] = output.reshape(len(batch), -1)
        return results

    def class_probabilities(self, crops: Iterable[ArrayLike]) -> Floats:
        """The network's own answers, for one that has labels."""
        return softmax(self.run(crops, [LOGITS])[LOGITS])

    def _session(self, names: tuple[str, ...]) -> InferenceSession:
        if names not in self._sessions:
            self._sessions[names] = self.runtime.load(self.graph, names, self.card.int8_ranges)
        return self._sessions[names]
