"""Train the detector on labelled frames, from scratch or from a stored one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sonar_perception.datasets.dataset import LabelledFrame
from sonar_perception.errors import SonarError
from sonar_perception.io.fingerprints import fingerprint
from sonar_perception.models.detector import STRIDE
from sonar_perception.records import Floats, Indices
from sonar_perception.training.export import export_graph, import_weights
from sonar_perception.training.loop import checkpoint_for, choose_device, fit
from sonar_perception.training.nets.detector import DetectorNet
from sonar_perception.training.recipes import Recipe
from sonar_perception.training.tiles import TILE, Rows, Tiles

TILES_PER_EPOCH = 4000
CORE, RIM = 0.2, 0.4  # Distances from a box's centre, in box sizes, where its target is 1 and 0.
CELLS = (np.arange(TILE // STRIDE, dtype=np.float32) + 0.5) * STRIDE


def cell_targets(boxes: Rows) -> Floats:
    """Maps of closeness to a centre, loss weight, and the distances to that box's four sides."""
    targets = np.ones((6, len(CELLS), len(CELLS)), np.float32)
    targets[0] = 0
    x, y = CELLS[None], CELLS[:, None]
    for box in sorted(boxes, key=lambda box: -box[2] * box[3]):
        left, top = box[:2].clip(0, TILE)
        right, bottom = (box[:2] + box[2:]).clip(0, TILE)
        width, height = right - left, bottom - top
        if width * height < 0.5 * box[2] * box[3]:  # Too little of it shows to count either way.
            targets[1, (x > left) & (x < right) & (y > top) & (y < bottom)] = 0
            continue
        across, along = (
            (x - left - width / 2) / max(width, 10),
            (y - top - height / 2) / max(height, 10),
        )
        closeness = np.clip((RIM - np.hypot(across, along)) / (RIM - CORE), 0, 1)
        near = closeness > 0
        targets[0, near] = closeness[near]
        targets[1, near] = min(
            2, (10 / max(closeness.sum(), 1)) ** 0.7
        )  # Large boxes have more cells.
        for side, reach in enumerate((x - left, y - top, right - x, bottom - y), 2):
            targets[side, near] = np.broadcast_to(np.maximum(reach, 0.5), near.shape)[near]
    return targets


def detection_loss(cells: Tensor, targets: Tensor) -> Tensor:
    """The score learns how well the cell's own box fits, so that it also ranks boxes by quality."""
    closeness, weight, wanted = targets[:, 0], targets[:, 1], targets[:, 2:]
    reach = cells[:, 1:].clamp(-2, 7).exp()

    def area(sides: Tensor) -> Tensor:
        return (sides[:, 0] + sides[:, 2]) * (sides[:, 1] + sides[:, 3])

    shared = area(torch.minimum(reach, wanted))
    overlap = shared / (area(reach) + area(wanted) - shared)
    quality = closeness * overlap.detach().sqrt()
    scoring = functional.binary_cross_entropy_with_logits(cells[:, 0], quality, reduction="none")
    scoring = scoring * (cells[:, 0].sigmoid() - quality).square()
    total = (weight * (scoring - closeness * overlap.log())).sum()
    return total / (weight * closeness).sum().clamp(min=1)


def fit_detector(
    frames: Sequence[LabelledFrame],
    recipe: Recipe,
    *,
    start: bytes | None = None,
    seed: int = 0,
    device: str = "auto",
) -> tuple[bytes, Path]:
    """Return the stored graph, and the checkpoint to remove once it is safely written."""
    if not any(frame.boxes for frame in frames):
        raise SonarError("the detector needs frames with boxes to learn from")
    torch.manual_seed(seed)
    network, tiles, place = DetectorNet(), Tiles(frames), choose_device(device)
    if start:
        import_weights(network, start)
    network.to(place)

    def batch_loss(batch: Indices, random: np.random.Generator) -> Tensor:
        images, boxes = zip(*(tiles.draw(random) for _ in batch), strict=True)
        inputs = torch.from_numpy(np.stack(images)[:, None]).to(place, torch.float32)
        targets = torch.from_numpy(np.stack([cell_targets(rows) for rows in boxes])).to(place)
        return detection_loss(network(inputs)["cells"].float(), targets)

    identity = [(fingerprint(frame.image), frame.boxes, frame.scene) for frame in frames]
    checkpoint = checkpoint_for(recipe, seed, start, identity)
    fit(network, batch_loss, TILES_PER_EPOCH, recipe, seed=seed, checkpoint=checkpoint)
    example = {"frames": torch.zeros(2, 1, TILE, TILE + 32)}
    return export_graph(network, example, ["cells"], free=(0, 2, 3)), checkpoint
