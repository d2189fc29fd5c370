"""The default encoder: a small residual network whose features suit few-shot heads."""

from torch import Tensor, nn
from torch.nn import functional

from sonar_perception.nets.layers import Network, Taps

SIZE = 64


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
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(1, 16, 5, 2, 2, bias=False), nn.BatchNorm2d(16), nn.ReLU(inplace=True)
        )
        self.stages = nn.ModuleList(
            nn.Sequential(unit(inputs, outputs, 2), Residual(outputs))
            for inputs, outputs in ((16, width), (width, 2 * width), (2 * width, 4 * width))
        )
        self.summary = nn.Sequential(
            nn.Conv2d(4 * width, 8 * width, 1, bias=False),
            nn.BatchNorm2d(8 * width),
            nn.ReLU(inplace=True),
        )

    def taps(self, centred: Tensor) -> Taps:
        centred = centred - centred.mean((2, 3), keepdim=True)
        spread = (centred.square().mean((2, 3), keepdim=True) + 4).sqrt()
        maps = [self.stem(centred / spread)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return {"s0": maps[0], "s1": maps[1], "s2": maps[2], "s3": maps[3], "s4": self.summary(maps[3])}
