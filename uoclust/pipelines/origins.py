"""The inputs that a result records. It may come from someone else, so only inputs that the user names run commands."""

import contextlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from uoclust.core.errors import InputError
from uoclust.core.paths import exists
from uoclust.data.corpus import Corpus, read_corpus
from uoclust.data.wav_scp import bypass_pipes
from uoclust.io.archives import ArchiveIndex, split_entry


class Named(NamedTuple):
    """What the command line names."""

    directories: Sequence[Path] = ()
    feats: str | None = None
    vectors: str | None = None


def _has_commands(table: ArchiveIndex) -> bool:
    return any(split_entry(entry)[0].endswith("|") for entry in table.entries.places)


def _untrusted(where: object, option: str) -> str:
    return f"{where} runs commands; if you trust them, name it with {option}"


@dataclass(frozen=True)
class Origin:
    path: Path | None  # None if the result was made from arrays
    home: Path  # where its relative paths start
    channel: str
    feats: str | None
    vectors: str | None
    ids: dict[str, str]  # those that `update` stored under others
    files: tuple[str, ...] | None  # below `path`, if only some were given
    named_by: tuple[str, ...] = ()  # the options that name a part of it

    def at_home(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.chdir(self.home if self.home.is_dir() else ".")

    def _check(self, has_commands: bool, option: str, where: object) -> None:
        if has_commands and option not in self.named_by:
            raise InputError(_untrusted(where, option))

    def _corpus(self, feats: str | None, vectors: str | None, channel: str, out: Path) -> Corpus:
        if not self.path:
            raise InputError("the result was made from arrays, so it records no input")
        if not exists(self.path):
            raise InputError(f"{self.path} does not exist; if it has moved, name it with --input")
        files = None if self.files is None else [self.path / file for file in self.files]
        return read_corpus(self.path, "audio", feats, vectors, channel, True, out, files)

    def read(self, audio_only: bool, out: Path, report: Callable[[str], None]) -> Corpus:
        """Call it `at_home`. Nothing is run until the tables have been seen to hold no command, or to be named.

        With `audio_only`, recordings whose commands may not run are left without audio, and `report` is told.
        """
        feats, vectors = (None, None) if audio_only else (self.feats, self.vectors)
        for option, text in (("--feats", feats), ("--vectors", vectors)):
            self._check(bool(text and text.rstrip().endswith(("|", "-"))), option, text)
        is_split = self.channel == "each"  # reading such a corpus opens its audio, to count the channels
        corpus = self._corpus(feats, vectors, "mix" if is_split else self.channel, out)
        if not is_split:
            bypass_pipes(corpus)
        if corpus.vectors:
            self._check(_has_commands(corpus.vectors), "--vectors", vectors)
        if corpus.feats:
            option, where = ("--feats", feats) if feats else ("--input", self.path)
            self._check(_has_commands(corpus.feats), option, where)
        if corpus.vad:
            self._check(_has_commands(corpus.vad), "--input", self.path)
        is_piped = any(source.is_command for source in corpus.audio.values())
        if is_split or not (audio_only or corpus.vectors):
            self._check(is_piped, "--input", self.path)
        elif is_piped and corpus.vectors:
            corpus.audio = {}  # the vectors are enough for embeddings
        elif is_piped and "--input" not in self.named_by:
            corpus.audio = {name: source for name, source in corpus.audio.items() if not source.is_command}
            report(_untrusted(self.path, "--input"))
        return bypass_pipes(self._corpus(feats, vectors, "each", out)) if is_split else corpus


def _origin(recorded: Any, where: Path) -> Origin:
    match recorded:
        case {
            "path": str(path),
            "working_directory": str(home),
            "channel": str(channel),
            "feats": str() | None as feats,
            "vectors": str() | None as vectors,
        } if (channel in ("mix", "each") or channel.isdecimal()) and isinstance(ids := recorded.get("ids", {}), dict):
            if isinstance(listed := recorded.get("files", []), list) and all(isinstance(each, str) for each in listed):
                files = tuple(os.path.relpath(each, path) for each in listed) if "files" in recorded else None
                return Origin(Path(path) if path else None, Path(home), channel, feats, vectors, ids, files)
    raise InputError(f"{where} is damaged: it does not say what the input was; use a copy, or make the result again")


def origins_of(recorded: list[dict[str, Any]], where: Path, named: Named) -> list[Origin]:
    """A named directory that the result does not record takes the place of its last input.

    What is named is read from the user's working directory, so that a result cannot choose where commands run.
    """
    every = [_origin(each, where) for each in recorded]
    origins, here = list({(each.path, each.channel, each.files): each for each in every}.values()), Path.cwd()
    given = {os.path.realpath(directory) for directory in named.directories}
    if absent := [str(directory) for directory in named.directories if not exists(directory)]:
        raise InputError(f"--input {absent[0]} does not exist; check the path")
    if moved := given - {os.path.realpath(origin.path) for origin in origins if origin.path}:
        gone = [each for each in origins if each.path == origins[-1].path]
        origins = [each for each in origins if each not in gone]
        origins += [replace(each, path=Path(path)) for path in sorted(moved) for each in gone]
    for index, origin in enumerate(origins):
        if origin.path and os.path.realpath(origin.path) in given:
            origins[index] = replace(origin, home=here, named_by=("--input",))
    if named.feats:
        last = origins[-1]
        origins[-1] = replace(last, home=here, feats=named.feats, named_by=(*last.named_by, "--feats"))
    if named.vectors:
        last = origins[-1]
        origins[-1] = replace(last, home=here, vectors=named.vectors, named_by=(*last.named_by, "--vectors"))
    return origins
