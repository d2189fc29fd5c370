"""The Marine Debris Watertank set, in upstream's layout: its crops, and its frames by scene."""

import csv
from pathlib import Path

import numpy as np

from sonar_perception.datasets.background import background_box
from sonar_perception.datasets.crop_reader import CropReader
from sonar_perception.datasets.dataset import Dataset, Example, LabelledFrame, Split, plain_example
from sonar_perception.datasets.turntable import LICENCE
from sonar_perception.errors import SonarError
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.io.labels.xml_files import read_xml
from sonar_perception.io.listing import image_files
from sonar_perception.records import BACKGROUND, LabelledBox
from sonar_perception.sonar.crops import cut

CROPS, FRAMES = "watertank-cropped", "watertank-segmentation"
NAME = "Marine Debris Watertank"
WALL = "wall"
PAPER_BACKGROUNDS, BACKGROUND_SIDE = 263, 96
PAPER_SHARES = (1838 / 2627, 394 / 2627)  # Training and validation; the rest is the test part.


def load_frames(root: Path, part: str) -> list[LabelledFrame]:
    """The frames of the `train` or `test` scenes, walls included."""
    with Path(__file__).with_name("scenes.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == part]
    folder, reader = root / FRAMES, CropReader()
    if not (folder / "Images").is_dir():
        raise SonarError(f"{root} has no {FRAMES}/Images folder")
    frames = []
    for row in rows:
        name = row["frame"]
        image = reader.read(folder / "Images" / f"{name}.png")
        [listed] = read_xml(folder / "BoxAnnotations" / f"{name}.xml").boxes.values()
        boxes = [LabelledBox(box, label.lower()) for box, label in listed]
        frames.append(LabelledFrame(image, boxes, row["scene"], name))
    return frames


def object_crops(frames: list[LabelledFrame]) -> Dataset:
    examples = tuple(
        Example(cut(frame.image, box), label, frame.scene, fingerprints=(fingerprint(frame.image),))
        for frame in frames
        for box, label in frame.boxes
        if label != WALL
    )
    return Dataset(f"{NAME} boxes", examples, LICENCE)


def with_backgrounds(frames: list[LabelledFrame]) -> list[LabelledFrame]:
    """Each frame gains a background box that is the size of one of its objects."""
    random, extended = np.random.default_rng(0), []
    for frame in frames:
        taken = [box for box, _ in frame.boxes]
        sizes = [(int(box.width), int(box.height)) for box, label in frame.boxes if label != WALL]
        patches = [background_box(frame.image, taken, size, random) for size in sizes[:1]]
        added = [LabelledBox(patch, BACKGROUND) for patch in patches if patch]
        extended.append(frame._replace(boxes=frame.boxes + added))
    return extended


def scene_split(root: Path) -> Split:
    train, test = (object_crops(load_frames(root, part)) for part in ("train", "test"))
    return Split(train, test, "the 18 test scenes")


def load_crops(root: Path, *, background: bool) -> Dataset:
    """The crops as stored, on their side. `background` rebuilds the paper's eleventh class."""
    reader = CropReader()
    if not (root / CROPS).is_dir():
        raise SonarError(f"{root} has no {CROPS} folder")
    examples = [plain_example(reader.read(f), f.parent.name) for f in image_files(root / CROPS)]
    if background:
        random, frames = np.random.default_rng(0), load_frames(root, "train")
        patches = []
        for index in random.permutation(len(frames)):
            image, boxes = frames[index].image, frames[index].boxes
            taken = [box for box, _ in boxes]
            if box := background_box(image, taken, (BACKGROUND_SIDE,) * 2, random):
                patches.append(Example(np.rot90(cut(image, box), -1).copy(), BACKGROUND))
            if len(patches) == PAPER_BACKGROUNDS:
                break
        examples += patches
    return Dataset(f"{NAME} crops", tuple(examples), LICENCE)


def paper_split(crops: Dataset, part: str = "test") -> Split:
    """Random, in the paper's proportions. `part` is `test` or `validation`."""
    order = np.random.default_rng(0).permutation(len(crops))
    ends = np.rint(np.cumsum(PAPER_SHARES) * len(crops)).astype(int)
    train, validation, test = np.split(order, ends)
    held_out = crops.subset(test if part == "test" else validation)
    return Split(crops.subset(train), held_out, f"the {part} part of a random 70/15/15 split")
