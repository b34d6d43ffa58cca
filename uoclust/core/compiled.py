"""Numba kernels, cached so that only the first run compiles them. A process that calls none never imports Numba."""

import contextlib
import hashlib
import os
import tempfile
import threading
from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from typing import Any, cast

# Everything but "no infinities" and "no NaNs": impossible states have log probability -inf.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}}
# Hot loops allocate nothing, and reference counting their arguments would cost more than their arithmetic.
IN_PLACE: Any = {**_OPTIONS, "_nrt": False}
_LOCK = threading.Lock()
_overloads: list[tuple[Callable[..., Any], Callable[..., Any]]] = []  # that Numba has not been told of yet


@cache
def _cache_directory() -> str | None:
    """A writable directory of its own for this source on this kind of processor.

    Numba alone does not notice an edit to a kernel that another file calls, and nodes of different kinds that
    start together would write over each other's entries.
    """
    import numba
    from llvmlite import binding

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


class _Deferred:
    """Stands for a Numba dispatcher, both to Python and to kernels. Without a `variant`, it has no cache."""

    def __init__(self, function: Callable[..., Any], variant: str | None, options: dict[str, Any]) -> None:
        self._function, self._variant, self._options = function, variant, options
        self._made: Any = None

    def _dispatcher(self) -> Any:
        if self._made is not None and not _overloads:
            return self._made
        with _LOCK:
            import numba.extending

            while _overloads:
                numba.extending.overload(_overloads[0][0], jit_options=IN_PLACE, strict=False)(_overloads[0][1])
                del _overloads[0]
            if self._made is None:
                config: Any = numba.config
                directory = None if self._variant is None else _cache_directory()
                before, config.CACHE_DIR = config.CACHE_DIR, directory and os.path.join(directory, self._variant or "")
                try:
                    self._made = numba.njit(cache=directory is not None, **self._options)(self._function)
                finally:
                    config.CACHE_DIR = before
        return self._made

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._dispatcher()(*arguments, **named)

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher()._numba_type_


def kernel[Function: Callable[..., Any]](function: Function, variant: str = "") -> Function:
    """Compile a function that Python calls. It may not allocate arrays.

    Give each set of argument types its own `variant`: two processes that cache different ones at once can collide.
    """
    return cast(Function, _Deferred(function, variant, IN_PLACE))


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call; it is cached as part of them."""
    options: Any = IN_PLACE | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, _Deferred(function, None, options))


def specialises[Function: Callable[..., Any]](
    generic: Callable[..., Any], model: type
) -> Callable[[Function], Function]:
    """Make the decorated function what kernels run for `generic` when its first argument is a `model` tuple."""

    def register(function: Function) -> Function:
        def choose(*types: Any) -> Function | None:
            return function if getattr(types[0], "instance_class", None) is model else None

        _overloads.append((generic, choose))
        return function

    return register


@cache
def _variant(function: Callable[..., Any], model: type) -> Callable[..., Any]:
    return kernel(function, model.__name__)


def kernel_for[Function: Callable[..., Any]](function: Function, model: object) -> Function:
    """The kernel of `function` for this kind of model."""
    return cast(Function, _variant(function, cast(Hashable, type(model))))
