"""Train the compact encoder by contrastive learning, denoising and distillation."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from sonar_perception.datasets.dataset import Example
from sonar_perception.io.files import write_whole
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.log import log
from sonar_perception.models.card import EncoderCard, Provenance
from sonar_perception.records import Indices
from sonar_perception.sonar.crops import resize
from sonar_perception.training import teacher
from sonar_perception.training.calibration import SAMPLES, encoder_ranges
from sonar_perception.training.classifier import Training
from sonar_perception.training.export import count_flops, export_graph
from sonar_perception.training.loop import checkpoint_for, choose_device, fit
from sonar_perception.training.nets import compact
from sonar_perception.training.nets.registry import build_network
from sonar_perception.training.views import Views

PAIRS_PER_EPOCH = 8192
# The teacher costs ten times what the student does, so it describes few crops, and only once.
DISTILLED_PER_EPOCH, DISTILLED_PER_PAIR = 1000, 0.75
TEACHER_BATCH, PCA_BATCHES = 32, 60
TEMPERATURE = 0.1
DENOISING_WEIGHT, DISTILLATION_WEIGHT = 15, 10  # Against the contrastive loss.


class Pairs(NamedTuple):
    """Each has a first axis of pairs and a second of their two views."""

    crops: Tensor
    clean: Tensor
    identities: Tensor


def distillation_set(views: Views, count: int, training: Training) -> dict[str, Tensor]:
    """Crops, and the principal components of the teacher's features of them."""
    network, random = (
        teacher.Teacher(choose_device(training.device)),
        np.random.default_rng(training.seed),
    )
    drawn = views.draw(teacher.SIZE, random)

    def batch() -> tuple[Tensor, Tensor]:
        images = [view.image for view in islice(drawn, TEACHER_BATCH)]
        large, small = (torch.from_numpy(resize(images, n)) for n in (teacher.SIZE, training.size))
        return small, network.features(large, training.size // compact.STRIDE)

    batches = -(-count // TEACHER_BATCH)
    first = [batch() for _ in range(min(batches, PCA_BATCHES))]
    sample = torch.cat([features for _, features in first])
    mean = sample.mean(0)
    rows = (sample - mean).flatten(0, 2)
    axes = torch.linalg.eigh(rows.T @ rows)[1].flip(1)[:, : compact.TEXTURE_CHANNELS]
    axes = axes / (rows @ axes).std()
    crops, targets = [], []
    for number in range(batches):
        images, features = first[number] if number < len(first) else batch()
        crops.append(images)
        targets.append(((features - mean) @ axes).permute(0, 3, 1, 2).half().cpu())
        if number % 200 == 0:
            log.info(f"the teacher has seen {number * TEACHER_BATCH} of {count} crops")
    return {"crops": torch.cat(crops), "targets": torch.cat(targets)}


def _perturbed(crops: Tensor) -> Tensor:
    """The teacher saw the crop without this, so the student learns to look past it."""
    strength = torch.randn(2, len(crops), 1, 1, 1, device=crops.device)
    curved = 180 * (crops / 180) ** (0.12 * strength[0]).exp()
    noise = torch.randn(crops.shape[1:], device=crops.device)
    return curved + noise * 0.2 * strength[1] * curved.std((2, 3), keepdim=True)


def contrastive_loss(projections: Tensor, identities: Tensor) -> Tensor:
    """InfoNCE between the two views of each pair. Pairs of one object are all positives."""
    first, second = functional.normalize(projections.float(), dim=2).unbind(1)
    logits, same = (first @ second.T).float() / TEMPERATURE, identities[:, None] == identities
    wanted = same / same.sum(1, keepdim=True)
    return (
        functional.cross_entropy(logits, wanted) + functional.cross_entropy(logits.T, wanted)
    ) / 2


class _Student(nn.Module):
    """The encoder, with the heads that only its losses need."""

    def __init__(self, training: Training) -> None:
        super().__init__()
        self.encoder = build_network("compact", training.width, training.size, 0)
        self.projector = nn.Sequential(
            nn.Linear(compact.IDENTITY_FEATURES, 384),
            nn.BatchNorm1d(384),
            nn.ReLU(),
            nn.Linear(384, 128),
        )
        self.decoder = nn.Sequential(
            nn.ConvTranspose2d(compact.SHAPE_CHANNELS, 64, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(64, 3 * 4 * 4, 3, 1, 1),
            nn.PixelShuffle(4),
        )

    def forward(self, pairs: Pairs, crops: Tensor, targets: Tensor) -> Tensor:
        paired, clean = pairs.crops.flatten(0, 1).float(), pairs.clean.flatten(0, 1).float()
        taps, count = self.encoder(torch.cat([paired, _perturbed(crops.float())])), len(paired)
        projections = self.projector(taps["identity"][:count]).unflatten(0, (-1, 2))
        errors = self.decoder(taps["shape"][:count]).float() - clean.nan_to_num()
        denoising = (errors.square() * clean[:, :1, :1, :1].isfinite()).mean()
        distillation = functional.mse_loss(taps["texture"][count:].float(), targets.float())
        loss: Tensor = DENOISING_WEIGHT * denoising + DISTILLATION_WEIGHT * distillation
        return loss + contrastive_loss(projections, pairs.identities[:, 0])


def _draw_pairs(views: Views, size: int, random: np.random.Generator) -> Pairs:
    drawn = zip(*islice(views.draw(size, random), 2 * PAIRS_PER_EPOCH), strict=True)
    crops, clean, identities = (torch.from_numpy(np.stack(column)) for column in drawn)
    columns = (crops[:, None], clean.permute(0, 3, 1, 2), identities)
    return Pairs(*(torch.unflatten(column, 0, (-1, 2)) for column in columns))


def fit_compact(training: Training, examples: Sequence[Example]) -> tuple[nn.Module, list[Path]]:
    """Return the network, and the files to remove once it is safely stored."""
    recipe, device = training.recipe, choose_device(training.device)
    torch.manual_seed(training.seed)
    views, student = Views(examples, recipe.simulated), _Student(training).to(device)
    identity = [(fingerprint(example.crop), example.group, example.label) for example in examples]
    kept = checkpoint_for(teacher.NAME, identity, training)
    if not kept.exists():
        made = distillation_set(views, DISTILLED_PER_EPOCH * max(recipe.epochs, 1), training)
        write_whole(kept, safetensors.torch.save({k: v.contiguous() for k, v in made.items()}))
    distilled, pairs = safetensors.torch.load_file(kept, str(device)), None

    def start_epoch(random: np.random.Generator) -> None:
        nonlocal pairs
        pairs = _draw_pairs(views, training.size, random)

    def batch_loss(batch: Indices, random: np.random.Generator) -> Tensor:
        assert pairs
        chosen = random.integers(
            len(distilled["crops"]), size=round(DISTILLED_PER_PAIR * len(batch))
        )
        loss: Tensor = student(
            Pairs(*(column[batch].to(device) for column in pairs)),
            **{name: column[chosen] for name, column in distilled.items()},
        )
        return loss

    checkpoint = checkpoint_for(kept.name)
    fit(
        student,
        batch_loss,
        PAIRS_PER_EPOCH,
        recipe,
        seed=training.seed,
        checkpoint=checkpoint,
        start_epoch=start_epoch,
    )
    return student.encoder.cpu(), [kept, checkpoint]


def export_compact(
    network: nn.Module, training: Training, examples: Sequence[Example], origin: Provenance
) -> tuple[EncoderCard, bytes]:
    example = torch.zeros(2, 1, training.size, training.size)
    taps = {name: tuple(tap.shape[1:]) for name, tap in network(example).items()}
    graph = export_graph(network, {"crops": example}, list(taps))
    views = Views(examples, training.recipe.simulated)
    drawn = views.draw(training.size, np.random.default_rng(training.seed))
    samples = [view.image for view in islice(drawn, 0, 4 * SAMPLES, 4)]
    card = EncoderCard(
        architecture="compact",
        size=training.size,
        taps=taps,
        provenance=origin,
        width=training.width,
        normalisation="standardise each crop",
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        flops=count_flops(network, example[:1]),
        int8_ranges=encoder_ranges(graph, "compact", training.size, samples),
    )
    return card, graph
