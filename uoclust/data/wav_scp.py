"""wav.scp entries for Kaldi, which reads only 16-bit RIFF of one channel. Anything else goes through `uoclust wav`."""

import os
import re
import shlex
import sys
import wave
from pathlib import Path

from uoclust.core.errors import InputError
from uoclust.data.corpus import Corpus
from uoclust.io.audio import Source
from uoclust.io.keyed import Segments

# Kaldi's jobs need not have uoclust on PATH, so the pipe names this Python and this copy of the package.
_PYTHON = ["env", f"PYTHONPATH={Path(__file__).parents[2]}", sys.executable]
_COMMAND = ["-P", "-m", "uoclust", "wav", "--channel"]


def source_of(entry: str) -> Source:
    return Source(entry, entry.endswith("|"))


def path_entry(path: str) -> str:
    """A file's path as an entry, unless Kaldi would take it for a command, an offset or two lines."""
    if re.search(r"[\n\r]|[|\s\]]$|:\d+$", path):
        raise InputError(f"{path!r}: this name cannot stand in a wav.scp; rename the file")
    return path


def pipe(entry: str, channel: int | None) -> str:
    """The command that prints one channel of an entry, or the mix of all."""
    return shlex.join([*_PYTHON, *_COMMAND, "mix" if channel is None else str(channel), "--", entry]) + " |"


def parse_pipe(entry: str) -> tuple[str, int | None] | None:
    """The arguments of `pipe`, if it wrote this entry, with whichever Python."""
    if not entry.startswith("env ") or " ".join(_COMMAND) not in entry:
        return None
    try:
        *words, channel, dashes, inner, bar = shlex.split(entry)
        if [*words[len(_PYTHON) :], dashes, bar] == [*_COMMAND, "--", "|"]:
            return inner, None if channel == "mix" else int(channel)
    except ValueError:
        pass
    return None


def _is_mono_pcm_16(path: str) -> bool:
    try:
        with wave.open(path) as file:
            return (file.getnchannels(), file.getsampwidth()) == (1, 2)
    except wave.Error, EOFError, RuntimeError:
        return False


def kaldi_entry(entry: str, channel: int | None) -> str:
    """`entry` itself if Kaldi reads that channel (None: the mix) from it, or else a pipe.

    A command is not run to see what it prints: with no channel to pick, it is taken to be fit for Kaldi.
    """
    if os.path.isfile(entry):
        is_fit = not channel and _is_mono_pcm_16(entry)
    else:
        is_fit = channel is None or (channel == 0 and parse_pipe(entry) is not None)
    return entry if is_fit else pipe(entry, channel)


def bypass_pipes(corpus: Corpus) -> Corpus:
    """Point the corpus at what our own pipes read, which saves a process for each recording."""
    inner = {name: found for name, source in corpus.audio.items() if (found := parse_pipe(source.text))}
    for segment in corpus.segments.values() if inner else ():
        if segment.channel:  # the pipe has no such channel, which reading it will report
            inner.pop(segment.recording, None)
    if inner:
        corpus.segments = Segments.of(
            {
                key: each._replace(channel=inner[each.recording][1]) if each.recording in inner else each
                for key, each in corpus.segments.items()
            }
        )
        corpus.audio = {**corpus.audio, **{name: source_of(entry) for name, (entry, _) in inner.items()}}
    return corpus
