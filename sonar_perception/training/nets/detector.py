"""A small, fully convolutional, class-agnostic detector."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sonar_perception.training.nets.compact import Residual, unit
from sonar_perception.training.nets.layers import Taps

WIDTHS = (16, 32, 64, 96, 128)
NECK = 32


class DetectorNet(nn.Module):
    """For each cell of four pixels: a score, and the log distances to its box's four sides.

    The frame's sides must be multiples of 32.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = unit(1, WIDTHS[0], 2)
        self.stages = nn.ModuleList(
            nn.Sequential(unit(inputs, outputs, 2), Residual(outputs))
            for inputs, outputs in pairwise(WIDTHS)
        )
        self.laterals = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, NECK, 1, bias=False), nn.BatchNorm2d(NECK))
            for width in WIDTHS[1:]
        )
        self.merge = unit(NECK, NECK)
        self.neck = unit(NECK, NECK)
        self.head = nn.Conv2d(NECK, 5, 1)
        assert self.head.bias is not None
        with torch.no_grad():
            self.head.bias.copy_(torch.tensor([-4.0, 2.3, 2.3, 2.3, 2.3]))

    def forward(self, frames: Tensor) -> Taps:
        maps = self.stem((frames - 64) / 64)
        if self.training:  # A one-channel input does not pass its memory format on.
            maps = maps.contiguous(memory_format=torch.channels_last)
        levels = []
        for stage, lateral in zip(self.stages, self.laterals, strict=True):
            maps = stage(maps)
            levels.append(lateral(maps))
        merged = self.merge((levels[1] + _doubled(levels[2] + _doubled(levels[3]))).relu())
        neck = self.neck((levels[0] + _doubled(merged)).relu())
        return {"cells": self.head(neck)}


def _doubled(maps: Tensor) -> Tensor:
    doubled: Tensor = functional.interpolate(maps, scale_factor=2.0)
    return doubled
