"""SqueezeNet with a batch norm after each fire module."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sonar_perception.training.nets.layers import Conv, Network, Taps, batch_norm

WIDTH_FACTORS = (1, 1, 2, 2, 3, 3, 4, 4)
POOL_BEFORE = (1, 4, 8)


class Fire(nn.Module):
    def __init__(self, inputs: int, squeezed: int) -> None:
        super().__init__()
        self.squeeze = Conv(inputs, squeezed, 1, bias=True)
        self.narrow = Conv(squeezed, 2 * squeezed, 1, bias=True)
        self.wide = Conv(squeezed, 2 * squeezed, 3, bias=True)
        self.norm = batch_norm(4 * squeezed)

    def forward(self, maps: Tensor) -> Tensor:
        squeezed = self.squeeze(maps).relu()
        expanded = torch.cat([self.narrow(squeezed).relu(), self.wide(squeezed).relu()], 1)
        normalised: Tensor = self.norm(expanded)
        return normalised


class SqueezeNet(Network):
    def __init__(self, width: int, size: int, classes: int) -> None:
        super().__init__()
        inputs = 8
        self.stem = nn.Sequential(Conv(1, inputs, 7, 2, bias=True), nn.ReLU(), batch_norm(inputs))
        self.fires = nn.ModuleList()
        for factor in WIDTH_FACTORS:
            self.fires.append(Fire(inputs, factor * width))
            inputs = 4 * factor * width
        self.classifier = nn.Sequential(
            Conv(inputs, classes, 5, bias=True), nn.ReLU(), batch_norm(classes)
        )

    def taps(self, centred: Tensor) -> Taps:
        maps = [self.stem(centred)]
        for number, fire in enumerate(self.fires, 1):
            pool = number in POOL_BEFORE
            maps.append(fire(functional.max_pool2d(maps[-1], 2) if pool else maps[-1]))
        class_map = self.classifier(maps[8])
        return {
            "batch_norm_48": maps[7],
            "batch_norm_49": maps[8],
            "batch_norm_50": class_map,
            "logits": class_map.mean((2, 3)),
        }
