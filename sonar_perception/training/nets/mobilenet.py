"""MobileNet v1, flattened into its classifier without a pool."""

from torch import Tensor, nn

from sonar_perception.training.nets.layers import Conv, Network, Taps, batch_norm, halved

WIDTH_FACTORS = (2, 4, 4, 8, 8, 16, 16, 16, 16, 16, 16, 32, 32)
STRIDED_BLOCKS = (2, 4, 6, 12)


def unit(convolution: Conv) -> nn.Sequential:
    return nn.Sequential(convolution, batch_norm(convolution.out_channels), nn.ReLU6(inplace=True))


class MobileNet(Network):
    def __init__(self, width: int, size: int, classes: int) -> None:
        super().__init__()
        self.stem = unit(Conv(1, width, 3, 2))
        self.blocks = nn.ModuleList()
        inputs = width
        for number, factor in enumerate(WIDTH_FACTORS, 1):
            depthwise = Conv(inputs, inputs, 3, 2 if number in STRIDED_BLOCKS else 1, groups=inputs)
            pointwise = Conv(inputs, width * factor, 1)
            self.blocks.append(nn.Sequential(unit(depthwise), unit(pointwise)))
            inputs = width * factor
        self.classifier = nn.Linear(inputs * halved(size, 5) ** 2, classes)

    def taps(self, centred: Tensor) -> Taps:
        maps = [self.stem(centred)]
        for block in self.blocks:
            maps.append(block(maps[-1]))
        flat = maps[13].flatten(1)
        return {
            "conv_pw_11_relu": maps[11],
            "flatten_5": flat,
            "conv_pw_12_relu": maps[12],
            "logits": self.classifier(flat),
        }
