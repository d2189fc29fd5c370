"""Muon: momentum whose update is orthogonalised. torch's own takes no convolutions."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ_STEPS, NEWTON_SCHULZ = 5, (3.4445, -4.7750, 2.0315)
ADAM_RMS = 0.2  # Updates are scaled to AdamW's usual size, so that one learning rate serves both.


def orthogonalised(matrix: Tensor) -> Tensor:
    """With every singular value brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        terms = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, terms, matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__([{"params": list(weights)}], {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for weight in group["params"]:
            if not self.state[weight]:
                self.state[weight]["exp_avg"] = torch.zeros_like(weight)
            average = self.state[weight]["exp_avg"].lerp_(weight.grad, 1 - MOMENTUM)
            update = orthogonalised(weight.grad.lerp(average, MOMENTUM).flatten(1))  # Nesterov's.
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            size = group["lr"] * ADAM_RMS * max(update.shape) ** 0.5
            weight.sub_(update.reshape(weight.shape), alpha=size)
