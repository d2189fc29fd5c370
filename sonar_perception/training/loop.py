"""The one training loop: seeded, with progress, and resumable after a kill."""

import hashlib
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from sonar_perception.errors import SonarError
from sonar_perception.io.files import write_whole
from sonar_perception.log import log
from sonar_perception.paths import cache_folder
from sonar_perception.records import Indices
from sonar_perception.training.muon import Muon
from sonar_perception.training.recipes import Recipe

BatchLoss = Callable[[Indices, np.random.Generator], Tensor]

MUON_MIN_CHANNELS = 8  # A network's first and last layers, which have fewer, stay with AdamW.


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise SonarError(f"device must be auto, cpu or cuda, not {name!r}")
    if name == "cuda" and not torch.cuda.is_available():
        raise SonarError("device cuda was asked for, but torch sees no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def use_threads(count: int | None) -> None:
    """With no count, torch takes every core."""
    if count:
        torch.set_num_threads(count)


def checkpoint_for(*identity: object) -> Path:
    """A path that only a run with the same settings and data shares."""
    digest = hashlib.sha256()
    for part in identity:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return cache_folder() / "checkpoints" / f"{digest.hexdigest()[:24]}.safetensors"


def mixed_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager[object]:
    """bfloat16, where the hardware has it. Emulated, it is many times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and native)


def fit(
    network: nn.Module,
    batch_loss: BatchLoss,
    examples: int,
    recipe: Recipe,
    *,
    seed: int,
    checkpoint: Path,
    start_epoch: Callable[[np.random.Generator], None] | None = None,
) -> None:
    """Train in place. The caller removes the checkpoint once the result is safely stored.

    `start_epoch` can make new examples for each epoch.
    """
    if recipe.epochs < 1:
        raise SonarError(f"epochs must be 1 or more, not {recipe.epochs}")
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    device, optimisers = next(network.parameters()).device, _optimisers(network, recipe)
    batches = max(1, round(examples / recipe.batch_size))
    done = _restore(checkpoint, network, optimisers) if checkpoint.exists() else 0
    if done:
        log.info(f"resuming after epoch {done}")
    for epoch in range(done, recipe.epochs):
        started, total = time.monotonic(), 0.0
        # Seeding each epoch makes a resumed run the same as an unbroken one.
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(random.integers(1 << 62)))
        if start_epoch:
            start_epoch(random)
        for step, batch in enumerate(np.array_split(random.permutation(examples), batches)):
            with mixed_precision(device, recipe.bfloat16):
                loss = batch_loss(batch, random)
            network.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            rate = _rate(recipe, (epoch + (step + 0.5) / batches) / recipe.epochs)
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = rate
                with mixed_precision(device, recipe.bfloat16 and isinstance(optimiser, Muon)):
                    optimiser.step()
            total += loss.item()
        if not np.isfinite(total):
            raise SonarError(f"training diverged in epoch {epoch + 1}: try another seed")
        _store(checkpoint, network, optimisers, epoch + 1)
        seconds = time.monotonic() - started
        log.info(f"epoch {epoch + 1}/{recipe.epochs}  loss {total / batches:.4f}  {seconds:.1f} s")
    network.eval()


def _optimisers(network: nn.Module, recipe: Recipe) -> list[Optimizer]:
    matrices, others, scales = [], [], []
    for weight in network.parameters():
        if weight.ndim <= 1:
            scales.append(weight)
        elif recipe.muon and min(weight.shape[:2]) >= MUON_MIN_CHANNELS:
            matrices.append(weight)
        else:
            others.append(weight)
    groups = [
        {"params": others, "weight_decay": recipe.weight_decay},
        {"params": scales, "weight_decay": 0.0},
    ]
    return [torch.optim.AdamW(groups, fused=True), Muon(matrices, recipe.weight_decay)]


def _rate(recipe: Recipe, progress: float) -> float:
    if not recipe.one_cycle:
        return recipe.learning_rate
    rising, falling = progress / recipe.warm_up, (1 - progress) / (1 - recipe.warm_up)
    return recipe.learning_rate * min(rising, falling)


def _store(path: Path, network: nn.Module, optimisers: list[Optimizer], epoch: int) -> None:
    tensors = {"epoch": torch.tensor(epoch), **network.state_dict(prefix="network/")}
    states = {weight: state for each in optimisers for weight, state in each.state.items()}
    for name, weight in network.named_parameters():
        tensors |= {f"{key}/{name}": value for key, value in states.get(weight, {}).items()}
    write_whole(path, safetensors.torch.save({k: v.contiguous() for k, v in tensors.items()}))


def _restore(path: Path, network: nn.Module, optimisers: list[Optimizer]) -> int:
    tensors = safetensors.torch.load_file(path)
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    owners = {
        w: each for each in optimisers for group in each.param_groups for w in group["params"]
    }
    for name, weight in network.named_parameters():
        state = owners[weight].state[weight]
        if f"step/{name}" in tensors:
            state["step"] = tensors[f"step/{name}"].to(weight.device, copy=True)
        for key in ("exp_avg", "exp_avg_sq"):
            if f"{key}/{name}" in tensors:
                # The fused step needs each moment laid out in memory as its parameter is.
                state[key] = torch.empty_like(weight).copy_(tensors[f"{key}/{name}"])
    return int(tensors["epoch"])
