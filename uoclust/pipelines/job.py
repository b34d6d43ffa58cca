"""What the pipelines share: what to read, how to spread the work, and telling the user what was left out."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError, some, warn
from uoclust.data import folder
from uoclust.data.corpus import Corpus, read_corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.data.wav_scp import bypass_pipes
from uoclust.io.rttm import NO_SPEECH
from uoclust.runtime.checkpoints import CheckpointRunner, Share


@dataclass(frozen=True)
class Input:
    """INPUT, and the options that say how to read it."""

    path: Path  # a Kaldi data directory or a folder of audio
    source: str | None = None  # "audio", "feats" or "vectors", if it offers a choice
    feats: str | None = None  # an rspecifier, like the next
    vectors: str | None = None
    channel: str | None = None  # "mix", "each" or a number from 0; None is a stored model's choice, or else "mix"
    skip_bad: bool = False

    def paths(self) -> list[Path]:
        """What an output must not replace."""
        return [self.path, *(Path(text.split(":", 1)[-1]) for text in (self.feats, self.vectors) if text)]

    def origin(self, known: Path | None = None) -> dict[str, Any]:
        """For summary.json and the stored model, so that the audio can be found again."""
        return {
            "path": os.path.abspath(self.path),
            "working_directory": os.getcwd(),
            "source": self.source,
            "feats": self.feats,
            "vectors": self.vectors,
            "channel": self.channel or "mix",
            "known": known,
        }


@dataclass(frozen=True)
class Execution:
    """How the work is spread. With a `share`, a pipeline raises `Stop` once it has done that share."""

    threads: int | None = None  # None: the cores, up to 8
    share: Share | None = None

    @property
    def is_job(self) -> bool:
        """Whether this is one of several processes at work on a phase."""
        return bool(self.share and self.share.phase)

    @property
    def may_download(self) -> bool:
        """A step fetches networks before its jobs start, so that they all find the same, and none waits for the hub."""
        return self.share is None

    def runner(self, directory: Path, identity: Callable[[], object], keep: bool = False) -> CheckpointRunner:
        return CheckpointRunner(directory, identity, self.threads, self.share, keep)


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
    if out and out.resolve() == data.path.resolve():
        raise InputError(f"OUT cannot be INPUT itself, which is never modified; try {data.path / 'out'}")
    corpus = read_corpus(
        data.path, data.source or source, data.feats, data.vectors, data.channel or "mix", data.skip_bad, ignore=out
    )
    if out and corpus.is_folder and not execution.is_job:  # jobs would meet one another's scratch files
        _check_no_audio_in_out(data.path, out)
    if data.source and not getattr(corpus, data.source):
        raise InputError(f"--source {data.source}: there is no such input here; leave the option out")
    if default_channel is not None:
        for key, segment in corpus.segments.items():
            if segment.channel is None:
                corpus.segments[key] = segment._replace(channel=default_channel)
    return bypass_pipes(corpus)


def skipped_summary(speech: CorpusSpeech) -> dict[str, dict[str, str]]:
    """What was left out and why. The user is told too."""
    utterances, files = speech.corpus.skipped | speech.skipped, speech.corpus.skipped_files
    if utterances:
        warn(f"skipped {len(utterances)} of the utterances ({some(utterances, 3)}); summary.json says why")
    if notable := [name for name, why in files.items() if why != "not audio"]:
        warn(f"left out all or part of {some(notable, 3)}; summary.json says why")
    return {"utterances": utterances, "files": files}


def no_speech(keys: list[str], labels: Array) -> dict[str, int]:
    """For a summary's counts, the utterances with the label -1, if there are any. The user is told too."""
    if not (silent := [keys[index] for index in (labels < 0).nonzero()[0]]):
        return {}
    warn(f"found no speech in {len(silent)} of the utterances ({some(silent, 3)}); their speaker is '{NO_SPEECH}'")
    return {NO_SPEECH: len(silent)}
