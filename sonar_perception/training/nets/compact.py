"""The default encoder: a small residual network whose features suit few-shot heads."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sonar_perception.training.nets.layers import Network, Taps

SIZE = 64
WIDTH = 32
TAUGHT_CHANNELS, IDENTITY_FEATURES = 104, 128
KEPT_CHANNELS = 52  # Of `texture`, whose first channels carry the most.
PART_LENGTHS = {"edges": 1, "texture": 1.1, "identity": 0.6, "layout": 0.9}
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
    """Its 2,048 features have four parts, which fail in different ways.

    `edges` is an early 4x4 map, and `texture` a late one that imitates an ImageNet network.
    `identity` is pooled, and tells objects apart in any pose. `layout` is the crop itself at 8x8.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(1, 16, 5, 2, 2, bias=False), nn.BatchNorm2d(16), nn.ReLU(inplace=True)
        )
        self.stages = nn.Sequential(
            *(
                nn.Sequential(unit(inputs, outputs, 2), Residual(outputs))
                for inputs, outputs in pairwise((16, WIDTH, 2 * WIDTH, 4 * WIDTH))
            ),
            nn.Conv2d(4 * WIDTH, 12 * WIDTH, 1, bias=False),
            nn.BatchNorm2d(12 * WIDTH),
            nn.ReLU(inplace=True),
        )
        self.texture = nn.Conv2d(12 * WIDTH, TAUGHT_CHANNELS, 1)
        self.identity = nn.Linear(12 * WIDTH, IDENTITY_FEATURES)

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
            "identity": self.identity(maps.mean((2, 3))),
            "layout": functional.avg_pool2d(levels, 8),
        }
        # What is even across a crop tells more about the sonar's speckle than about the object.
        edges, texture = taps["edges"], taps["texture"][:, :KEPT_CHANNELS]
        parts = taps | {
            "edges": edges - edges.mean((2, 3), keepdim=True),
            "texture": texture - 0.7 * texture.mean((2, 3), keepdim=True),
        }
        rows = [PART_LENGTHS[name] * _unit_rows(part.flatten(1)) for name, part in parts.items()]
        return {"features": FEATURE_LENGTH * torch.cat(rows, 1), **taps}


def standardised(crops: Tensor) -> Tensor:
    """Gain and brightness differ between sonars, so each crop is scaled by its own statistics."""
    centred = crops - crops.mean((2, 3), keepdim=True)
    return centred / (centred.square().mean((2, 3), keepdim=True) + 4).sqrt()


def _unit_rows(rows: Tensor) -> Tensor:
    return rows / (rows.square().sum(1, keepdim=True) + 1e-6).sqrt()
