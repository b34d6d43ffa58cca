"""The inputs that a result records. It may come from someone else, so only inputs that the user names run commands."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from uoclust.core.errors import InputError
from uoclust.data.corpus import Corpus, read_corpus
from uoclust.data.wav_scp import bypass_pipes
from uoclust.io.archives import split_entry


class Named(NamedTuple):
    """What the command line names."""

    directories: list[Path]
    feats: str | None = None
    vectors: str | None = None


def _has_commands(entries: Iterable[str]) -> bool:
    return any(split_entry(entry)[0].endswith("|") for entry in entries)


@dataclass(frozen=True)
class Origin:
    path: Path
    home: Path  # where its relative paths start
    channel: str
    feats: str | None
    vectors: str | None
    ids: dict[str, str]  # those that `update` stored under others
    named_by: tuple[str, ...] = ()  # the options that name a part of it

    def _check(self, has_commands: bool, option: str, where: object) -> None:
        if has_commands and option not in self.named_by:
            raise InputError(f"{where} runs commands; if you trust them, name it with {option}")

    def read(self, audio_only: bool, out: Path) -> Corpus:
        """Call it in `home`. Nothing is run until the tables have been seen to hold no command, or to be named."""
        feats, vectors = (None, None) if audio_only else (self.feats, self.vectors)
        for option, text in (("--feats", feats), ("--vectors", vectors)):
            self._check(bool(text and text.rstrip().endswith(("|", "-"))), option, text)
        is_split = self.channel == "each"  # reading such a corpus opens its audio, to count the channels
        corpus = read_corpus(self.path, "audio", feats, vectors, "mix" if is_split else self.channel, True, out)
        if not is_split:
            bypass_pipes(corpus)
        if corpus.vectors:
            self._check(_has_commands(corpus.vectors.entries.values()), "--vectors", vectors)
        if corpus.feats:
            option, where = ("--feats", feats) if feats else ("--input", self.path)
            self._check(_has_commands(corpus.feats.entries.values()), option, where)
        if corpus.vad:
            self._check(_has_commands(corpus.vad.entries.values()), "--input", self.path)
        is_piped = any(source.is_command for source in corpus.audio.values())
        if is_piped and corpus.vectors and not is_split:
            corpus.audio = {}  # the vectors are enough for the map
        else:
            self._check(is_piped, "--input", self.path)
        return bypass_pipes(read_corpus(self.path, "audio", feats, vectors, "each", True, out)) if is_split else corpus


def origins_of(recorded: list[dict[str, Any]], named: Named) -> list[Origin]:
    """A named directory that the result does not record takes the place of its last input.

    What is named is read from the user's working directory, so that a result cannot choose where commands run.
    """
    places = {
        (each["path"], each["channel"]): Origin(
            Path(each["path"]),
            Path(each["working_directory"]),
            each["channel"],
            each["feats"],
            each["vectors"],
            each.get("ids", {}),
        )
        for each in recorded
    }
    origins, here = list(places.values()), Path.cwd()
    given = {os.path.realpath(directory) for directory in named.directories}
    if moved := given - {os.path.realpath(origin.path) for origin in origins}:
        origins[-1:] = [replace(origins[-1], path=Path(path)) for path in sorted(moved)]
    for index, origin in enumerate(origins):
        if os.path.realpath(origin.path) in given:
            origins[index] = replace(origin, home=here, named_by=("--input",))
    if named.feats:
        last = origins[-1]
        origins[-1] = replace(last, home=here, feats=named.feats, named_by=(*last.named_by, "--feats"))
    if named.vectors:
        last = origins[-1]
        origins[-1] = replace(last, home=here, vectors=named.vectors, named_by=(*last.named_by, "--vectors"))
    return origins
