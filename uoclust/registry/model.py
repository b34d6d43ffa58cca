"""model.npz. docs/archives.md describes the format."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.arrays import Array, Part
from uoclust.auto.space import Space
from uoclust.errors import InputError
from uoclust.io import stored
from uoclust.naming import next_number
from uoclust.results import Clustering
from uoclust.roster import Roster
from uoclust.voice.background import Background
from uoclust.voice.points import Encoder, Points

FORMAT = 1
_KIND = "speaker model"
_ARRAYS = ("item_of", "origin_of", "labels", "confidence", "pinned", "table", "sample", "points")


@dataclass(frozen=True)
class Batch:
    """Speech to cluster or to add. An item is an utterance or, after diarization, one voice in one recording."""

    roster: Roster
    item_of: Array
    points: Points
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
    names: list[str]  # by speaker, like the next
    table: Array
    sample: Array  # the items whose points are kept
    points: Array
    encoder: Encoder
    space: Space
    next_number: int  # names are never used twice
    diarized: bool

    @classmethod
    def first(cls, batch: Batch, result: Clustering, names: list[str], pinned: Array, diarized: bool) -> "Registry":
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
            sample=result.fit.sample,
            points=batch.points.rows[result.fit.sample],
            encoder=batch.points.encoder,
            space=result.fit.space,
            next_number=next_number(names),
            diarized=diarized,
        )

    def save(self, directory: Path) -> None:
        facts = {name: getattr(self, name) for name in ("origins", "names", "next_number", "diarized")}
        facts |= {"source": self.encoder.source, "vectors": self.encoder.vectors}
        arrays = {name: getattr(self, name) for name in _ARRAYS} | self.roster.arrays()
        arrays |= {"facts": np.frombuffer(json.dumps(facts, default=str).encode(), np.uint8)}
        groups = {"space": self.space, "background": self.encoder.background}
        arrays |= {
            f"{group}.{name}": values
            for group, part in groups.items()
            if part
            for name, values in part.arrays().items()
        }
        stored.save(directory / "model.npz", _KIND, FORMAT, arrays)

    @classmethod
    def load(cls, directory: Path) -> "Registry":
        path = directory / "model.npz"
        if not path.exists():
            raise InputError(
                f"{directory} has no model.npz; give the OUT of cluster's default method, or of diarize --link"
            )
        arrays = stored.load(path, _KIND, FORMAT)

        def group(prefix: str) -> Part:
            return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}

        try:
            facts = json.loads(arrays["facts"].tobytes())
            background = Background.of_arrays(group("background.")) if facts["source"] else None
            return cls(
                roster=Roster.of_arrays(arrays),
                encoder=Encoder(facts.pop("source"), background, facts.pop("vectors")),
                space=Space.of_arrays(group("space.")),
                **facts | {name: arrays[name] for name in _ARRAYS},
            )
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path} is damaged: a part of it is missing") from None
