"""What `train` was asked for, turned into one of the three kinds of training."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from sonar_perception.datasets.public import open_split
from sonar_perception.errors import SonarError
from sonar_perception.nets.registry import architecture_named
from sonar_perception.perception.catalogue import load_model
from sonar_perception.settings import SensorSettings
from sonar_perception.training.classifier import Training, train_model
from sonar_perception.training.recipes import Recipe, recipe_named

AUTOENCODER_SIZE = 96


@dataclass(frozen=True)
class Request:
    network: str | None = None
    start: str | None = None
    width: int | None = None
    recipe: str | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    split: str | None = None
    seed: int = 0
    device: str = "auto"

    def recipe_or(self, default: str) -> Recipe:
        recipe = recipe_named(self.recipe or default)
        if self.epochs is not None:
            recipe = replace(recipe, epochs=self.epochs)
        if self.learning_rate is not None:
            recipe = replace(recipe, learning_rate=self.learning_rate)
        return recipe


def parse_network(name: str) -> tuple[str, int, int]:
    """The architecture, width and size that a name such as `resnet20-96` stands for."""
    if not (parts := re.fullmatch(r"(\w+)-([0-9]{1,4})", name.lower())):
        raise SonarError(f"network must be like resnet20-96, or compact, or detector; not {name!r}")
    if parts[1] == "autoencoder":
        return parts[1], int(parts[2]), AUTOENCODER_SIZE
    return parts[1], architecture_named(parts[1]).width, int(parts[2])


def run_training(
    request: Request,
    data: Sequence[Path],
    output: Path,
    *,
    sensor: SensorSettings,
    boxes: str | None,
    threads: int | None,
) -> str:
    """Write the model to `output`, and return a line about it."""
    if threads:
        torch.set_num_threads(threads)
    if len(data) != 1:
        raise SonarError(f"this network trains on one data set, not {len(data)}")
    return _paper_network(request, data[0], output)


def _paper_network(request: Request, data: Path, output: Path) -> str:
    start = load_model(request.start).encoder if request.start not in (None, "none") else None
    if request.network:
        architecture, width, size = parse_network(request.network)
    elif start:
        architecture, width, size = start.card.architecture, start.card.width, start.card.size
    else:
        raise SonarError("say what to train: --network minixception-96, or --start MODEL")
    width = request.width or width
    if start and (start.card.architecture, start.card.width) != (architecture, width):
        raise SonarError(f"{request.start} is no {architecture} of width {width}")
    recipe = request.recipe_or("short")
    training = Training(architecture, width, size, recipe, request.seed, request.device)
    origin = train_model(training, open_split(data, request.split), output, start).encoder.provenance
    if origin.accuracy is None:
        return f"wrote {output}"
    return f"wrote {output}: {origin.accuracy:.1%} on {origin.split}"
