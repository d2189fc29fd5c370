"""Layers with the Keras defaults that the paper's networks were built on."""

import torch
from torch import Tensor, nn
from torch.nn import functional

Taps = dict[str, Tensor]


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-3)


def halved(size: int, times: int = 1) -> int:
    """The side of a map after stride-2 layers with "same" padding."""
    return -(-size // (1 << times))


class Conv(nn.Conv2d):
    """A convolution with Keras's "same" padding, whose odd pixel goes to the bottom and right."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        stride: int = 1,
        *,
        groups: int = 1,
        bias: bool = False,
    ) -> None:
        padding = kernel // 2 if stride == 1 else 0
        super().__init__(inputs, outputs, kernel, stride, padding, groups=groups, bias=bias)

    def forward(self, maps: Tensor) -> Tensor:
        if self.stride[0] == 2 and self.kernel_size[0] == 1 and self.training:
            # On several threads, torch's backward pass for this corrupts the heap if it is narrow.
            return functional.conv2d(maps[..., ::2, ::2], self.weight, self.bias)
        if self.stride[0] == 2 and self.kernel_size[0] > 1:
            total = self.kernel_size[0] - 2 + maps.shape[-1] % 2
            maps = functional.pad(maps, (total // 2, total - total // 2) * 2)
        return super().forward(maps)


def same_max_pool(maps: Tensor) -> Tensor:
    """A 3x3 stride-2 pool with "same" padding."""
    odd = maps.shape[-1] % 2
    return functional.max_pool2d(maps, 3, 2, padding=odd, ceil_mode=not odd)


class Network(nn.Module):
    """Takes crops as grey levels, shaped (n, 1, size, size), and returns its taps by name.

    The training mean is a buffer, so it is exported with the weights and applied in one place.
    """

    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(1))

    def forward(self, crops: Tensor) -> Taps:
        return self.taps(crops - self.mean)

    def taps(self, centred: Tensor) -> Taps:
        raise NotImplementedError
