"""ResNet20 in its CIFAR form: three stacks of three basic blocks."""

from torch import Tensor, nn
from torch.nn import functional

from sonar_perception.training.nets.layers import Conv, Network, Taps, batch_norm, halved

POOL = 8  # Fixed, not global: at 96x96 a 3x3 layout survives.


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            Conv(inputs, outputs, 3, stride, bias=True),
            batch_norm(outputs),
            nn.ReLU(inplace=True),
            Conv(outputs, outputs, 3, bias=True),
            batch_norm(outputs),
        )
        self.shortcut = Conv(inputs, outputs, 1, 2, bias=True) if stride == 2 else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        return functional.relu(self.body(maps) + self.shortcut(maps))


class ResNet20(Network):
    def __init__(self, width: int, size: int, classes: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(Conv(1, width, 3, bias=True), batch_norm(width), nn.ReLU())
        self.blocks = nn.ModuleList()
        inputs = width
        for outputs in (width * factor for factor in (1, 1, 1, 2, 2, 2, 4, 4, 4)):
            self.blocks.append(BasicBlock(inputs, outputs, 1 if inputs == outputs else 2))
            inputs = outputs
        self.classifier = nn.Linear(inputs * (halved(size, 2) // POOL) ** 2, classes)

    def taps(self, centred: Tensor) -> Taps:
        maps = [self.stem(centred)]
        for block in self.blocks:
            maps.append(block(maps[-1]))
        pooled = functional.avg_pool2d(maps[9], POOL).flatten(1)
        return {
            "flatten_5": pooled,
            "activation_93": maps[8],
            "activation_91": maps[7],
            "logits": self.classifier(pooled),
        }
