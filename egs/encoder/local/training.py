"""The training loop of both networks."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from egs.encoder.local import checkpoints
from egs.encoder.local.export import export
from egs.encoder.local.tasks import Task
from uoclust.core.errors import InputError
from uoclust.io.hashing import digest_of
from uoclust.runtime.checkpoints import digest

_WARMING, _COOLING = 0.03, 0.7  # the shares of the run in which the learning rate rises from 0 and falls to it


class _InFloat32(TorchFunctionMode):
    """Muon asks for bfloat16 on any processor."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        named = {name: torch.float32 if value is torch.bfloat16 else value for name, value in (kwargs or {}).items()}
        return func(*args, **named)


def _optimisers(task: Task) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers' matrices, AdamW for the rest, and Adam for a softmax's centres."""
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for parameter in task.network.parameters():
        (matrices if parameter.ndim == 2 and min(parameter.shape) > 9 else others).append(parameter)
    return [
        torch.optim.Muon(matrices, weight_decay=task.settings.weight_decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True),
        *(torch.optim.Adam([centres], fused=True) for centres in task.parameters(recurse=False)),
    ]


def train_round(task: Task, optimisers: list[torch.optim.Optimizer], number: int) -> float:
    """Returns the mean loss."""
    settings, losses = task.settings, []
    # Without the processor's own instructions, bfloat16 is many times slower than float32.
    is_fast = torch.ops.mkldnn._is_mkldnn_bf16_supported() and torch.cpu._is_avx512_bf16_supported()
    for step, (inputs, targets) in enumerate(task.batches(np.random.default_rng([settings.seed, 2, number]))):
        with torch.autocast("cpu", torch.bfloat16, enabled=is_fast):
            loss = task(torch.from_numpy(inputs), torch.from_numpy(targets))
        loss.backward()
        done = (number + (step + 0.5) / settings.steps) / settings.rounds
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = settings.learning_rate * min(done / _WARMING, 1, (1 - done) / _COOLING)
            with nullcontext() if is_fast else _InFloat32():
                optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
    return float(np.mean(losses))


def train(task: Task, stem: Path, init: Path | None = None) -> None:
    """Writes STEM.onnx, the weights as STEM.npz, and after each round STEM.checkpoint.npz."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    if init:
        if init.resolve().parent == stem.resolve().parent:
            raise InputError(f"--init {init} could be replaced by the results; use another --dir")
        checkpoints.load_weights(init, task.network)
    optimisers, checkpoint = _optimisers(task), stem.with_suffix(".checkpoint.npz")
    settings, run = task.settings, digest(task.identity, init and digest_of(init))
    for number in range(checkpoints.resume(checkpoint, task, optimisers, run), settings.rounds):
        started, loss = time.monotonic(), train_round(task, optimisers, number)
        if not np.isfinite(loss):
            raise InputError(f"the loss is not finite in round {number + 1}; lower --learning-rate in the settings")
        checkpoints.save(checkpoint, task, optimisers, run, number + 1)
        print(
            f"round {number + 1} of {settings.rounds}: loss {loss:.3f}, {time.monotonic() - started:.0f} s", flush=True
        )
    checkpoints.save_weights(stem.with_suffix(".npz"), task.network)
    crops = next(task.batches(np.random.default_rng(settings.seed)))[0]
    export(task.finished(), crops, stem.with_suffix(".onnx"))
