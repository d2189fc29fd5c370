"""The paper's convolutional autoencoder, with the code size as its width."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from sonar_perception.training.nets.layers import Conv, Network, Taps

GREY_LEVELS_PER_UNIT = 32  # Without batch norm, the input has to arrive near unit scale.


class Autoencoder(Network):
    def __init__(self, width: int, size: int, classes: int) -> None:
        super().__init__()
        side = size // 8
        self.encoder = nn.Sequential()
        for inputs, outputs in pairwise((1, 32, 16, 8)):
            self.encoder.extend([Conv(inputs, outputs, 3, bias=True), nn.MaxPool2d(2), nn.ReLU()])
        self.code = nn.Linear(8 * side * side, width)
        # A unit that starts below zero never learns, and the smallest code has only four.
        nn.init.constant_(self.code.bias, 1.0)
        self.decoder = nn.Sequential(
            nn.Linear(width, 8 * side * side), nn.Unflatten(1, (8, side, side))
        )
        for inputs, outputs in pairwise((8, 32, 16, 8)):
            convolution = Conv(inputs, outputs, 3, bias=True)
            self.decoder.extend([convolution, nn.ReLU(), nn.Upsample(scale_factor=2)])
        self.decoder.append(Conv(8, 1, 3, bias=True))

    def taps(self, centred: Tensor) -> Taps:
        code = self.code(self.encoder(centred / GREY_LEVELS_PER_UNIT).flatten(1)).relu()
        return {"enc_code": code, "reconstruction": torch.sigmoid(self.decoder(code))}
