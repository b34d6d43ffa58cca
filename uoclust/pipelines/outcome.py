"""A result in memory. The commands write it to OUT, and Python hands it to the user."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.archive.marks import CONTENT
from uoclust.archive.model import Registry
from uoclust.core.arrays import Array, by_utterance
from uoclust.core.paths import exists
from uoclust.data.flags import SHORT_SECONDS, Flag, names_of, overlapped, repeated
from uoclust.data.roster import Roster
from uoclust.engine.results import Clustering
from uoclust.io.destination import Destination
from uoclust.io.summary import read_summary, write_summary
from uoclust.io.suspects import Suspect, write_suspects
from uoclust.io.tables import write_lines, write_table
from uoclust.pipelines import outputs
from uoclust.pipelines.result import read_count_posterior
from uoclust.pipelines.stored import Stored, Version
from uoclust.runtime.runner import Runner


@dataclass(frozen=True)
class Outcome:
    roster: Roster
    labels: Array  # by utterance, like the next; -1 for one without speech
    confidence: Array | None
    names: list[str]  # the speakers' ids, by label
    full_names: Mapping[str, str]  # by id, where they differ from it
    diarized: bool
    files: dict[str, str]  # reco2file
    origin: dict[str, Any]  # summary.json's input
    facts: dict[str, Any]  # the rest of it
    inference: Clustering | None = None
    registry: Registry | None = None
    changes: list[str] | None = None
    suspects: list[Suspect] | None = None

    @classmethod
    def of_registry(
        cls,
        registry: Registry,
        files: dict[str, str],
        origin: dict[str, Any],
        facts: dict[str, Any],
        inference: Clustering | None = None,
        changes: Iterable[str] | None = None,
    ) -> Outcome:
        return cls(
            roster=registry.roster,
            labels=by_utterance(registry.labels, registry.item_of, -1),
            confidence=by_utterance(registry.confidence, registry.item_of, 0),
            names=registry.names,
            full_names=registry.full_names,
            diarized=registry.diarized,
            files=files,
            origin=origin,
            facts=facts,
            inference=inference,
            registry=registry,
            changes=None if changes is None else list(changes),
        )

    @classmethod
    def load(cls, result: Path) -> Outcome:
        """Of a directory with a stored model. That is all that it needs."""
        registry, files, _ = Stored.load(result)
        counts = {"utterances": len(registry.item_of), "speakers": len(registry.names)}
        summary: dict[str, Any] = {
            "input": registry.origins[-1],
            "method": "diarize" if registry.diarized else "auto",
            "counts": counts,
        }
        if exists(result / "summary.json"):
            summary = read_summary(result)
        facts = {name: value for name, value in summary.items() if name not in ("format", "versions", "input")}
        outcome, posterior = cls.of_registry(registry, files, summary["input"], facts), read_count_posterior(result)
        found = Clustering(outcome.labels, confidence=outcome.confidence, count_posterior=posterior or None)
        return replace(outcome, inference=found)

    def _flags(self) -> Array:
        """Those that took hearing each utterance, and those that its times and hash show."""
        roster, flags = self.roster, self.roster.flags.copy()
        flags[np.diff(roster.times)[:, 0].round(6) < SHORT_SECONDS] |= np.uint8(Flag.SHORT)
        if self.diarized:
            flags[overlapped(roster.recordings, roster.times)] |= np.uint8(Flag.MULTIPLE)
        else:
            flags[repeated(roster.marks[:, CONTENT])] |= np.uint8(Flag.DUPLICATE)
        flags[self.labels < 0] = np.where(flags[self.labels < 0] & Flag.EXCLUDED, Flag.EXCLUDED, Flag.NOSPEECH)
        return flags

    def flags(self) -> dict[str, tuple[str, ...]]:
        """Of each utterance that has any."""
        flags, names = self._flags(), list(map(names_of, range(2 ** len(Flag))))
        return {
            key: names[own] for key, own in zip(self.roster.keys[flags > 0], flags[flags > 0].tolist(), strict=True)
        }

    def _write(self, directory: Path, rttm_channel: str) -> None:
        writers: list[Callable[[], None]] = [partial(self.registry.save, directory)] if self.registry else []
        labelling = self.roster, self.labels, self.names, self.confidence, self._flags
        list(
            Runner().each(
                lambda write: write(), [*writers, *outputs.label_writers(directory, *labelling, rttm_channel)]
            )
        )
        heard = set(compress(self.names, np.bincount(self.labels + 1)[1:]))
        if names := {speaker: name for speaker, name in self.full_names.items() if speaker in heard}:
            write_table(directory / "names", names)
        if self.suspects is not None:
            write_suspects(directory / "suspects.tsv", self.suspects)
        if self.diarized:
            outputs.write_segments(directory, self.roster)
        if self.files:
            write_table(directory / "reco2file", self.files)
        if self.inference:
            outputs.write_inference(directory, self.inference)
        if self.changes is not None:
            write_lines(directory / "changes", self.changes)
        write_summary(directory, self.origin, **self.facts)

    def publish(self, destination: Destination, rttm_channel: str, replacing: Version | None = None) -> Version:
        """`replacing` is the model that this came from, if that is what the destination holds."""
        with destination.publishing() as scratch:
            self._write(scratch, rttm_channel)
            if replacing:
                replacing.check(destination.directory)
            return Version.of(scratch)
