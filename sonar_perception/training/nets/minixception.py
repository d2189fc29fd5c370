"""MiniXception: four residual blocks of separable convolutions."""

from torch import Tensor, nn

from sonar_perception.training.nets.layers import Conv, Network, Taps, batch_norm, same_max_pool


def separable(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        Conv(inputs, inputs, 3, groups=inputs), Conv(inputs, outputs, 1), batch_norm(outputs)
    )


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            separable(inputs, outputs), nn.ReLU(inplace=True), separable(outputs, outputs)
        )
        self.shortcut = nn.Sequential(Conv(inputs, outputs, 1, 2), batch_norm(outputs))

    def forward(self, maps: Tensor) -> Tensor:
        added: Tensor = same_max_pool(self.body(maps)) + self.shortcut(maps)
        return added


class MiniXception(Network):
    def __init__(self, width: int, size: int, classes: int) -> None:
        super().__init__()
        self.stem = nn.Sequential()
        for inputs, outputs in ((1, width // 2), (width // 2, width)):
            self.stem.extend([Conv(inputs, outputs, 3), batch_norm(outputs), nn.ReLU(inplace=True)])
        self.blocks = nn.ModuleList(
            Block(inputs * width, outputs * width)
            for inputs, outputs in ((1, 1), (1, 2), (2, 4), (4, 8))
        )
        self.classifier = Conv(8 * width, classes, 3, bias=True)

    def taps(self, centred: Tensor) -> Taps:
        maps = [self.stem(centred)]
        for block in self.blocks:
            maps.append(block(maps[-1]))
        class_map = self.classifier(maps[4])
        return {
            "add_19": maps[3],
            "add_18": maps[2],
            "conv2d_35": class_map,
            "logits": class_map.mean((2, 3)),
        }
