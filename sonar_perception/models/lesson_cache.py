"""The networks' work on lessons, kept so that one more box costs only its own."""

import zlib
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

import numpy as np

from sonar_perception.models import templates
from sonar_perception.models.box_coding import Boxes, Proposals, apply_offsets
from sonar_perception.models.detector import Detector
from sonar_perception.models.embeddings import Int8, embed_int8
from sonar_perception.models.encoder import Encoder
from sonar_perception.models.lessons import Scene
from sonar_perception.models.refiner import context_crops, detector_proposals
from sonar_perception.models.sectors import detector_for
from sonar_perception.models.teaching import augmented
from sonar_perception.records import Floats, Grey

# The deviation of the offsets from a drawn box to a found one, and a limit that keeps it near.
BOX_ERROR, MAX_ERROR = np.array([0.1, 0.1, 0.18, 0.18]), 0.3
MAX_PROPOSALS = 40  # Of the detector, that a refiner may be set to look at.

Value = TypeVar("Value")


class LessonCache:
    """It keeps what the last fit used and drops the rest, so it does not grow with each edit."""

    def __init__(self, encoder: Encoder, tap: str, detector: Detector, detail: float) -> None:
        self.encoder, self.tap, self.detector, self._detail = encoder, tap, detector, detail
        self._used: dict[Hashable, Any] = {}
        self._earlier: dict[Hashable, Any] = {}

    def forget_unused(self) -> None:
        self._earlier, self._used = self._used, {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._used:
            self._used[key] = self._earlier[key] if key in self._earlier else compute()
        value: Value = self._used[key]
        return value

    def proposals(self, scene: Scene) -> Proposals:
        return self.get(
            (scene.digest, "proposals"),
            lambda: detector_proposals(
                detector_for(self.detector, scene.fan), scene.image, self._detail, MAX_PROPOSALS
            ),
        )

    def window(self, scene: Scene, box: list[float]) -> Floats:
        return self.get(
            (scene.digest, "window", *box), lambda: templates.mean_window(scene.image, box)
        )

    def context_rows(self, scene: Scene, boxes: Boxes, *, mirrored: bool = False) -> Int8:
        def crops(missing: Boxes) -> Iterator[Grey]:
            for crop in context_crops(scene.image, missing, self.encoder.card.size):
                yield crop[:, ::-1] if mirrored else crop

        return self._rows((scene.digest, "context", mirrored), boxes, crops)

    def example_rows(self, scene: Scene, copy: int) -> Int8:
        """Odd copies are mirrored. All but the first two are cut as loosely as a detector cuts."""

        def crops(missing: Boxes) -> Iterator[Grey]:
            for box in missing:
                random = np.random.default_rng([copy, zlib.crc32(box.tobytes())])
                error = (random.normal(size=(1, 4)) * BOX_ERROR).clip(-MAX_ERROR, MAX_ERROR)
                [loose] = apply_offsets(box[None], error.astype(np.float32) * (copy >= 2)).tolist()
                yield augmented(scene.crop(loose), copy % 2)

        return self._rows((scene.digest, "example", copy), scene.boxes, crops)

    def _rows(self, kind: Hashable, boxes: Boxes, crops: Callable[[Boxes], Iterator[Grey]]) -> Int8:
        keys = [(kind, box.tobytes()) for box in boxes]
        missing = [
            n for n, key in enumerate(keys) if not (key in self._used or key in self._earlier)
        ]
        fresh = embed_int8(self.encoder, crops(boxes[missing]), len(missing), self.tap)
        self._used.update(zip((keys[n] for n in missing), fresh, strict=True))
        self._used.update((key, self._earlier[key]) for key in keys if key in self._earlier)
        rows = [self._used[key] for key in keys]
        return np.array(rows, np.int8).reshape(len(keys), fresh.shape[1])
