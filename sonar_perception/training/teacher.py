"""The ImageNet network from whose middle layers the compact encoder is distilled."""

import torch
from torch import Tensor
from torch.nn import functional

from sonar_perception.errors import blamed_on
from sonar_perception.training.loop import mixed_precision
from sonar_perception.training.nets.compact import standardised

NAME = "microsoft/resnet-50"  # Apache-2.0.
SIZE = 96
STAGE_WEIGHTS = (0, 0.7, 1)  # The fourth stage knows too much about cats and dogs.


class Teacher:
    def __init__(self, device: torch.device) -> None:
        with blamed_on(
            f"cannot load the teacher {NAME}, which needs the `teacher` extra", ImportError, OSError
        ):
            from transformers import ResNetModel

            self._network = ResNetModel.from_pretrained(NAME).eval()
        self._network.to(device, memory_format=torch.channels_last)
        self._device = device

    def features(self, crops: Tensor, grid: int) -> Tensor:
        """Shaped (n, grid, grid, channels), of grey levels shaped (n, 1, SIZE, SIZE)."""
        images = standardised(crops.to(self._device, torch.float32)).expand(-1, 3, -1, -1)
        parts = []
        with torch.no_grad(), mixed_precision(self._device):
            maps = self._network.embedder(images.contiguous(memory_format=torch.channels_last))
            for stage, weight in zip(self._network.encoder.stages, STAGE_WEIGHTS, strict=False):
                maps = stage(maps)
                if weight:
                    parts.append(weight * functional.adaptive_avg_pool2d(maps, grid).float().sqrt())
        return torch.cat(parts, 1).permute(0, 2, 3, 1)
