"""What each of the detector's cells should say, and the losses for what it does say."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sonar_perception.records import Floats
from sonar_perception.simulation.random_frames import Picture

CORE, RIM = 0.2, 0.4  # Distances from a box's centre, in box sizes, where centreness is 1 and 0.
MIN_SPAN = 2.5  # In cells. A smaller box is taken to be this large, so that some cell claims it.
MIN_SIDE = 6  # In pixels. A box that is smaller both ways counts as neither object nor seabed,
MIN_SHOWN = 0.5  # and so does one with less than this share on the tile.
DISTILLATION_WEIGHT = 200  # Of a mean over cells, against a detection loss that is one over boxes.
CELLS_PER_BOX = 8  # The weights even out boxes that have more cells than this, or fewer.


def cell_targets(tile: Picture, stride: int) -> Floats:
    """Maps of centreness, loss weight, the box's clarity, and the distances to its four sides."""
    side = len(tile.image)
    x = (np.arange(side // stride, dtype=np.float32) + 0.5) * stride
    targets = np.ones((7, len(x), len(x)), np.float32)
    targets[0] = 0
    low, high = tile.boxes[:, :2], tile.boxes[:, :2] + tile.boxes[:, 2:]
    low, high = low.clip(0, side), high.clip(0, side)
    shown = (high - low).prod(axis=1) / tile.boxes[:, 2:].prod(axis=1)
    clarity = tile.clarity * (shown > MIN_SHOWN) * ((high - low).max(axis=1) > MIN_SIDE)
    low, high, clarity = low[shown > 0], high[shown > 0], clarity[shown > 0]
    counts = clarity > 0
    if not len(counts):
        return targets
    spans = np.maximum(high - low, MIN_SPAN * stride)
    offsets = (x - (low + high)[..., None] / 2) / spans[..., None]
    distance = np.hypot(offsets[:, 0, None, :], offsets[:, 1, :, None])
    targets[1, (distance[~counts] < 0.6).any(axis=0)] = 0
    centreness = ((RIM - distance) / (RIM - CORE)).clip(0, 1) * counts[:, None, None]
    weights = np.minimum(3, (CELLS_PER_BOX / centreness.sum(axis=(1, 2)).clip(1)) ** 0.7)
    targets[0] = centreness.max(axis=0)
    rows, columns = np.nonzero(targets[0])
    owners, points = centreness.argmax(axis=0)[rows, columns], np.stack([x[columns], x[rows]], 1)
    targets[1:3, rows, columns] = weights[owners], clarity[owners]
    targets[3:, rows, columns] = np.hstack([points - low[owners], high[owners] - points]).T.clip(
        0.5
    )
    return targets


def detection_loss(cells: Tensor, targets: Tensor) -> Tensor:
    """The IoU loss for boxes, and the quality focal loss, whose scores also rank boxes by fit."""
    (centreness, weight, clarity), wanted = targets[:, :3].unbind(1), targets[:, 3:]
    logits, distances = cells[:, 0], cells[:, 1:].clamp(-2, 7).exp()

    def area(sides: Tensor) -> Tensor:
        return (sides[:, 0] + sides[:, 2]) * (sides[:, 1] + sides[:, 3])

    intersection = area(torch.minimum(distances, wanted))
    iou = intersection / (area(distances) + area(wanted) - intersection)
    quality = centreness * clarity * iou.detach().sqrt()
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    focal_loss = cross_entropy * (logits.sigmoid() - quality).square()
    iou_loss = -centreness * iou.log()
    return (weight * (focal_loss + iou_loss)).sum() / (weight * centreness).sum().clamp(min=1)


def distillation_loss(cells: Tensor, taught: Tensor) -> Tensor:
    """For differing from another detector: in scores, and in the boxes that it is sure of."""
    scores = taught[:, 0].sigmoid()
    scoring = functional.binary_cross_entropy_with_logits(cells[:, 0], scores, reduction="none")
    boxing = scores.square() * (cells[:, 1:] - taught[:, 1:]).abs().mean(1)
    return DISTILLATION_WEIGHT * (scoring + boxing).mean((1, 2)).sum() / max(len(cells), 1)
