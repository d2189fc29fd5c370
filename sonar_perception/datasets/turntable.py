"""The Marine Debris Turntable set, in upstream's layout."""

from dataclasses import replace
from pathlib import Path

from sonar_perception.datasets.crop_reader import CropReader
from sonar_perception.datasets.dataset import Dataset, plain_example
from sonar_perception.errors import SonarError
from sonar_perception.io.listing import image_files

FOLDER = "turntable-cropped"
LICENCE = (
    "CC BY-NC-SA 4.0. Trained on the Marine Debris data sets by Matias Valdenegro-Toro and "
    "colleagues, https://github.com/mvaldenegro/marine-debris-fls-datasets"
)

# The paper's split shuffles the images as listed in this order.
CLASS_OF_OBJECT = {
    "plastic-bottle": "bottle",
    "metal-bottle": "bottle",
    "glass-bottle": "bottle",
    "potion-glass-bottle": "bottle",
    "can": "can",
    "drink-carton": "carton",
    "metal-box": "box",
    "plastic-bidon": "bidon",
    "plastic-pipe": "pipe",
    "rotating-platform": "platform",
    "plastic-propeller": "propeller",
    "drink-sachet": "sachet",
    "large-tire": "tire",
    "small-tire": "tire",
    "valve": "valve",
    "wrench": "wrench",
}
UNUSED_BY_THE_PAPER = {"brown-glass-bottle": "bottle", "glass-jar": "jar"}


def is_turntable(folder: Path) -> bool:
    return any((folder / "rotating-platform").glob("platform-*"))


def load_turntable(folder: Path, kind: str = "platform", *, every_object: bool = False) -> Dataset:
    """`kind` is `platform`, the paper's wide crop, or `object`. Each rotation is a group."""
    examples, reader = [], CropReader()
    for name, label in (CLASS_OF_OBJECT | (UNUSED_BY_THE_PAPER if every_object else {})).items():
        if not (folder / name).is_dir():
            raise SonarError(f"the Turntable set in {folder} lacks its {name} folder")
        files = image_files(folder / name)
        for pose in ("standing", "sideways"):
            examples += [
                plain_example(reader.read(path), label, f"{name}-{pose}")
                for path in files
                if path.name.startswith(f"{kind}-{pose}-")
            ]
    return Dataset("Marine Debris Turntable", tuple(examples), LICENCE)


def load_both_kinds(folder: Path) -> Dataset:
    """Every object, in wide and tight crops. The two crops of a frame stay neighbours."""
    wide, tight = (
        load_turntable(folder, kind, every_object=True) for kind in ("platform", "object")
    )
    pairs = zip(wide.examples, tight.examples, strict=True)
    return replace(wide, examples=tuple(example for pair in pairs for example in pair))
