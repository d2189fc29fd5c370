"""Opening a data set by its folder, with the public sets recognised in upstream's layout."""

from dataclasses import replace
from pathlib import Path

from sonar_perception.datasets import turntable, watertank
from sonar_perception.datasets.dataset import Dataset, Split
from sonar_perception.datasets.splits import split_dataset
from sonar_perception.datasets.store import read_dataset
from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.paths import cache_folder
from sonar_perception.settings import SensorSettings

NKSID_CLASSES = ("big_propeller", "cylinder", "fishing_net", "small_propeller", "soft_pipeline")
SEARCH_DEPTH = 5


def data_root(given: Path | None) -> Path:
    return given or cache_folder() / "data"


def find_folder(root: Path | None, name: str) -> Path:
    """The folder of this name at or below `root`, which is the download cache by default."""
    root = data_root(root)
    if root.name == name and root.is_dir():
        return root
    for depth in range(SEARCH_DEPTH):
        if found := sorted(root.glob("[!.]*/" * depth + name)):
            return found[0]
    raise SonarError(f"{root} holds no {name} folder: run `sonar-perception download`")


def marine_debris_root(root: Path | None) -> Path:
    return find_folder(root, watertank.FRAMES).parent


def load_nksid(root: Path | None) -> Dataset:
    """The five classes that the project's figures use, in recording order."""
    whole = read_dataset(find_folder(root, NKSID_CLASSES[0]).parent)
    used = (index for index, label in enumerate(whole.labels) if label in NKSID_CLASSES)
    return replace(whole.subset(used), name="NKSID")


def open_dataset(
    folder: Path, sensor: SensorSettings | None = None, *, lazy: bool = False
) -> Dataset:
    """All of a data set. With `lazy`, a large one leaves its pixels on the disk until needed."""
    data = _read(folder, sensor, lazy=lazy)
    if len(parts := dict.fromkeys(example.part for example in data.examples)) > 1:
        log.warning(
            f"{folder}: using {' and '.join(parts)} together; name one of them for it alone"
        )
    return data


def _read(folder: Path, sensor: SensorSettings | None, *, lazy: bool) -> Dataset:
    _check_unused(folder, sensor)
    if turntable.is_turntable(folder):
        return turntable.load_turntable(folder)
    if folder.name == watertank.FRAMES:
        return watertank.object_crops(
            watertank.with_backgrounds(watertank.load_frames(folder.parent, "train"))
        )
    return read_dataset(folder, sensor, lazy=lazy)


def _check_unused(folder: Path, sensor: SensorSettings | None) -> None:
    if sensor and (folder.name == watertank.FRAMES or turntable.is_turntable(folder)):
        sensor.refuse_unused(sensor.values(), "the Marine Debris sets are decoded already")


def open_split(
    folder: Path,
    method: str | None = None,
    sensor: SensorSettings | None = None,
    *,
    lazy: bool = False,
) -> Split:
    """With no method, the public sets take their benchmark splits.

    Any other is split as its `train` and `val` folders say, or else by whole groups.
    """
    _check_unused(folder, sensor)
    if folder.name == watertank.FRAMES and not method:
        return watertank.scene_split(folder.parent)
    in_order = turntable.is_turntable(folder) or (folder / NKSID_CLASSES[0]).is_dir()
    data = _read(folder, sensor, lazy=lazy)
    has_parts = len({example.part for example in data.examples}) > 1
    default = "folders" if has_parts else "ordered" if in_order else "groups"
    return split_dataset(data, method or default)
