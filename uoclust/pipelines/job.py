"""What the pipelines share: what to read, how to spread the work, and telling the user what was left out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError, some, warn
from uoclust.core.paths import exists
from uoclust.core.texts import Texts
from uoclust.data import folder
from uoclust.data.corpus import Corpus, read_corpus
from uoclust.data.handover import hand_over, take_over
from uoclust.data.memory import Arrays
from uoclust.data.speech import CorpusSpeech
from uoclust.data.wav_scp import bypass_pipes
from uoclust.io.matrices import is_numpy_name
from uoclust.io.rttm import NO_SPEECH
from uoclust.runtime.checkpoints import CheckpointRunner, Share, digest


@dataclass(frozen=True)
class Input:
    """INPUT, and the options that say how to read it."""

    path: Path  # a Kaldi data directory, a folder of audio, or the folder that `files` lie below
    source: str | None = None  # "audio", "feats" or "vectors", if it offers a choice
    feats: str | None = None  # an rspecifier, like the next, which may also be a NumPy file
    vectors: str | None = None
    channel: str | None = None  # "mix", "each" or a number from 0; None is a stored model's choice, or else "mix"
    skip_bad: bool = False
    files: tuple[str, ...] = ()  # absolute paths
    arrays: Arrays = field(default_factory=Arrays)  # the whole input, or only the vectors of the above
    is_in_memory: bool = False

    @classmethod
    def of(cls, paths: Sequence[str | os.PathLike[str]], **options: Any) -> Input:
        """One directory, or any number of files."""
        if not paths[1:] and (os.path.isdir(paths[0]) or not (os.path.exists(paths[0]) or is_file_name(paths[0]))):
            return cls(Path(paths[0]), **options)
        files = tuple(map(os.path.abspath, paths))
        if not files[1:] and is_numpy_name(files[0]):
            if options.get("vectors") or options.get("feats"):
                raise InputError(f"{paths[0]} holds the vectors; leave out --vectors and --feats")
            options["vectors"] = files[0]
        return cls(Path(os.path.commonpath({os.path.dirname(file) for file in files})), files=files, **options)

    @property
    def place(self) -> str:
        """What a stored model knows it by."""
        return "" if self.is_in_memory else os.path.abspath(self.path)

    def within(self, origins: Iterable[dict[str, Any]]) -> Input:
        """Files get the ids that they would have in the nearest folder around them that was an input before."""
        around = [Path(each["path"]) for each in origins if self.files and each["path"]]
        around = [path for path in around if self.path.is_relative_to(path)]
        return replace(self, path=max(around)) if around else self

    def paths(self) -> list[Path]:
        """What an output must not replace."""
        tables = [each for text in (self.feats, self.vectors) if text for each in (text, text.split(":", 1)[-1])]
        return [] if self.is_in_memory else [*map(Path, self.files or [self.path]), *map(Path, tables)]

    def origin(self, known: Path | None = None) -> dict[str, Any]:
        """For summary.json and the stored model, so that the audio can be found again."""
        return {
            "path": self.place,
            **({"files": list(self.files)} if self.files else {}),
            "working_directory": os.getcwd(),
            "source": self.source,
            "feats": self.feats,
            "vectors": self.vectors,
            "channel": self.channel or "mix",
            "known": known,
        }


def is_file_name(path: str | os.PathLike[str]) -> bool:
    """Whether an operand was meant as an input file, though it may be mistyped."""
    return not os.path.isdir(path) and (folder.has_audio_name(Path(path)) or is_numpy_name(Path(path)))


@dataclass(frozen=True)
class Execution:
    """How the work is spread. With a `share`, a pipeline raises `Stop` once it has done that share."""

    threads: int | None = None  # None: the cores, up to 8
    share: Share | None = None
    may_fork: bool = False  # a command owns its process; a Python call does not
    handover: Path | None = None  # the folder where a step's first job leaves the input for the others

    @property
    def is_job(self) -> bool:
        """Whether this is one of several processes at work on a phase."""
        return bool(self.share and self.share.phase)

    @property
    def may_download(self) -> bool:
        """A step fetches networks before its jobs start, so that they all find the same, and none waits for the hub."""
        return self.share is None

    def runner(self, directory: Path, identity: Callable[[], object], keep: bool = False) -> CheckpointRunner:
        return CheckpointRunner(directory, identity, self.threads, self.share, keep, self.may_fork)


IN_PROCESS = Execution()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The work is spread over our own threads, and one BLAS thread gives the command's labels to the bit."""
    with threadpool_limits(1, "blas"):
        yield


def _check_no_audio_in_out(directory: Path, out: Path) -> None:
    """A folder is read without OUT, which may lie inside it."""
    is_inside = any(Path(full(out)).is_relative_to(full(directory)) for full in (os.path.abspath, os.path.realpath))
    if is_inside and out.is_dir() and (audio := folder.scan(out)[0]):
        names = [os.path.relpath(source.text, out) for source in audio.values()]
        raise InputError(f"{out} holds audio of {directory}, such as {some(names, 2)}; choose another OUT")


def open_corpus(
    data: Input,
    source: str,
    out: Path | None = None,
    execution: Execution = IN_PROCESS,
    default_channel: int | None = None,
) -> Corpus:
    """Read INPUT's tables. `source` is what the job prefers. `default_channel` replaces the mixdown."""
    path = execution.handover and execution.handover / digest(data, source, default_channel)
    if path and exists(path):
        return take_over(data.path, path, execution.is_job)
    corpus = _read_input(data, source, out, execution, default_channel)
    if path and not execution.is_job:
        hand_over(corpus, path)
    return corpus


def _read_input(
    data: Input, source: str, out: Path | None, execution: Execution, default_channel: int | None
) -> Corpus:
    if out and not exists(out) and is_file_name(out) and data.files:
        raise InputError(
            f"{out} does not exist, and is named like an input; if you forgot OUT, add a directory after it"
        )
    if out and not data.files and out.resolve() == data.path.resolve():
        raise InputError(f"OUT cannot be INPUT itself, which is never modified; try {data.path / 'out'}")
    channel, vectors = data.channel or "mix", data.vectors or data.arrays.vector_table()
    if data.is_in_memory:
        corpus = data.arrays.corpus(channel)
    else:
        corpus = read_corpus(
            data.path, data.source or source, data.feats, vectors, channel, data.skip_bad, out, data.files or None
        )
    if out and corpus.is_folder and not (data.files or execution.is_job):  # jobs would meet one another's scratch files
        _check_no_audio_in_out(data.path, out)
    if data.source and not getattr(corpus, data.source):
        raise InputError(f"--source {data.source}: there is no such input here; leave the option out")
    if default_channel is not None:
        corpus.segments = corpus.segments.on_channel(default_channel)
    return bypass_pipes(corpus)


def skipped_summary(speech: CorpusSpeech, reason: str = "summary.json says why") -> dict[str, dict[str, str]]:
    """What was left out and why. The user is told too."""
    utterances, files = speech.corpus.skipped | speech.skipped, speech.corpus.skipped_files
    if utterances:
        warn(f"skipped {len(utterances)} of the utterances ({some(utterances, 3)}); {reason}")
    if notable := [name for name, why in files.items() if why != "not audio"]:
        warn(f"left out all or part of {some(notable, 3)}; summary.json says why")
    return {"utterances": utterances, "files": files}


def no_speech(keys: Texts, labels: Array) -> dict[str, int]:
    """For a summary's counts, the utterances with the label -1, if there are any. The user is told too."""
    if not (silent := keys[labels < 0]):
        return {}
    warn(f"found no speech in {len(silent)} of the utterances ({some(silent, 3)}); their speaker is '{NO_SPEECH}'")
    return {NO_SPEECH: len(silent)}
