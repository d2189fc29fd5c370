"""Train the detector, from scratch or from a stored one, on simulated and recorded frames."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from sonar_perception.datasets.dataset import LabelledFrame
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.models.detector_design import DetectorDesign, DetectorSizes, View
from sonar_perception.records import Indices
from sonar_perception.training.detection_loss import cell_targets, detection_loss, distillation_loss
from sonar_perception.training.export import export_graph, import_weights
from sonar_perception.training.loop import checkpoint_for, choose_device, fit
from sonar_perception.training.nets.registry import build_detector
from sonar_perception.training.recipes import Recipe
from sonar_perception.training.recorded import RecordedPictures
from sonar_perception.training.tiles import TILE, recorded_tiles, simulated_tiles

TILES_PER_EPOCH = 4000
NEW_DESIGN = DetectorDesign(
    sizes=DetectorSizes(widths=(16, 32, 64, 96, 128), depths=(0, 1, 2, 2), neck=32),
    stride=4,
    rows=224,
    max_aspect=1.5,
    views=(View(1), View(176 / 224, mirrored=True)),
    resolved_side=12,
    large_prior=0.8,
    levelled=True,
)


def fit_detector(
    frames: Sequence[LabelledFrame],
    recipe: Recipe,
    *,
    design: DetectorDesign = NEW_DESIGN,
    start: bytes | None = None,
    seed: int = 0,
    device: str = "auto",
) -> tuple[bytes, Path]:
    """Return the stored graph, and the checkpoint to remove once it is safely written.

    Fine-tuning is by learning without forgetting: on simulated tiles the network is held to the
    answers that it started with. Their true boxes would not keep what other recordings taught it.
    """
    torch.manual_seed(seed)
    network, place = build_detector(design), choose_device(device)
    if start:
        import_weights(network, start)
    network.to(place, memory_format=torch.channels_last)  # type: ignore[call-overload]
    original = deepcopy(network).eval().requires_grad_(False) if start and frames else None
    recorded = RecordedPictures(frames)
    simulated = round(TILES_PER_EPOCH * (recipe.simulated if frames else 1))
    images = targets = torch.zeros(0)

    def start_epoch(random: np.random.Generator) -> None:
        nonlocal images, targets
        for module in network.modules():
            if original and isinstance(module, nn.BatchNorm2d):
                module.eval()  # One sonar's statistics must not replace those of many.
        tiles = list(
            chain(
                islice(simulated_tiles(design, random), simulated),
                islice(recorded_tiles(recorded, design, random), TILES_PER_EPOCH - simulated),
            )
        )
        images = torch.from_numpy(np.stack([tile.image for tile in tiles])[:, None])
        targets = torch.from_numpy(np.stack([cell_targets(tile, design.stride) for tile in tiles]))

    def batch_loss(batch: Indices, _: np.random.Generator) -> Tensor:
        inputs, wanted = images[batch].to(place, torch.float32), targets[batch].to(place)
        cells = network(inputs)["cells"].float()
        if not original:
            return detection_loss(cells, wanted)
        replayed = torch.from_numpy(batch < simulated).to(place)
        taught = original(inputs[replayed])["cells"].float()
        learning = detection_loss(cells[~replayed], wanted[~replayed])
        return learning + distillation_loss(cells[replayed], taught)

    identity = [(fingerprint(frame.image), frame.boxes, frame.scene) for frame in frames]
    checkpoint = checkpoint_for(recipe, seed, start, identity, design.sizes, design.stride)
    fit(
        network,
        batch_loss,
        TILES_PER_EPOCH,
        recipe,
        seed=seed,
        checkpoint=checkpoint,
        start_epoch=start_epoch,
    )
    example = {"frames": torch.zeros(2, 1, TILE, TILE + 32)}
    return export_graph(network, example, ["cells"], free=(0, 2, 3)), checkpoint
