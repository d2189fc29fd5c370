"""DenseNet121, with the growth rate as its width."""

import torch
from torch import Tensor, nn

from sonar_perception.training.nets.layers import Conv, Network, Taps, batch_norm

LAYERS_PER_BLOCK = (6, 12, 24, 16)


def activation(channels: int) -> nn.Sequential:
    return nn.Sequential(batch_norm(channels), nn.ReLU(inplace=True))


class DenseLayer(nn.Module):
    def __init__(self, inputs: int, growth: int) -> None:
        super().__init__()
        self.entry = activation(inputs)
        self.grow = nn.Sequential(
            Conv(inputs, 4 * growth, 1), activation(4 * growth), Conv(4 * growth, growth, 3)
        )

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Return the grown maps, and the activation on the way in, which the paper taps."""
        entered = self.entry(maps)
        return torch.cat([maps, self.grow(entered)], 1), entered


class DenseNet121(Network):
    def __init__(self, width: int, size: int, classes: int) -> None:
        super().__init__()
        channels = 2 * width
        self.stem = nn.Sequential(Conv(1, channels, 7, 2), activation(channels))
        self.openings = nn.ModuleList([nn.MaxPool2d(3, 2, padding=1)])
        self.layers = nn.ModuleList()
        for block, count in enumerate(LAYERS_PER_BLOCK):
            if block:
                halve = Conv(channels, channels // 2, 1)
                self.openings.append(nn.Sequential(activation(channels), halve, nn.AvgPool2d(2)))
                channels //= 2
            self.layers.extend(DenseLayer(channels + n * width, width) for n in range(count))
            channels += count * width
        self.closing = activation(channels)
        self.classifier = nn.Linear(channels, classes)

    def taps(self, centred: Tensor) -> Taps:
        maps = self.stem(centred)
        layers = iter(self.layers)
        entries = []
        for opening, count in zip(self.openings, LAYERS_PER_BLOCK, strict=True):
            maps = opening(maps)
            for _ in range(count):
                maps, entered = next(layers)(maps)
                entries.append(entered)
        pooled = self.closing(maps).mean((2, 3))
        return {
            "conv5_block15_0_relu": entries[-2],
            "conv5_block16_0_relu": entries[-1],
            "avg_pool": pooled,
            "logits": self.classifier(pooled),
        }
