"""Random changes to a batch of crops, as the paper made them."""

import torch
from torch import Tensor
from torch.nn import functional

from sonar_perception.training.recipes import Recipe


def shift_and_flip(crops: Tensor, recipe: Recipe) -> Tensor:
    """Shift by whole pixels, repeating the edge as Keras does, and flip."""
    count, _, size, _ = crops.shape
    reach = round(recipe.shift * size)
    padded = functional.pad(crops, (reach,) * 4, mode="replicate")
    changed = []
    corners = torch.randint(2 * reach + 1, (count, 2)).tolist()
    coins = (torch.rand(count, 2) < 0.5).tolist()
    for crop, (top, left), (flip, mirror) in zip(padded, corners, coins, strict=True):
        axes = [1] * (flip and recipe.flip_up_down) + [2] * (mirror and recipe.mirror)
        changed.append(crop[:, top : top + size, left : left + size].flip(axes))
    return torch.stack(changed).contiguous(memory_format=torch.channels_last)
