"""Train one of the paper's networks on a data set, and store it as a model."""

from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sonar_perception.datasets.dataset import Dataset, Split
from sonar_perception.errors import SonarError
from sonar_perception.models import archive
from sonar_perception.models.card import Card, EncoderCard, Provenance
from sonar_perception.models.encoder import LOGITS, Encoder
from sonar_perception.models.onnx.runtime import Runtime
from sonar_perception.records import Floats, Indices
from sonar_perception.sonar.crops import resize
from sonar_perception.training.augmentation import shift_and_flip
from sonar_perception.training.calibration import encoder_ranges
from sonar_perception.training.export import count_flops, export_graph, import_weights
from sonar_perception.training.loop import checkpoint_for, choose_device, fit
from sonar_perception.training.nets.autoencoder import Autoencoder
from sonar_perception.training.nets.layers import Network
from sonar_perception.training.nets.registry import build_network
from sonar_perception.training.recipes import Recipe


@dataclass(frozen=True)
class Training:
    architecture: str
    width: int
    size: int
    recipe: Recipe
    seed: int = 0
    device: str = "auto"


def fit_network(
    training: Training, data: Dataset, start: Encoder | None = None
) -> tuple[Network, Path]:
    """Return the trained network, and the checkpoint to remove once its result is stored."""
    classes = class_list(data)
    if len(data) < 2 or (len(classes) < 2 and training.architecture != "autoencoder"):
        raise SonarError(f"training needs two classes or more, and {data.name} has {len(classes)}")
    torch.manual_seed(training.seed)
    network = build_network(training.architecture, training.width, training.size, len(classes))
    if start:
        fresh = ["decoder"]  # An autoencoder is stored without it.
        is_resized = start.card.size != training.size
        # MobileNet flattens its last map, so its classifier is tied to one size.
        if list(start.card.labels) != classes or (
            is_resized and training.architecture == "mobilenet"
        ):
            fresh.append("classifier")
        import_weights(network, start.graph, skip=fresh)
    squares = resize(data.crops, training.size)
    network.mean.fill_(float(squares.mean()))
    device = choose_device(training.device)
    network.to(device)
    images = torch.from_numpy(squares).to(device)
    targets = torch.tensor([classes.index(label) for label in data.labels], device=device)

    def batch_loss(batch: Indices, _: np.random.Generator) -> Tensor:
        crops = shift_and_flip(images[batch].float(), training.recipe)
        taps = network(crops)
        if isinstance(network, Autoencoder):
            return functional.mse_loss(taps["reconstruction"].float(), crops / 255)
        smoothing = training.recipe.label_smoothing
        loss = functional.cross_entropy(taps[LOGITS], targets[batch], label_smoothing=smoothing)
        if weight := training.recipe.similarity_loss:
            loss += weight * functional.mse_loss(
                _cosine_similarities(next(iter(taps.values()))), _cosine_similarities(crops)
            )
        return loss

    checkpoint = checkpoint_for(training, squares, data.labels, start and start.digest)
    fit(network, batch_loss, len(data), training.recipe, seed=training.seed, checkpoint=checkpoint)
    return network.cpu(), checkpoint


def _cosine_similarities(batch: Tensor) -> Tensor:
    """The correlation between each pair of examples."""
    rows = functional.normalize((batch - batch.mean(0)).flatten(1).float())
    return (rows @ rows.T).float()


def flops_of(architecture: str, width: int, size: int, classes: int) -> int:
    with torch.device("meta"):  # Shapes alone, with no arithmetic.
        return count_flops(
            build_network(architecture, width, size, classes), torch.zeros(1, 1, size, size)
        )


def class_list(data: Dataset) -> list[str]:
    return sorted(data.classes)


def float_accuracy(network: Network, size: int, classes: list[str], data: Dataset) -> float:
    with torch.no_grad():
        batches = torch.split(torch.from_numpy(resize(data.crops, size)), 32)
        logits = torch.cat([network(batch.float())[LOGITS] for batch in batches])
    return _accuracy(logits.numpy(), classes, data)


def _accuracy(logits: Floats, classes: list[str], data: Dataset) -> float:
    return float(np.mean(np.array(classes)[logits.argmax(axis=1)] == data.labels))


def train_model(
    training: Training, split: Split, output: Path, start: Encoder | None = None
) -> Card:
    """Train, export, measure the exported model on the test part, and write it to `output`."""
    network, checkpoint = fit_network(training, split.train, start)
    example = torch.zeros(2, 1, training.size, training.size)
    taps = {name: tuple(tap.shape[1:]) for name, tap in network(example).items()}
    taps.pop("reconstruction", None)
    classes = class_list(split.train) if LOGITS in taps else []
    graph = export_graph(network, {"crops": example}, list(taps))
    parent = start.card.provenance if start else None
    provenance = Provenance(
        data=split.train.name,
        split=split.method,
        recipe=asdict(training.recipe) | {"seed": training.seed},
        started_from=parent,
        sources=split.train.sources,
        licence=split.train.licence or (parent.licence if parent else ""),
    )
    if isinstance(network, Autoencoder):
        network.decoder = torch.nn.Sequential()  # Not stored, so not counted.
    encoder = EncoderCard(
        architecture=training.architecture,
        size=training.size,
        taps=taps,
        provenance=provenance,
        width=training.width,
        mean=round(float(network.mean), 3),
        labels=tuple(classes),
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        flops=count_flops(network, example[:1]),
        int8_ranges=encoder_ranges(graph, training.architecture, training.size, split.train.crops),
    )
    if classes and split.test:
        logits = Encoder(encoder, graph, Runtime()).run(split.test.crops, [LOGITS])[LOGITS]
        provenance = msgspec.structs.replace(
            provenance,
            accuracy=_accuracy(logits, classes, split.test),
            float_accuracy=float_accuracy(network, training.size, classes, split.test),
        )
        encoder = msgspec.structs.replace(encoder, provenance=provenance)
    card = Card(format=archive.FORMAT, name=output.stem, encoder=encoder)
    archive.write_archive(output, card, {archive.ENCODER: graph})
    checkpoint.unlink()
    return card
