"""INPUT as a step's first job read and checked it, in a file that its later jobs map in place of reading the tables.

The file is bare arrays, then JSON that describes them, then where that starts. Each table's rows are in the order of
the utterances, so a shard is one slice of each.
"""

import json
import mmap
from dataclasses import fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.core.texts import Keyed, Texts
from uoclust.data.corpus import DATA_DIRECTORY_TABLES, Corpus
from uoclust.io.archives import ArchiveIndex, Entries
from uoclust.io.audio import Source
from uoclust.io.keyed import Durations, Segments
from uoclust.runtime.atomic import replacing
from uoclust.runtime.checkpoints import INPUT_CHANGED

_WORD = 8  # bytes
_PLAIN = [each.name for each in fields(Corpus) if each.type in (bool, float, str, dict[str, str])]


class _Listed(ArchiveIndex):
    def __init__(self, name: str, entries: Entries) -> None:
        self.name, self.entries, self.damage, self.spooled = name, entries, None, None


class _Sources(Keyed[Source]):
    """It becomes a dictionary only if a key is looked up, which a reading job does in its shard's part alone."""

    @cached_property
    def _by_name(self) -> dict[str, Source]:
        return dict(self.items())

    def __getitem__(self, key: str) -> Source:
        return self._by_name[key]


def _states(corpus: Corpus) -> str:
    return corpus.files_digest([*corpus.places(), *(str(corpus.directory / name) for name in DATA_DIRECTORY_TABLES)])


def hand_over(corpus: Corpus, path: Path) -> None:
    """Does nothing if an archive came from a pipe or a NumPy file, which each job must open for itself."""
    if any(type(each) is not ArchiveIndex or each.spooled for each in corpus.archives().values()):
        return
    ids, names = corpus.segments.ids, Texts.of(corpus.audio)
    facts: dict[str, Any] = {"states": _states(corpus)}
    corpus.fixed_fingerprint = corpus.fingerprint()
    with replacing(path) as file:

        def put(column: Array | Texts) -> tuple[str, int, int, int]:
            array = column.array if isinstance(column, Texts) else column
            is_constant, start = array.strides == (0,), file.tell()
            file.write(array[: 1 if is_constant else None].tobytes())
            file.write(bytes(-file.tell() % _WORD))
            return array.dtype.str, len(array), start, 0 if is_constant else array.itemsize

        def columns(table: Keyed) -> list[tuple[str, int, int, int]]:
            table = table.among(ids)
            return [listed if isinstance(c, Texts) and c == ids else put(c) for c in (table.ids, *table.columns)]

        listed, sources = put(ids), corpus.audio.values()
        texts, commands = Texts.of(each.text for each in sources), np.array([each.is_command for each in sources], bool)
        facts |= {
            "plain": {name: getattr(corpus, name) for name in _PLAIN},
            "segments": columns(corpus.segments),
            "durations": columns(corpus.durations),
            "audio": [put(each) for each in (names, texts, commands, np.argsort(names.array))],
            "archives": {
                field: (each.name, each.entries.places, columns(each.entries))
                for field, each in corpus.archives().items()
            },
        }
        file.write(json.dumps(facts).encode() + file.tell().to_bytes(_WORD))


def take_over(directory: Path, path: Path, is_job: bool) -> Corpus:
    """The serial job checks that the input's files are as they were. One of an array touches only what it uses."""
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    facts = json.loads(data[int.from_bytes(data[-_WORD:]) : -_WORD])

    @cache
    def column(dtype: str, length: int, start: int, stride: int) -> Any:
        array: Array = np.ndarray(length, dtype, data, start, (stride,))
        return Texts(array) if array.dtype.kind == "S" else array

    def table(places: list[list[Any]]) -> tuple[Texts, list[Any]]:
        ids, *columns = (column(*place) for place in places)
        return ids, columns

    names, (*sources, order) = table(facts["audio"])
    names.order = order  # finding it would read them all
    corpus = Corpus(
        directory,
        Segments.whole(()).with_columns(*table(facts["segments"])),
        _Sources(names, sources, Source),
        durations=Durations.none().with_columns(*table(facts["durations"])),
        mapped=data,
        **facts["plain"],
    )
    for field, (name, places, columns) in facts["archives"].items():
        ids, numbers = table(columns)
        setattr(corpus, field, _Listed(name, Entries.numbered(ids, places, numbers)))
    if is_job:
        return corpus
    corpus = replace(corpus, audio=dict(corpus.audio.items()))
    if _states(corpus) != facts["states"]:
        raise InputError(INPUT_CHANGED)
    return corpus
