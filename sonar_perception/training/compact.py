"""Train the default encoder: imitate an ImageNet teacher, and tell objects apart in any pose."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from sonar_perception.datasets.dataset import Dataset, Example
from sonar_perception.io.files import write_whole
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.log import log
from sonar_perception.models.card import EncoderCard, Provenance
from sonar_perception.records import Indices
from sonar_perception.sonar.crops import resize
from sonar_perception.training import teacher
from sonar_perception.training.calibration import SAMPLES, encoder_ranges
from sonar_perception.training.export import count_flops, export_graph
from sonar_perception.training.loop import checkpoint_for, choose_device, fit
from sonar_perception.training.nets import compact
from sonar_perception.training.recipes import Recipe
from sonar_perception.training.views import Views

VIEWS_PER_EXAMPLE = 36
BATCH, PROJECTION_BATCHES = 64, 40
IDENTITY_LOSS, COSINE_SCALE = 0.04, 16


def make_material(views: Views, count: int, seed: int, device: torch.device) -> dict[str, Tensor]:
    """Crops, their objects' numbers, and the principal components of the teacher's features."""
    describe, random = teacher.Teacher(device).describe, np.random.default_rng(seed)

    def batch() -> tuple[Tensor, Tensor, Tensor]:
        crops, numbers = zip(*(views.draw(random) for _ in range(BATCH)), strict=True)
        features = describe(torch.from_numpy(resize(crops, teacher.SIZE)))
        return torch.from_numpy(resize(crops, compact.SIZE)), torch.tensor(numbers), features

    batches = -(-count // BATCH)
    sample = torch.cat([batch()[2] for _ in range(min(batches, PROJECTION_BATCHES))])
    mean = sample.mean(0)
    rows = (sample - mean).flatten(0, 2)
    axes = torch.linalg.eigh(rows.T @ rows)[1].flip(1)[:, : compact.TAUGHT_CHANNELS]
    axes = axes / (rows @ axes).std()
    parts = []
    for number in range(batches):
        crops, numbers, features = batch()
        parts.append((crops, numbers, ((features - mean) @ axes).half().cpu()))
        if number % 100 == 0:
            log.info(f"the teacher has seen {number * BATCH} of {count} views")
    return dict(
        zip(("crops", "objects", "targets"), map(torch.cat, zip(*parts, strict=True)), strict=True)
    )


def _degraded(crops: Tensor) -> Tensor:
    """The teacher saw the crop without this, so the student learns to look past it."""
    strength = torch.randn(2, len(crops), 1, 1, 1, device=crops.device)
    curved = 180 * (crops / 180) ** (0.12 * strength[0]).exp()
    noise = torch.randn(crops.shape[1:], device=crops.device)
    return curved + noise * 0.12 * strength[1] * curved.std((2, 3), keepdim=True)


class _Student(nn.Module):
    def __init__(self, objects: int) -> None:
        super().__init__()
        self.encoder = compact.Compact()
        self.prototypes = nn.Parameter(0.05 * torch.randn(objects, compact.IDENTITY_FEATURES))

    def forward(self, crops: Tensor, objects: Tensor, targets: Tensor) -> Tensor:
        taps = self.encoder(_degraded(crops.float()))
        imitation = functional.mse_loss(
            taps["texture"].permute(0, 2, 3, 1).float(), targets.float()
        )
        cosines = functional.normalize(taps["identity"]) @ functional.normalize(self.prototypes).T
        naming = functional.cross_entropy(COSINE_SCALE * cosines, objects, label_smoothing=0.1)
        return imitation + IDENTITY_LOSS * naming


def fit_compact(
    examples: Sequence[Example], recipe: Recipe, seed: int, device: str
) -> tuple[compact.Compact, list[Path]]:
    """Return the network, and the files to remove once it is safely stored."""
    views, place = Views(examples), choose_device(device)
    identity = [(fingerprint(example.crop), example.group, example.label) for example in examples]
    kept = checkpoint_for(teacher.NAME, identity, seed)
    if not kept.exists():
        material = make_material(views, VIEWS_PER_EXAMPLE * len(examples), seed, place)
        write_whole(kept, safetensors.torch.save(material))
    material = safetensors.torch.load_file(kept, str(place))
    torch.manual_seed(seed)
    student = _Student(views.objects).to(place)

    def batch_loss(batch: Indices, _: np.random.Generator) -> Tensor:
        loss: Tensor = student(**{name: tensor[batch] for name, tensor in material.items()})
        return loss

    checkpoint = checkpoint_for(kept.name, recipe)
    fit(student, batch_loss, len(material["crops"]), recipe, seed=seed, checkpoint=checkpoint)
    return student.encoder.cpu(), [kept, checkpoint]


def export_compact(
    network: compact.Compact, data: Dataset, recipe: Recipe, seed: int
) -> tuple[EncoderCard, bytes]:
    example = torch.zeros(2, 1, compact.SIZE, compact.SIZE)
    taps = {name: tuple(tap.shape[1:]) for name, tap in network(example).items()}
    graph = export_graph(network, {"crops": example}, list(taps))
    views, random = Views(data.examples), np.random.default_rng(seed)
    card = EncoderCard(
        architecture="compact",
        size=compact.SIZE,
        taps=taps,
        provenance=Provenance(
            data=f"{data.name}, and simulated objects",
            recipe=asdict(recipe) | {"seed": seed, "teacher": teacher.NAME},
            sources=data.sources,
            licence=data.licence,
        ),
        width=compact.WIDTH,
        normalisation="standardise each crop",
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        flops=count_flops(network, example[:1]),
        int8_ranges=encoder_ranges(
            graph, "compact", compact.SIZE, [views.draw(random)[0] for _ in range(SAMPLES)]
        ),
    )
    return card, graph
