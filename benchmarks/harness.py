"""What the benchmarks share. Run one from the top of the checkout: `python -m benchmarks.NAME [PART...]`."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from benchmarks.corpora.sets import named
from local.experiment import markdown_table
from uoclust.cli import guarded
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError, some
from uoclust.data.corpus import read_corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.io.archives import ArchiveReader
from uoclust.io.tables import read_table, read_utt2spk
from uoclust.runtime.checkpoints import digest
from uoclust.runtime.runner import Runner

ROOT = Path(__file__).resolve().parent.parent
UOCLUST = [sys.executable, "-m", "uoclust"]
FIELD_SETS, UNHEARD_SETS = named("field"), named("unheard")
_ALL_CORES = sorted(os.sched_getaffinity(0))


class LeftOutError(Exception):
    """Something that a measurement needs is not at hand. The other measurements go on."""


def skip(reason: str) -> NoReturn:
    raise LeftOutError(reason)


def speech_root() -> Path:
    """A DEST of benchmarks.corpora, or the packed speech of the published figures."""
    return named_path("UOCLUST_SPEECH", "the prepared speech, which docs/data.md shows how to make")


def _scratch() -> Path:
    """Each draw has its own, since a set's name means other utterances in another."""
    shared = Path(os.environ.get("UOCLUST_SCRATCH") or Path(tempfile.gettempdir(), "uoclust-benchmarks"))
    seed = Path(speech, "seed").resolve() if (speech := os.environ.get("UOCLUST_SPEECH")) else None
    return shared / f"drawn-{digest(str(seed), seed.read_bytes())}" if seed and seed.is_file() else shared


SCRATCH = _scratch()


def need(program: str) -> None:
    if not shutil.which(program):
        skip(f"{program} is not on PATH")


def set_names() -> list[str]:
    return named("unheard", "read")


def named_path(variable: str, what: str) -> Path:
    if not os.environ.get(variable):
        skip(f"{variable} does not name {what}")
    if not (path := Path(os.environ[variable]).resolve()).exists():
        raise InputError(f"{variable} names {path}, which does not exist")
    return path


def unpacked(name: str) -> Path:
    """A set, a corpus, or the noise, responses or timings, under SCRATCH."""
    if (path := SCRATCH / name).exists():
        return path
    if ((root := speech_root()) / name).is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(root / name)
    elif (root / "unpack.py").exists():
        subprocess.run([sys.executable, root / "unpack.py", SCRATCH, name], check=True, capture_output=True)
    else:
        skip(f"{root} lacks {name}, which python -m benchmarks.corpora makes")
    return path


def at_hand[Result](makers: Mapping[str, Callable[[], Result]]) -> dict[str, Result]:
    """The results of those that are not left out, such as a table's columns. The others are announced."""
    results = {}
    for name, make in makers.items():
        try:
            results[name] = make()
        except LeftOutError as reason:
            print(f"{name} is left out: {reason}.\n", flush=True)
    return results


def sets_at_hand(*groups: list[str]) -> list[list[str]]:
    """The groups, less the sets that are not prepared, and less the groups that this empties."""
    speech_root()
    return [found for names in groups if (found := list(at_hand({name: partial(unpacked, name) for name in names})))]


def truth_of(name: str) -> dict[str, str]:
    return read_utt2spk(unpacked(name) / "ref_utt2spk")


def signals_of(name: str) -> list[Array]:
    return [soundfile.read(path, dtype="float32")[0] for path in read_table(unpacked(name) / "wav.scp").values()]


def peer_vectors(name: str, kind: str) -> Array:
    """`kind` is campplus or ge2e."""
    if not (scp := unpacked(name) / f"{kind}.scp").exists():
        skip(f"{name} has no {kind}.scp, which python -m benchmarks.peers.embed makes")
    entries, reader = read_table(scp), ArchiveReader()
    if lacking := truth_of(name).keys() - entries.keys():
        raise InputError(f"{scp} lacks {some(lacking)}; delete it, and run python -m benchmarks.peers.embed")
    return np.array([reader.read(entries[key]) for key in truth_of(name)], np.float32)


def speech_of(name: str) -> CorpusSpeech:
    return CorpusSpeech(read_corpus(unpacked(name)), Runner(1))


def fresh(name: str) -> Path:
    shutil.rmtree(SCRATCH / "runs" / name, ignore_errors=True)
    (SCRATCH / "runs" / name).mkdir(parents=True)
    return SCRATCH / "runs" / name


def use_cores(count: int) -> None:
    """For this process and its children."""
    os.sched_setaffinity(0, _ALL_CORES[:count])
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)


def timed[Result](action: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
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
if status := subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL):
    sys.exit(f"The command ended with status {status}: {' '.join(sys.argv[1:])}")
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

    def run() -> None:
        for name in sys.argv[1:] or by_name:
            print(f"## {name}\n", flush=True)
            use_cores(1)
            at_hand({name: by_name[name]})

    sys.exit(guarded("benchmark", run))
