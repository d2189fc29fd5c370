"""A small, fully convolutional, class-agnostic detector with a feature pyramid."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sonar_perception.training.nets.compact import Residual, unit
from sonar_perception.training.nets.layers import Taps


class DetectorNet(nn.Module):
    """For each cell of `stride` pixels: a score, and the log distances to its box's four sides.

    `widths` are the channels of the stem and of four stages, each of which halves the frame, and
    `depths` count each stage's residual blocks. The frame's sides must be multiples of 32.
    """

    def __init__(
        self, widths: Sequence[int], depths: Sequence[int], neck: int, stride: int
    ) -> None:
        super().__init__()
        self.stem = unit(1, widths[0], 2)
        self.stages = nn.ModuleList(
            nn.Sequential(unit(inputs, outputs, 2), *(Residual(outputs) for _ in range(depth)))
            for (inputs, outputs), depth in zip(pairwise(widths), depths, strict=True)
        )
        self.laterals = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, neck, 1, bias=False), nn.BatchNorm2d(neck))
            for width in widths[stride.bit_length() - 2 :]
        )
        self.merge = unit(neck, neck)
        self.neck = unit(neck, neck)
        self.head = nn.Conv2d(neck, 5, 1)
        assert self.head.bias is not None
        with torch.no_grad():
            self.head.bias.copy_(torch.tensor([-4.0, 2.3, 2.3, 2.3, 2.3]))

    def forward(self, frames: Tensor) -> Taps:
        maps = self.stem((frames - 64) / 64)
        if self.training:  # A one-channel input does not pass its memory format on.
            maps = maps.contiguous(memory_format=torch.channels_last)
        outputs = []
        for stage in self.stages:
            outputs.append(maps := stage(maps))
        finest, *coarser, merged = (
            lateral(maps)
            for lateral, maps in zip(self.laterals, outputs[-len(self.laterals) :], strict=True)
        )
        for level in reversed(coarser):
            merged = level + _doubled(merged)
        neck = self.neck((finest + _doubled(self.merge(merged.relu()))).relu())
        return {"cells": self.head(neck)}


def _doubled(maps: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(maps, scale_factor=2.0)
    return doubled
