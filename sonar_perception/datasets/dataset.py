"""Labelled crops in memory."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from sonar_perception.errors import blamed_on
from sonar_perception.io import fingerprints
from sonar_perception.records import Grey, LabelledBox
from sonar_perception.sonar.decoder import Decoder
from sonar_perception.sonar.frame import RawFrame
from sonar_perception.sonar.pictures import decode_picture


class Example(NamedTuple):
    crop: Grey
    label: str
    group: str = ""  # Examples of one scene share it; empty where that is unknown.
    recording: str = ""


@dataclass(frozen=True)
class Dataset:
    """Examples, in recording order within each group."""

    name: str
    examples: tuple[Example, ...]
    licence: str = ""
    sources: tuple[str, ...] = ()  # Fingerprints of the recordings that it was cut from.

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def crops(self) -> list[Grey]:
        return [example.crop for example in self.examples]

    @property
    def labels(self) -> list[str]:
        return [example.label for example in self.examples]

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self.labels))

    def subset(self, indices: Iterable[int]) -> "Dataset":
        return replace(self, examples=tuple(self.examples[index] for index in indices))


class LabelledFrame(NamedTuple):
    image: Grey
    boxes: list[LabelledBox]
    scene: str = ""
    name: str = ""


def scene_fingerprints(frames: Iterable[LabelledFrame]) -> tuple[str, ...]:
    scenes = defaultdict(list)
    for frame in frames:
        scenes[frame.scene].append(fingerprints.fingerprint(frame.image))
    return tuple(print_ for prints in scenes.values() for print_ in fingerprints.sample(prints))


class Split(NamedTuple):
    train: Dataset
    test: Dataset
    method: str  # In words; every accuracy is reported with it.


def read_crop(path: Path, decoder: Decoder) -> Grey:
    with blamed_on(str(path)):
        return decoder.decode(RawFrame(decode_picture(path.read_bytes()))).image
