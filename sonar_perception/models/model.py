"""A model: an encoder, the classes that it can name, and perhaps a detector."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.models import archive, teaching
from sonar_perception.models.card import MAX_CLASSES, Card, Provenance
from sonar_perception.models.detector import Detector
from sonar_perception.models.encoder import LOGITS, Encoder
from sonar_perception.models.featureless import is_featureless
from sonar_perception.models.head import Head, prepare
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.records import BACKGROUND, UNKNOWN, Floats, Prediction
from sonar_perception.sonar.crops import as_grey

LIVE_COPIES = 4
MAX_CENTRES = 5000  # One more example then takes a second or two.


@dataclass(frozen=True, eq=False)
class Model:
    """Every method takes grey uint8 crops of any size. Teaching returns a new model."""

    name: str
    encoder: Encoder
    head: Head | None = None
    detector: Detector | None = None

    @property
    def labels(self) -> list[str]:
        return list((self.head or self.encoder).card.labels)

    @property
    def taps(self) -> list[str]:
        return list(self.encoder.card.taps)

    @property
    def card(self) -> Card:
        return Card(
            format=archive.FORMAT,
            name=self.name,
            encoder=self.encoder.card,
            head=self.head.card if self.head else None,
            detector=self.detector.card if self.detector else None,
        )

    @cached_property
    def digest(self) -> str:
        """A hash of all the weights and labels."""
        return hashlib.sha256(
            b"".join(self._parts().values()) + repr(self.labels).encode()
        ).hexdigest()

    @property
    def licence(self) -> str:
        """The terms of every part and of all that it was made from, each once."""
        terms = dict.fromkeys(origin.licence for origin in self.origins() if origin.licence)
        return "; ".join(terms) or "none stated"

    def origins(self) -> Iterator[Provenance]:
        """The provenance of each part, and of the weights that it started from."""
        card = self.card
        for part in (card.encoder, card.head, card.detector):
            origin = part.provenance if part else None
            while origin:
                yield origin
                origin = origin.started_from

    def with_detector(self, detector: Detector) -> "Model":
        """The model with another detector."""
        return replace(self, detector=detector)

    def tap_named(self, tap: str | None) -> str:
        return self.encoder.tap_named(tap or (self.head.card.tap if self.head else None))

    def embed(self, crops: Iterable[ArrayLike], tap: str | None = None) -> Floats:
        """Features shaped (n, d)."""
        tap = self.tap_named(tap)
        return self.encoder.run(crops, [tap])[tap]

    def probabilities(self, crops: Iterable[ArrayLike]) -> Floats:
        """Shaped (n, len(labels)). A crop unlike every class gets a nearly even row."""
        return self.predict(self._evidence(crops))[0]

    def classify(self, crops: Iterable[ArrayLike]) -> list[Prediction]:
        """The score is the likeliest class's probability, also where the label is "unknown"."""
        return self.predict(self._evidence(crops))[1]

    def _evidence(self, crops: Iterable[ArrayLike]) -> Floats:
        if not self.labels:
            raise SonarError(f"{self.name} gives features only: teach it some classes first")
        return self.analyse(crops, self.head.card.tap if self.head else LOGITS)[1]

    def analyse(self, crops: Iterable[ArrayLike], tap: str) -> tuple[Floats, Floats]:
        """Features, and the evidence for each class, from one pass. Evidence can be averaged."""
        greys, head = [as_grey(crop) for crop in crops], self.head
        own = self.encoder.card.labels if not head or head.card.adds_to_network else ()
        needed = [tap, *([LOGITS] if own else []), *([head.card.tap] if head else [])]
        tensors = self.encoder.run(greys, needed)
        evidence = np.zeros((len(greys), len(self.labels)), np.float32)
        if own:
            evidence[:, : len(own)] = _softmax(tensors[LOGITS])
        if head:
            evidence += head.evidence(prepare(tensors[head.card.tap]))
        if empty := [row for row, crop in enumerate(greys) if is_featureless(crop)]:
            evidence[empty] = [label.casefold() == BACKGROUND for label in self.labels]
        return tensors[tap], evidence

    def predict(self, evidence: Floats) -> tuple[Floats, list[Prediction]]:
        """Probabilities and predictions from the evidence that `analyse` gave."""
        labels = self.labels
        if not labels:
            return evidence, [Prediction(UNKNOWN, 0.0)] * len(evidence)
        if self.head:
            probabilities = _softmax(evidence * np.float32(self.head.card.sharpness))
        else:
            probabilities = evidence + (1 - evidence.sum(axis=1, keepdims=True)).clip(0) / len(
                labels
            )
        known = evidence.max(axis=1) > (self.head.card.unknown_below if self.head else 0)
        rows = zip(evidence.argmax(axis=1), probabilities.max(axis=1).tolist(), known, strict=True)
        return probabilities, [Prediction(labels[n] if ok else UNKNOWN, p) for n, p, ok in rows]

    judge = predict

    def teach(
        self, crops: Iterable[ArrayLike], labels: Iterable[str], tap: str | None = None
    ) -> "Model":
        """A model with a new head, fitted to these examples alone and with exactly their labels."""
        lesson = teaching.prepare_lesson(self.encoder, crops, labels, self.tap_named(tap), None)
        return replace(self, name=self._taught_name, head=teaching.fit_head(*lesson))

    def extend(self, crops: Iterable[ArrayLike], labels: Iterable[str]) -> "Model":
        """A model that has also learned these examples, and keeps the classes that it had."""
        greys, names = teaching.checked_examples(crops, labels)
        if not self.labels:
            return self.teach(greys, names)
        head = (self.head or self._empty_head()).with_labels(names)
        if len(head.card.labels) > MAX_CLASSES:
            raise SonarError(f"a model may have at most {MAX_CLASSES} classes")
        if len(head.centres) + LIVE_COPIES * len(greys) > MAX_CENTRES:
            raise SonarError("the head holds all the examples that it can: teach from a data set")
        copies = [teaching.variant(crop, n) for n in range(LIVE_COPIES) for crop in greys]
        features, evidence = replace(self, head=head).analyse(copies, head.card.tap)
        wanted = np.equal.outer(np.array(names * LIVE_COPIES, object), head.card.labels)
        head = head.corrected(prepare(features), wanted - evidence)
        return replace(self, name=self._taught_name, head=head)

    def _empty_head(self) -> Head:
        """A head that leaves the network's own answers as they are."""
        tap = self.tap_named(None)
        card = teaching.head_card(self.encoder, tap, self.labels, Provenance(data="added examples"))
        # No old examples hold the network's classes in place, so new ones must reach less far.
        card = msgspec.structs.replace(card, adds_to_network=True, gamma=2 * card.gamma)
        centres = prepare(self.embed([], tap)).astype(np.int8)
        return Head(card, centres, np.zeros((0, len(self.labels)), np.float32))

    @property
    def _taught_name(self) -> str:
        return f"{self.name.removesuffix('+taught')}+taught"

    def _parts(self) -> dict[str, bytes]:
        parts = {archive.ENCODER: self.encoder.graph}
        if self.head:
            parts[archive.HEAD] = self.head.to_bytes()
        if self.detector:
            parts[archive.DETECTOR] = self.detector.graph
        return parts

    def save(self, path: str | PathLike[str], name: str | None = None) -> None:
        """Write one file that holds everything, at exactly this path, which also names it."""
        target = Path(path).expanduser()
        if target.is_dir():
            raise SonarError(f"{target} is a folder, and a model is one file")
        archive.write_archive(target, replace(self, name=name or target.stem).card, self._parts())

    @classmethod
    def read(cls, path: Path, runtime: Runtime) -> "Model":
        card, parts = archive.read_archive(path)
        encoder = Encoder(card.encoder, parts[archive.ENCODER], runtime)
        head = detector = None
        with blamed_on(f"{path} is not a readable model", Exception):
            own = card.encoder.labels
            if own and card.encoder.taps.get(LOGITS) != (len(own),):
                raise SonarError("its labels do not match its graph")
            if card.head:
                if card.head.encoder != encoder.digest:
                    raise SonarError("its head was fitted to another encoder")
                if card.head.adds_to_network and card.head.labels[: len(own)] != own:
                    raise SonarError("its head's labels do not begin with its network's")
                features = encoder.width_of(encoder.tap_named(card.head.tap))
                head = Head.from_bytes(card.head, parts[archive.HEAD], features)
        if card.detector:
            detector = Detector(card.detector, parts[archive.DETECTOR], runtime)
        return cls(card.name, encoder, head, detector)


def _softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Floats = powers / powers.sum(axis=1, keepdims=True)
    return probabilities
