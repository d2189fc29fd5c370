"""Labelled crops and labelled frames."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, overload

from sonar_perception.io import fingerprints
from sonar_perception.records import Grey, LabelledBox


class Example(NamedTuple):
    pixels: Grey | Callable[[], Grey]  # The crop, or what reads it from the disk.
    label: str
    group: str = ""  # Examples of one scene share it; empty where that is unknown.
    recording: str = ""
    fingerprints: tuple[str, ...] = ()  # Of its frame and recording, or of the crop itself.
    part: str = ""  # `train`, `val` or `test`, where the data set's folders say so.
    moved_in: bool = False  # It was cut for another data set, whose groups are not this one's.

    @property
    def crop(self) -> Grey:
        return self.pixels() if callable(self.pixels) else self.pixels


def plain_example(crop: Grey, label: str, group: str = "") -> Example:
    """An example whose frame is unknown, so that it is recognised by its own pixels."""
    return Example(crop, label, group, fingerprints=fingerprints.telling_fingerprints(crop))


class LazyCrops(Sequence[Grey]):
    """Crops that are read when they are asked for."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples

    def __len__(self) -> int:
        return len(self._examples)

    @overload
    def __getitem__(self, index: int) -> Grey: ...
    @overload
    def __getitem__(self, index: slice) -> list[Grey]: ...
    def __getitem__(self, index: int | slice) -> Grey | list[Grey]:
        if isinstance(index, slice):
            return [example.crop for example in self._examples[index]]
        return self._examples[index].crop


@dataclass(frozen=True)
class Dataset:
    """Examples, in recording order within each group."""

    name: str
    examples: tuple[Example, ...]
    licence: str = ""
    recordings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Their fingerprints.

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def crops(self) -> Sequence[Grey]:
        crops = LazyCrops(self.examples)
        return crops if any(callable(example.pixels) for example in self.examples) else crops[:]

    @property
    def labels(self) -> list[str]:
        return [example.label for example in self.examples]

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self.labels))

    @property
    def sources(self) -> tuple[str, ...]:
        """Fingerprints for a model's card: a sample of each recording that the examples are of."""
        samples = map(fingerprints.sample, self._fingerprints_by_origin())
        return tuple(dict.fromkeys(print_ for sample in samples for print_ in sample))

    def overlaps(self, sources: Collection[str]) -> bool:
        """Whether a model with these `sources` has seen any of the examples, or their recording."""
        return any(not prints.isdisjoint(sources) for prints in self._fingerprints_by_origin())

    def subset(self, indices: Iterable[int]) -> "Dataset":
        return replace(self, examples=tuple(self.examples[index] for index in indices))

    def _fingerprints_by_origin(self) -> list[set[str]]:
        origins: dict[str, set[str]] = defaultdict(set)
        for example in self.examples:
            origin = example.recording or example.group or f"{example.part}/{example.label}"
            origins[origin].update(example.fingerprints)
        return [*origins.values(), *(set(self.recordings.get(origin, ())) for origin in origins)]


class LabelledFrame(NamedTuple):
    """A frame's upright view, with its boxes in that view's pixels."""

    image: Grey
    boxes: list[LabelledBox]
    scene: str = ""
    name: str = ""
    fingerprint: str = ""  # Of the whole frame, where `image` may be a part of it.


def scene_fingerprints(frames: Iterable[LabelledFrame]) -> tuple[str, ...]:
    scenes = defaultdict(list)
    for frame in frames:
        scenes[frame.scene].append(frame.fingerprint or fingerprints.fingerprint(frame.image))
    return tuple(print_ for prints in scenes.values() for print_ in fingerprints.sample(prints))


class Split(NamedTuple):
    train: Dataset
    test: Dataset
    method: str  # In words; every accuracy is reported with it.
