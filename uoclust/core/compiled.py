"""Numba kernels, cached so that only the first run compiles them."""

import contextlib
import hashlib
import os
import tempfile
import threading
from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything but "no infinities" and "no NaNs": impossible states have log probability -inf.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}}
# Hot loops allocate nothing, and reference counting their arguments would cost more than their arithmetic.
IN_PLACE: Any = {**_OPTIONS, "_nrt": False}
_CONFIG_LOCK = threading.Lock()


@cache
def _cache_directory() -> str | None:
    """A writable directory of its own for this source on this kind of processor.

    Numba alone does not notice an edit to a kernel that another file calls, and nodes of different kinds that
    start together would write over each other's entries.
    """
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(f"{binding.get_host_cpu_features().flatten()} {numba.__version__}".encode())
    for path in sorted(package.rglob("*.py")):
        if b"uoclust.core.compiled" in (source := path.read_bytes()):
            digest.update(source)
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    roots = os.environ.get("NUMBA_CACHE_DIR"), f"{package}/__pycache__", f"{user_cache}/uoclust"
    for root in filter(None, roots):
        directory = Path(root, "kernels-" + digest.hexdigest()[:16])
        with contextlib.suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=directory).close()
            return str(directory)
    return None


def kernel(function: Function, variant: str = "") -> Function:
    """Compile a function that Python calls. It may not allocate arrays.

    Give each set of argument types its own `variant`: two processes that cache different ones at once can collide.
    """
    config: Any = numba.config
    directory = _cache_directory()
    with _CONFIG_LOCK:
        before, config.CACHE_DIR = config.CACHE_DIR, directory and os.path.join(directory, variant)
        try:
            return cast(Function, numba.njit(cache=directory is not None, **IN_PLACE)(function))
        finally:
            config.CACHE_DIR = before


def inner(function: Function) -> Function:
    """Compile a function that only kernels call; it is cached as part of them."""
    options: Any = IN_PLACE | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def specialises(generic: Callable[..., Any], model: type) -> Callable[[Function], Function]:
    """Make the decorated function what kernels run for `generic` when its first argument is a `model` tuple."""

    def register(function: Function) -> Function:
        def choose(*types: Any) -> Function | None:
            return function if getattr(types[0], "instance_class", None) is model else None

        numba.extending.overload(generic, jit_options=IN_PLACE, strict=False)(choose)
        return function

    return register


@cache
def _variant(function: Callable[..., Any], model: type) -> Callable[..., Any]:
    return kernel(function, model.__name__)


def kernel_for(function: Function, model: object) -> Function:
    """The kernel of `function` for this kind of model."""
    return cast(Function, _variant(function, cast(Hashable, type(model))))
