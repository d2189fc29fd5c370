"""The shipped models' encoder: a small residual network whose embeddings suit few-shot heads."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sonar_perception.errors import SonarError
from sonar_perception.training.nets.layers import Network, Taps

SIZE, WIDTH = 64, 32
STRIDE = 16  # Of the last stage.
TEXTURE_CHANNELS, SHAPE_CHANNELS, IDENTITY_FEATURES = 64, 32, 128
KEPT_CHANNELS = 20  # Of `texture`, whose first channels carry the most.
PART_LENGTHS = {"edges": 0.8, "texture": 0.7, "shape": 1.2, "identity": 1.5, "layout": 0.8}
# What is even across a crop tells more about the sonar's speckle than about the object, so this
# share of each map's mean is taken off.
CENTRING = {"edges": 1, "texture": 0.8, "shape": 0.9}
FEATURE_LENGTH = 24  # Puts values near 1, as a linear SVM with C=1 expects.


def unit(inputs: int, outputs: int, stride: int = 1, *, relu: bool = True) -> nn.Sequential:
    layers = [nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)]
    return nn.Sequential(*layers, *[nn.ReLU(inplace=True)] * relu)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(unit(channels, channels), unit(channels, channels, relu=False))

    def forward(self, maps: Tensor) -> Tensor:
        return functional.relu(maps + self.body(maps))


class Compact(Network):
    """Its embedding, of 2,048 values at the usual size, has parts that fail in different ways.

    `edges` is an early map. Of the late ones, `texture` is distilled from an ImageNet network and
    `shape` can redraw the object without noise. `identity` is pooled, and tells objects apart in
    any pose. `layout` is the crop itself, shrunk.
    """

    def __init__(self, width: int = WIDTH, size: int = SIZE, classes: int = 0) -> None:
        super().__init__()
        if size % STRIDE:
            raise SonarError(f"compact needs a size that is a multiple of {STRIDE}, not {size}")
        widths, wide = (width // 2, width, 2 * width, 4 * width), 12 * width
        self.stem = nn.Sequential(
            nn.Conv2d(1, widths[0], 5, 2, 2, bias=False),
            nn.BatchNorm2d(widths[0]),
            nn.ReLU(inplace=True),
        )
        self.stages = nn.Sequential(
            *(
                nn.Sequential(unit(inputs, outputs, 2), Residual(outputs))
                for inputs, outputs in pairwise(widths)
            ),
            nn.Conv2d(widths[-1], wide, 1, bias=False),
            nn.BatchNorm2d(wide),
            nn.ReLU(inplace=True),
        )
        self.texture = nn.Conv2d(wide, TEXTURE_CHANNELS, 1)
        self.shape = nn.Conv2d(wide, SHAPE_CHANNELS, 1)
        self.identity = nn.Linear(wide, IDENTITY_FEATURES)

    def taps(self, centred: Tensor) -> Taps:
        levels = standardised(centred)
        maps = self.stem(levels)
        if self.training:  # A one-channel input does not pass its memory format on.
            maps = maps.contiguous(memory_format=torch.channels_last)
        early = self.stages[1](self.stages[0](maps))
        maps = self.stages[2:](early)
        taps = {
            "edges": functional.avg_pool2d(early, 2),
            "texture": self.texture(maps),
            "shape": self.shape(maps),
            "identity": self.identity(maps.mean((2, 3))),
            "layout": functional.avg_pool2d(levels, 8),
        }
        return taps if self.training else {"features": _embedding(taps), **taps}


def _embedding(taps: Taps) -> Tensor:
    parts = taps | {"texture": taps["texture"][:, :KEPT_CHANNELS]}
    for name, share in CENTRING.items():
        parts[name] = parts[name] - share * parts[name].mean((2, 3), keepdim=True)
    rows = [PART_LENGTHS[name] * _unit_rows(part.flatten(1)) for name, part in parts.items()]
    return FEATURE_LENGTH * torch.cat(rows, 1)


def standardised(crops: Tensor) -> Tensor:
    """Gain and brightness differ between sonars, so each crop is scaled by its own statistics."""
    centred = crops - crops.mean((2, 3), keepdim=True)
    return centred / (centred.square().mean((2, 3), keepdim=True) + 4).sqrt()


def _unit_rows(rows: Tensor) -> Tensor:
    return rows / (rows.square().sum(1, keepdim=True) + 1e-6).sqrt()
