"""model.npz. docs/archives.md describes the format."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.archive import format_1
from uoclust.archive.listing import FORMAT, KIND
from uoclust.archive.naming import next_number, normal_name
from uoclust.core.arrays import Array, ArrayDict
from uoclust.core.errors import InputError, some
from uoclust.core.paths import exists
from uoclust.data.roster import Roster
from uoclust.encoders.background import Background
from uoclust.encoders.encoding import Embeddings, Encoding
from uoclust.engine.results import Clustering
from uoclust.evidence.embedding.scoring import ScoringModel
from uoclust.io import stored
from uoclust.io.summary import as_json
from uoclust.runtime.atomic import finish_moving

_ARRAYS = (
    "item_of",
    "origin_of",
    "labels",
    "confidence",
    "pinned",
    "table",
    "serials",
    "sample",
    "embeddings",
    "forgotten",
)
_FACTS = ("origins", "names", "full_names", "next_number", "next_serial", "diarized")


def _uses_all(indices: Array, count: int) -> bool:
    """Whether each of 0 to `count` - 1 occurs. There may also be -1."""
    is_used = np.zeros(count + 1, bool)
    is_used[indices] = True
    return bool(is_used[:-1].all())


@dataclass(frozen=True)
class Batch:
    """Speech to cluster or add. An item has one embedding: an utterance, a few alike, or a diarized voice."""

    roster: Roster
    item_of: Array  # -1 for an utterance without speech
    embeddings: Embeddings
    origin: dict[str, Any]  # where it came from, as in summary.json


@dataclass(frozen=True)
class Registry:
    roster: Roster
    item_of: Array  # by utterance, like the next
    origin_of: Array
    origins: list[dict[str, Any]]
    labels: Array  # by item, like the next two
    confidence: Array
    pinned: Array  # the user vouches for these labels
    names: list[str]  # the ids; by speaker, like the next two
    table: Array
    serials: Array  # numbers that speakers keep through updates and renames: Python's labels
    full_names: dict[str, str]  # by id, where the name differs from it
    sample: Array  # the items whose embeddings are kept
    embeddings: Array
    encoding: Encoding
    scoring: ScoringModel
    next_number: int  # names are never used twice, nor are serials
    next_serial: int
    diarized: bool
    forgotten: Array  # the marks of speech that is never to be added again

    def __post_init__(self) -> None:
        # Sums are made in double precision, but cosines are taken in single, and the table is much of a large model.
        object.__setattr__(self, "table", self.table.astype(np.float32, copy=False))

    @classmethod
    def first(
        cls,
        batch: Batch,
        result: Clustering,
        names: list[str],
        pinned: Array,
        diarized: bool,
        full_names: dict[str, str] | None = None,
    ) -> Registry:
        assert result.confidence is not None
        return cls(
            roster=batch.roster,
            item_of=batch.item_of,
            origin_of=np.zeros(len(batch.item_of), np.int32),
            origins=[batch.origin],
            labels=result.labels,
            confidence=result.confidence,
            pinned=pinned,
            names=names,
            table=result.fit.table,
            serials=np.arange(len(names)),
            full_names=full_names or {},
            sample=result.fit.sample,
            embeddings=batch.embeddings.rows[result.fit.sample],
            encoding=batch.embeddings.encoding,
            scoring=result.fit.scoring,
            next_number=next_number(names),
            next_serial=len(names),
            diarized=diarized,
            forgotten=np.zeros(0, np.uint64),
        )

    def name_of(self, speaker: str) -> str:
        return self.full_names.get(speaker, speaker)

    def find(self, text: str) -> str | None:
        """The id of the speaker with this id or name."""
        if text in self.names:
            return text
        wanted = normal_name(text)
        return next((each for each in self.names if wanted in (normal_name(each), self.name_of(each))), None)

    def id_of(self, text: str) -> str:
        if (speaker := self.find(text)) is None:
            raise InputError(f"there is no speaker {text}; the speakers are {some([*map(self.name_of, self.names)])}")
        return speaker

    def _is_consistent(self) -> bool:
        roster, utterances, items = self.roster, len(self.roster.keys), len(self.labels)

        def indexes(values: Array, length: int, least: int, end: int) -> object:
            is_shaped = values.shape == (length,) and values.dtype.kind == "i"
            return is_shaped and (not length or least <= values.min() <= values.max() < end)

        return bool(
            indexes(self.item_of, utterances, -1, items)
            and indexes(self.origin_of, utterances, 0, len(self.origins))
            and indexes(self.labels, items, 0, len(self.names))
            and indexes(self.sample, len(self.embeddings), 0, items)
            and _uses_all(self.item_of, items)
            and _uses_all(self.labels, len(self.names))
            and len(ids := set(self.names)) == len(self.names) > 0
            and indexes(self.serials, len(self.names), 0, self.next_serial)
            and np.diff(np.sort(self.serials)).all()
            and all(name == normal_name(name) for name in self.full_names.values())
            and self.full_names.keys() <= ids
            and len(roster.recordings) == utterances
            and roster.times.shape == roster.marks.shape == (utterances, 2)
            and roster.flags.shape == (utterances,)
            and roster.flags.dtype == np.uint8
            and roster.marks.dtype == self.forgotten.dtype == np.uint64
            and self.confidence.shape == self.pinned.shape == (items,)
            and self.pinned.dtype == bool
            and 0 <= self.confidence.min() <= self.confidence.max() <= 1
            and all(isinstance(origin["path"], str) for origin in self.origins)
            and self.scoring.width == self.encoding.width
            and self.table.shape == (len(self.names), self.scoring.items(self.embeddings[:1]).shape[1])
            and all(np.isfinite(values).all() for values in (self.table, roster.times))
            and np.isfinite(self.scoring.items(self.embeddings)).all()
            and all(np.isfinite(values).all() for values in self.scoring.arrays().values())
            and self.scoring.calibration.is_usable
        )

    def save(self, directory: Path) -> None:
        facts = {name: getattr(self, name) for name in _FACTS}
        facts |= {"source": self.encoding.source, "vectors": self.encoding.vectors}
        arrays = {name: getattr(self, name) for name in _ARRAYS} | self.roster.arrays()
        arrays |= {"facts": np.frombuffer(json.dumps(facts, default=as_json).encode(), np.uint8)}
        groups = {"scoring": self.scoring, "background": self.encoding.background}
        arrays |= {
            f"{group}.{name}": values
            for group, part in groups.items()
            if part
            for name, values in part.arrays().items()
        }
        stored.save(directory / "model.npz", KIND, FORMAT, arrays)

    @classmethod
    def load(cls, directory: Path) -> Registry:
        finish_moving(directory)
        path = directory / "model.npz"
        if not exists(path):
            raise InputError(
                f"{directory} has no model.npz; give the OUT of cluster's default method, or of diarize, "
                "that found some speech"
            )
        arrays = stored.load(path, KIND, FORMAT)

        def group(prefix: str) -> ArrayDict:
            return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}

        try:
            facts = json.loads(arrays["facts"].tobytes())
            if arrays["format"] == 1:
                arrays = format_1.migrated(arrays)
                facts["origins"] = [origin | {"time": path.stat().st_mtime_ns} for origin in facts["origins"]]
                arrays["serials"] = np.arange(len(facts["names"]))
                facts |= {"full_names": {}, "next_serial": len(facts["names"])}
            background = Background.of_arrays(group("background.")) if facts["source"] else None
            registry = cls(
                roster=Roster.of_arrays(arrays),
                encoding=Encoding(facts.pop("source"), background, facts.pop("vectors")),
                scoring=ScoringModel.of_arrays(group("scoring.")),
                **facts | {name: arrays[name] for name in _ARRAYS},
            )
            if registry._is_consistent():
                return registry
        except AttributeError, LookupError, TypeError, ValueError, ArithmeticError:
            pass
        raise InputError(f"{path} is damaged: its parts are missing or disagree; use a copy, or cluster again")
