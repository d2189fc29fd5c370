"""A model: an encoder, the classes that it can name, and perhaps a detector."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from safetensors import SafetensorError

from sonar_perception.errors import SonarError, blamed_on
from sonar_perception.models import archive, extending, teaching
from sonar_perception.models.card import Card, Provenance
from sonar_perception.models.detector import Detector
from sonar_perception.models.embeddings import embedding_width, normalise
from sonar_perception.models.encoder import LOGITS, Encoder, softmax
from sonar_perception.models.featureless import is_featureless
from sonar_perception.models.head import DISTANCE_COLUMNS, TEXTURE_DISTANCE, Head
from sonar_perception.models.lessons import Lesson
from sonar_perception.models.licence import licence_of, origins_of
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.models.refiner import Refiner
from sonar_perception.records import BACKGROUND, UNKNOWN, Floats, Prediction
from sonar_perception.sonar.crops import as_grey


@dataclass(frozen=True, eq=False)
class Model:
    """Networks and what was taught to them. `load_model` gives one.

    Crops are grey `uint8` arrays of any size. A model never changes: teaching returns a new one.

    Attributes:
        name: The shipped model's name, or that of the file which it was saved as.
        encoder: The network that turns a crop into features.
        head: The taught classifier on those features, if there is one.
        detector: The network that proposes boxes in a frame, if the model has its own.
        refiner: The taught second stage that scores and moves proposals, if there is one.

    Example:
        >>> mine = sp.load_model("general").teach(crops, labels)
        >>> mine.classify(crops[:1])
        [Prediction(label='tire', score=0.98)]
        >>> mine.save("mine.sonar")
    """

    name: str
    encoder: Encoder
    head: Head | None = None
    detector: Detector | None = None
    refiner: Refiner | None = None

    @property
    def labels(self) -> list[str]:
        """The classes, in the order of the columns of `probabilities`."""
        return list((self.head or self.encoder).card.labels)

    @property
    def taps(self) -> list[str]:
        """The layers that `embed` can give."""
        return list(self.encoder.card.taps)

    @property
    def card(self) -> Card:
        """All that the model says about itself: sizes, labels, data, recipes and licences."""
        return Card(
            format=archive.FORMAT,
            name=self.name,
            encoder=self.encoder.card,
            head=self.head.card if self.head else None,
            detector=self.detector.card if self.detector else None,
            refiner=self.refiner.card if self.refiner else None,
        )

    @cached_property
    def digest(self) -> str:
        """A hash of all the weights and labels."""
        return hashlib.sha256(
            b"".join(self._parts().values()) + repr(self.labels).encode()
        ).hexdigest()

    @property
    def licence(self) -> str:
        """The terms that follow from the model's parts, and from all that they were made from."""
        return licence_of(self.card)

    @property
    def taught_name(self) -> str:
        """The name of a model that is taught from this one, until it is saved."""
        return f"{self.name.removesuffix('+taught')}+taught"

    def origins(self) -> Iterator[Provenance]:
        """The provenance of each part, and of the weights that it started from."""
        return origins_of(self.card)

    def with_detector(self, detector: Detector) -> "Model":
        """The model with another detector, and without the refiner of the old one."""
        return replace(self, detector=detector, refiner=None)

    def tap_named(self, tap: str | None) -> str:
        """Check a tap's name. No name gives the head's tap, or else the encoder's default."""
        return self.encoder.tap_named(tap or (self.head.card.tap if self.head else None))

    def embed(self, crops: Iterable[ArrayLike], tap: str | None = None) -> Floats:
        """Turn crops into features.

        Args:
            crops: Grey `uint8` arrays of any size.
            tap: One of `taps`. The default is the layer that the model names classes from.

        Returns:
            A `float32` array with one row for each crop.

        Example:
            >>> sp.load_model().embed(crops[:3]).shape
            (3, 2048)
        """
        tap = self.tap_named(tap)
        return self.encoder.run(crops, [tap])[tap]

    def probabilities(self, crops: Iterable[ArrayLike]) -> Floats:
        """Rate every class for each crop.

        Args:
            crops: Grey `uint8` arrays of any size.

        Returns:
            An array shaped (n, len(labels)) whose rows sum to 1. A crop unlike every class gets
            a nearly even row.

        Example:
            >>> dict(zip(model.labels, model.probabilities([crop])[0]))
        """
        return self.predict(self._evidence(crops))[0]

    def classify(self, crops: Iterable[ArrayLike]) -> list[Prediction]:
        """Name each crop.

        Args:
            crops: Grey `uint8` arrays of any size.

        Returns:
            A label and a score for each. The label is "unknown" for a crop unlike what was
            taught. The score is the likeliest class's probability, also then.

        Example:
            >>> [(label, score)] = model.classify([frame.image[200:260, 100:170]])
        """
        return self.predict(self._evidence(crops))[1]

    def _evidence(self, crops: Iterable[ArrayLike]) -> Floats:
        if not self.labels:
            raise SonarError(f"{self.name} gives features only: teach it some classes first")
        return self.analyse(crops, self.head.card.tap if self.head else LOGITS)[1]

    def analyse(
        self, crops: Iterable[ArrayLike], tap: str, fan_rows: int = 0
    ) -> tuple[Floats, Floats]:
        """Features and evidence from one pass: the costly half of `classify`.

        Args:
            crops: Grey `uint8` arrays of any size.
            tap: The layer that gives the features.
            fan_rows: The height of the frame that the crops were cut from, where that is known.

        Returns:
            The features, and rows of evidence for `predict`, which may be averaged first.
        """
        greys, head, labels = [as_grey(crop) for crop in crops], self.head, self.labels
        own = self.encoder.card.labels if not head or head.card.adds_to_network else ()
        needed = [tap, *([LOGITS] if own else []), *([head.card.tap] if head else [])]
        tensors = self.encoder.run(greys, needed)
        evidence = np.zeros((len(greys), len(labels) + DISTANCE_COLUMNS), np.float32)
        if own:
            evidence[:, : len(own)] = softmax(tensors[LOGITS])
        if head:
            evidence += head.evidence(normalise(tensors[head.card.tap]))
            evidence[:, TEXTURE_DISTANCE] = head.texture_distances(greys, evidence, fan_rows)
        if empty := [row for row, crop in enumerate(greys) if is_featureless(crop)]:
            evidence[empty] = 0
            evidence[empty, : len(labels)] = [label.casefold() == BACKGROUND for label in labels]
        return tensors[tap], evidence

    def predict(self, evidence: Floats) -> tuple[Floats, list[Prediction]]:
        """What `probabilities` and `classify` give, from the evidence that `analyse` gave."""
        labels, classes = self.labels, evidence[:, :-DISTANCE_COLUMNS]
        if not labels:
            return classes, [Prediction(UNKNOWN, 0.0)] * len(evidence)
        if self.head:
            probabilities = self.head.probabilities(evidence)
            is_named = self.head.earns_name(evidence)
        else:
            unassigned = (1 - classes.sum(axis=1, keepdims=True)).clip(0)
            probabilities, is_named = (
                classes + unassigned / len(labels),
                [bool(row.any()) for row in classes],
            )
        rows = zip(
            classes.argmax(axis=1), probabilities.max(axis=1).tolist(), is_named, strict=True
        )
        return probabilities, [Prediction(labels[n] if ok else UNKNOWN, p) for n, p, ok in rows]

    def teach(
        self, crops: Iterable[ArrayLike], labels: Iterable[str], tap: str | None = None
    ) -> "Model":
        """Learn names from crops. To learn where objects are too, use `teach_frames`.

        Args:
            crops: Grey `uint8` arrays of any size. About ten of each class do.
            labels: One for each crop. Labels that differ only in letter case are one class.
            tap: The layer to learn from.

        Returns:
            A model with exactly these classes, which finds objects as this one does.

        Example:
            >>> mine = model.teach([rock, rock_too, mine], ["rock", "rock", "mine"])
        """
        greys, names = teaching.checked_examples(crops, labels)
        origin = Provenance(data=f"{len(names)} examples")
        examples = teaching.Examples.of(self.encoder, self.tap_named(tap), greys, names, origin)
        return replace(self, name=self.taught_name, head=examples.fit())

    def teach_frames(self, lessons: Iterable[Lesson], tap: str | None = None) -> "Model":
        """Learn from boxed frames which proposals are objects, their boxes and their names.

        Args:
            lessons: Frames with their boxes, in recording order. About twenty do.
            tap: The layer to learn from.

        Returns:
            A model with exactly the boxes' classes, for a `Pipeline`.

        Example:
            >>> lessons = [sp.Lesson(frame, [((120, 200, 40, 30), "mine")]), ...]
            >>> pipeline = sp.Pipeline(sp.load_model("general").teach_frames(lessons))
        """
        from sonar_perception.models.teacher import Teacher  # It builds on this module.

        return Teacher(self, tap=tap).fit(lessons).model

    def extend(self, crops: Iterable[ArrayLike], labels: Iterable[str]) -> "Model":
        """Learn more examples, of new classes or of old ones.

        Args:
            crops: Grey `uint8` arrays of any size.
            labels: One for each crop. Letter case does not tell classes apart.

        Returns:
            A model that has learned these examples, and keeps the classes that this one has.

        Example:
            >>> sp.load_model().extend([anchor], ["anchor"]).labels[-2:]
            ['valve', 'anchor']
        """
        greys, names = teaching.checked_examples(crops, labels, self.labels)
        if not self.labels:
            return self.teach(greys, names)
        old, origin = (
            self.head or extending.empty_head(self.encoder),
            Provenance(data="added examples"),
        )
        head = extending.extended_head(self.encoder, old, greys, names, origin)
        return replace(self, name=self.taught_name, head=head)

    def _parts(self) -> dict[str, bytes]:
        parts = {archive.ENCODER: self.encoder.graph}
        if self.head:
            parts[archive.HEAD] = self.head.to_bytes()
        if self.detector:
            parts[archive.DETECTOR] = self.detector.graph
        if self.refiner:
            parts[archive.REFINER] = self.refiner.to_bytes()
        return parts

    def save(self, path: str | PathLike[str], name: str | None = None) -> None:
        """Write one file that holds everything. An earlier file is replaced in one step.

        Args:
            path: Where to write. No suffix is added.
            name: The name on the model's card. The default is the file's.

        Example:
            >>> model.save("mine.sonar")
        """
        target = Path(path).expanduser()
        if target.is_dir():
            raise SonarError(f"{target} is a folder, and a model is one file")
        archive.write_archive(target, replace(self, name=name or target.stem).card, self._parts())

    @classmethod
    def read(cls, path: Path, runtime: Runtime) -> "Model":
        """Open a model file, and check that its parts fit. `load_model` also takes names."""
        card, parts = archive.read_archive(path)
        encoder = Encoder(card.encoder, parts[archive.ENCODER], runtime)
        head = detector = refiner = None
        with blamed_on(f"{path} is not a readable model", SafetensorError, KeyError):
            own = card.encoder.labels
            if own and card.encoder.taps.get(LOGITS) != (len(own),):
                raise SonarError("its labels do not match its graph")
            if any(part and part.encoder != encoder.digest for part in (card.head, card.refiner)):
                raise SonarError("it was taught with another encoder")
            if card.head:
                if card.head.adds_to_network and card.head.labels[: len(own)] != own:
                    raise SonarError("its head's labels do not begin with its network's")
                width = embedding_width(encoder, encoder.tap_named(card.head.tap))
                head = Head.from_bytes(card.head, parts[archive.HEAD], width)
            if card.refiner:
                width = embedding_width(encoder, encoder.tap_named(card.refiner.tap))
                refiner = Refiner.from_bytes(card.refiner, parts[archive.REFINER], width)
        if card.detector:
            detector = Detector(card.detector, parts[archive.DETECTOR], runtime)
        return cls(card.name, encoder, head, detector, refiner)
