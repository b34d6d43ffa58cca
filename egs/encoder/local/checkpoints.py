"""Weights and optimiser states as NumPy archives of plain arrays."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from uoclust.core.arrays import ArrayDict
from uoclust.core.errors import InputError
from uoclust.io import stored
from uoclust.runtime.atomic import replacing

_KIND, _FORMAT = "training checkpoint", 1


def save(path: Path, module: nn.Module, optimisers: list[torch.optim.Optimizer], run: str, rounds: int) -> None:
    tensors = dict(module.state_dict())
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{index}/{name}": values for name, values in state.items()}
    arrays = {name: values.numpy() for name, values in tensors.items()}
    with replacing(path) as file:
        stored.save(file, _KIND, _FORMAT, arrays | {"run": np.array(run), "rounds": np.array(rounds)})


def resume(path: Path, module: nn.Module, optimisers: list[torch.optim.Optimizer], run: str) -> int:
    """Returns the rounds that are done."""
    if not path.exists():
        return 0
    arrays = stored.load(path, _KIND, _FORMAT)
    if arrays["run"] != run:
        raise InputError(f"{path} is from other settings or data; delete it to start again, or use another --dir")
    _fill(module, arrays, path)
    states = [optimiser.state_dict() for optimiser in optimisers]
    for key, values in arrays.items():
        if key.startswith("optimiser/"):
            _, number, index, name = key.split("/")
            states[int(number)]["state"].setdefault(int(index), {})[name] = torch.from_numpy(values)
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    return int(arrays["rounds"])


def save_weights(path: Path, network: nn.Module) -> None:
    """To fine-tune from; matrices in half precision."""
    tensors = {name: values.half() if values.ndim == 2 else values for name, values in network.state_dict().items()}
    with replacing(path) as file:
        stored.save(file, "network's weights", _FORMAT, {name: values.numpy() for name, values in tensors.items()})


def load_weights(path: Path, network: nn.Module) -> None:
    _fill(network, stored.load(path, "network's weights", _FORMAT), path)


def load_state(path: Path, module: nn.Module) -> None:
    """From a checkpoint, without its optimisers."""
    _fill(module, stored.load(path, _KIND, _FORMAT), path)


def _fill(module: nn.Module, arrays: ArrayDict, path: Path) -> None:
    try:
        module.load_state_dict({name: torch.from_numpy(arrays[name]) for name in module.state_dict()})
    except KeyError, RuntimeError:
        raise InputError(f"{path} is of another shape; use the settings and data that it was trained with") from None
