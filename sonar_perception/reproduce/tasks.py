"""The data sets and splits that the report measures on."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sonar_perception.datasets import turntable, watertank
from sonar_perception.datasets.dataset import Split
from sonar_perception.datasets.public import load_nksid, open_split
from sonar_perception.datasets.splits import split_dataset

SHUFFLED, ORDERED = "shuffled", "ordered"  # Turntable.
WATERTANK, OBJECTS, SCENES = "watertank", "objects", "scenes"
NKSID, OWN = "nksid", "own"


@dataclass(frozen=True)
class Task:
    name: str
    folder: Path  # The Marine Debris folder; for NKSID and OWN, that set's.


@lru_cache(maxsize=8)
def split_of(task: Task) -> Split:
    if task.name in (SHUFFLED, ORDERED):
        return split_dataset(turntable.load_turntable(task.folder / turntable.FOLDER), task.name)
    if task.name in (WATERTANK, OBJECTS):
        return watertank.paper_split(
            watertank.load_crops(task.folder, background=task.name == WATERTANK)
        )
    if task.name == SCENES:
        return watertank.scene_split(task.folder)
    return (
        split_dataset(load_nksid(task.folder), ORDERED)
        if task.name == NKSID
        else open_split(task.folder)
    )
