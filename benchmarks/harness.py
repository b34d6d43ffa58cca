"""What the benchmarks share. Run one from the top of the checkout: `python -m benchmarks.NAME [PART...]`."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from local.experiment import markdown_table
from uoclust.core.arrays import Array
from uoclust.data.corpus import read_corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.io.tables import read_table, read_utt2spk
from uoclust.runtime.runner import Runner

ROOT = Path(__file__).resolve().parent.parent
SCRATCH = Path(os.environ.get("UOCLUST_SCRATCH") or Path(tempfile.gettempdir(), "uoclust-benchmarks"))
UOCLUST = [sys.executable, "-m", "uoclust"]
FIELD_SETS = [
    "crowd-tail", "digits-6x60", "emotion-10xall", "home-35xall", "rooms-24x10", "studio-12x30", "words-15x30",
]  # fmt: skip
# The read speech whose speakers are all in egs/encoder/conf/held_out.
UNHEARD_SETS = [
    "an4-24x8", "edge-1x30", "edge-2x15", "edge-40x1", "libri-10x10", "libri-10x20", "libri-10x5", "ocean-24x8",
]  # fmt: skip
_ALL_CORES = sorted(os.sched_getaffinity(0))
Result = TypeVar("Result")


def skip(reason: str) -> None:
    print(f"Skipped: {reason}.")
    sys.exit(0)


def speech_root() -> Path:
    return named_path("UOCLUST_SPEECH", "the evaluation speech")


def need(program: str) -> None:
    if not shutil.which(program):
        skip(f"{program} is not on PATH")


def set_names() -> list[str]:
    return sorted(path.stem for path in (speech_root() / "sets").glob("*.tsv"))


def named_path(variable: str, what: str) -> Path:
    if not os.environ.get(variable):
        skip(f"{variable} does not name {what}")
    return Path(os.environ[variable]).resolve()


def unpacked(name: str) -> Path:
    if not (SCRATCH / name).exists():
        subprocess.run([sys.executable, speech_root() / "unpack.py", SCRATCH, name], check=True, capture_output=True)
    return SCRATCH / name


def truth_of(name: str) -> dict[str, str]:
    return read_utt2spk(unpacked(name) / "ref_utt2spk")


def signals_of(name: str) -> list[Array]:
    return [soundfile.read(path, dtype="float32")[0] for path in read_table(unpacked(name) / "wav.scp").values()]


def peer_vectors(name: str, kind: str) -> Array:
    """`kind` is campplus or ge2e."""
    return np.load(speech_root() / ("field" if name in FIELD_SETS else "sets") / f"{name}.npz")[kind].astype(np.float32)


def speech_of(name: str) -> CorpusSpeech:
    return CorpusSpeech(read_corpus(unpacked(name)), Runner(1))


def fresh(name: str) -> Path:
    shutil.rmtree(SCRATCH / "runs" / name, ignore_errors=True)
    (SCRATCH / "runs" / name).mkdir(parents=True)
    return SCRATCH / "runs" / name


@cache
def peers() -> Any:
    """The plain implementations that come with the evaluation speech."""
    spec = importlib.util.spec_from_file_location("reference", speech_root().parent / "peers/reference.py")
    assert spec and spec.loader
    sys.dont_write_bytecode = True
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    sys.dont_write_bytecode = False
    return module


def use_cores(count: int) -> None:
    """For this process and its children."""
    os.sched_setaffinity(0, _ALL_CORES[:count])
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)


def timed(action: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The fastest of the repeats, which leaves compilation out."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - started)
    return min(times), result


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


# A child's peak memory starts from its parent's, so a small go-between starts the command.
_MEASURE = """import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)"""


def whole_process(*command: object, repeats: int = 3) -> Cost:
    """Time and peak memory of the fastest repeat, start-up included."""
    costs = []
    for _ in range(repeats):
        done = subprocess.run([sys.executable, "-c", _MEASURE, *map(str, command)], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        costs.append(Cost(*map(float, done.stdout.split())))
    return min(costs)


def show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = ([f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)
    print(markdown_table(header, cells), flush=True)


def race(work: str, peer: str, theirs: float, ours: float, note: str = "") -> None:
    print(f"{work}: {ours:.3f} s; {peer}: {theirs:.3f} s; {theirs / ours:.1f}x. {note}\n", flush=True)


def main(*parts: Callable[[], None]) -> None:
    os.environ["UOCLUST_PYTHON"] = sys.executable
    by_name = {part.__name__: part for part in parts}
    if not set(sys.argv[1:]) <= set(by_name):
        sys.exit(f"The parts are: {' '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        print(f"## {name}\n", flush=True)
        use_cores(1)
        by_name[name]()
