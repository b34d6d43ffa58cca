"""A stored model, and an input that is read as the model's own were: to add it, or to ask who speaks in it."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from uoclust.archive import growth, marks
from uoclust.archive.arrivals import Arrivals, array_arrivals, sort_arrivals
from uoclust.archive.marks import Found
from uoclust.archive.model import Batch, Registry
from uoclust.archive.origins import superseded, with_files
from uoclust.core.arrays import Array, by_utterance, unit
from uoclust.core.errors import InputError, some, warn
from uoclust.core.options import AutoOptions, DiarizeOptions
from uoclust.data.corpus import Corpus
from uoclust.data.flags import Flag
from uoclust.data.speech import CorpusSpeech
from uoclust.encoders.encoding import Embeddings, choose_encoding, read_embeddings
from uoclust.encoders.streams import split_streams
from uoclust.engine.gibbs import NEW
from uoclust.methods import auto
from uoclust.pipelines.job import IN_PROCESS, Execution, Input, no_speech, one_blas_thread, open_corpus, skipped_summary
from uoclust.pipelines.outcome import Outcome
from uoclust.pipelines.outputs import file_map
from uoclust.pipelines.stored import Stored, Version
from uoclust.runtime.runner import Runner

STRANGER = "new"


def _as_stored(data: Input, registry: Registry, adding: bool) -> tuple[Input, dict[str, Any]]:
    """The input with the options that made the stored items, and those of diarization."""
    data = data.within(registry.origins)
    here = [origin for origin in registry.origins if origin["path"] == data.place]
    last = (here or registry.origins)[-1]
    channel = last.get("channel", "mix")
    if here and adding and data.place and data.channel not in (None, channel):
        raise InputError(f"{data.path} is stored with --channel {channel}; leave the option out")
    if here or not data.is_in_memory:  # how files were read says nothing of arrays
        data = replace(data, channel=data.channel or channel, source=data.source or last.get("source"))
    return data, last.get("bounds", {}) | last.get("diarization", {})


def _keep_new(corpus: Corpus, diarized: bool, arrivals: Arrivals) -> set[str]:
    """Returns the files that need no record: they hold nothing new, and have the ids that they are stored under."""
    corpus.rename(arrivals.ids, diarized)
    corpus.skipped |= arrivals.left_out
    units = corpus.segments.recordings if diarized else corpus.segments.ids
    corpus.segments = corpus.segments.at(np.array([name in arrivals.new for name in units], bool))
    used, audio = set(corpus.segments.recordings), corpus.audio
    corpus.audio = {name: source for name, source in audio.items() if name in used}
    telling = {audio[name].text for name in audio.keys() & {*used, *arrivals.ids.values()}}
    return {source.text for source in audio.values()} - telling


class Continuation:
    """`given` are options in place of the stored ones. With an `out`, the work has checkpoints there."""

    def __init__(
        self,
        stored: Stored,
        data: Input,
        given: Mapping[str, Any],
        adding: bool,
        out: Path | None = None,
        execution: Execution = IN_PROCESS,
    ) -> None:
        self._started, self._stored, self._may_download = time.perf_counter(), stored, execution.may_download
        registry = stored.registry
        data, earlier = _as_stored(data, registry, adding)
        chosen = {name: value for name, value in given.items() if value is not None}
        self._data, chosen = data, (earlier if registry.diarized else {}) | chosen
        if "activity" in chosen and not registry.diarized:
            raise InputError("--activity is for a result of diarize, which this is not; leave the option out")
        self.options = options = (DiarizeOptions if registry.diarized else AutoOptions)(**chosen)
        options.validate()
        self._facts: dict[str, object] = {}
        source = registry.encoding.source or ("vectors" if data.vectors else "audio")
        self.corpus, self.runner = open_corpus(data, source, out, execution), Runner()
        if out:
            assert stored.directory
            state = Version.of(stored.directory)
            identity = self.corpus.fingerprint(), options, options.files(), adding, state
            self.runner = execution.runner(out / ".work", lambda: identity)

    def _speech(self) -> CorpusSpeech:
        return CorpusSpeech(self.corpus, self.runner, self._data.skip_bad)

    def _read(self, origin: dict[str, Any], new: Mapping[str, Found]) -> tuple[CorpusSpeech, Batch]:
        """`new` has the marks of what is to be stored."""
        speech, options, encoding = self._speech(), self.options, self._stored.registry.encoding
        if isinstance(options, DiarizeOptions):
            from uoclust.diarization.recordings import diarize_recordings
            from uoclust.pipelines.diarize import stored_options

            found = diarize_recordings(speech, options, None, encoding, self._may_download)
            roster = marks.with_recordings_marks(found.roster, new) if new else found.roster
            self._facts["activity"] = found.activity
            return speech, Batch(roster, found.voices, found.embeddings, origin | stored_options(options))
        embeddings, item_of, flags = auto.items_of(auto.summarise(speech, options, encoding), options, self.runner)
        roster = marks.marked(speech, {key: own.stamp for key, own in new.items()})
        return speech, Batch(replace(roster, flags=flags), item_of, embeddings, origin)

    def _summary(
        self, method: str, inputs: list[dict[str, Any]], counts: dict[str, int], speech: CorpusSpeech
    ) -> dict[str, Any]:
        return self._facts | {
            "method": method,
            "previous": self._stored.directory,
            "inputs": inputs,
            "options": asdict(self.options),
            "seed": self.options.seed,
            "counts": counts,
            "seconds": {"all": time.perf_counter() - self._started},
            "skipped": skipped_summary(speech),
        }

    @one_blas_thread()
    def add(self) -> Outcome | None:
        """None if everything is stored or forgotten already, or is a recording without speech."""
        registry, corpus = self._stored.registry, self.corpus
        if self._data.is_in_memory:
            arrivals = array_arrivals(corpus, registry, self.runner)
        else:
            arrivals = sort_arrivals(corpus, registry, self._stored.files, self.runner)
        if arrivals.differing:
            warn(f"{some(arrivals.differing, 3)}: not as stored, but taken for the same; new speech needs new ids")
        unchanged = _keep_new(corpus, registry.diarized, arrivals)
        if not corpus.segments:
            return None
        origin = with_files(self._data.origin(), lambda file: file not in unchanged) | {"ids": arrivals.ids}
        speech, batch = self._read(origin, arrivals.new)
        if not len(batch.item_of):
            skipped_summary(speech, "they have no speech, or cannot be read")
            return None
        roster, origins = replace(registry.roster, marks=arrivals.marks), superseded(registry.origins, batch.origin)
        before = replace(registry, roster=roster, origins=origins)
        # The bounds are on each recording's speakers, not on the archive's.
        after, result = growth.extend(before, batch, AutoOptions(seed=self.options.seed), self.runner)
        changes = growth.changes(before, after)
        kinds = Counter(line.partition(" ")[0] for line in changes)
        counts = {
            "utterances": len(after.item_of),
            "speakers": len(after.names),
            "added": len(batch.item_of),
            "new_speakers": kinds["new"],
            "merged_speakers": kinds["merged"],
            "moved": kinds["moved"],
            **no_speech(batch.roster.keys, batch.item_of),
            "already_stored": arrivals.stored,
            **({"forgotten": arrivals.forgotten} if arrivals.forgotten else {}),
        }
        if excluded := after.roster.excluded:
            counts["excluded"] = excluded
        added = set(batch.roster.units(after.diarized)[0])
        if renamed := [f"{name} as {other}" for name, other in arrivals.ids.items() if other in added]:
            warn(f"stored new speech whose id was taken: {some(renamed, 3)}; summary.json has all")
        files, facts = (
            self._stored.files_in(after) | file_map(corpus),
            self._summary("update", after.origins, counts, speech),
        )
        return Outcome.of_registry(after, files, origin, facts, result, changes)

    def _whole_utterances(self) -> tuple[Sequence[str], Embeddings, Array]:
        """Those that could be read, their embeddings, and whether each has speech."""
        speech, registry = self._speech(), self._stored.registry
        embeddings, flags = read_embeddings(speech, *choose_encoding(speech, self.options, registry.encoding))
        growth.check_width(registry, embeddings)
        skipped_summary(speech)
        return speech.keys, embeddings, flags != Flag.NOSPEECH

    @one_blas_thread()
    def embed(self) -> tuple[Sequence[str], Array]:
        """The utterances that could be read, and their streams as one unit vector each; zero without speech."""
        keys, (rows, encoding), has_speech = self._whole_utterances()
        columns = [stream.embeddings for stream in split_streams(rows[:], encoding.width)]
        return keys, unit(np.hstack(columns, dtype=np.float32)) * has_speech[:, None]

    @one_blas_thread()
    def likeness(self) -> Array:
        """For each stored speaker, the chance of being the one person who speaks in the input."""
        _, embeddings, has_speech = self._whole_utterances()
        if not has_speech.any():
            raise InputError(f"{self.corpus}: no speech was found in the sample; give a clip of the person speaking")
        return growth.likeness(self._stored.registry, embeddings.rows[has_speech])

    @one_blas_thread()
    def identify(self) -> Outcome:
        """The last of its names stands for every stranger."""
        registry, origin = self._stored.registry, self._data.origin()
        speech, batch = self._read(origin, {})
        if not len(batch.item_of):
            raise InputError(f"{self.corpus}: no speech was found in any recording; check the audio")
        labels, confidence = growth.identify(registry, batch)
        names, stranger = [*registry.names, STRANGER], len(registry.names)
        answers = by_utterance(np.where(labels == NEW, stranger, labels), batch.item_of, -1)
        new = int((answers == stranger).sum())
        counts = {"utterances": len(answers), "known": int((answers >= 0).sum()) - new, "new": new}
        counts |= no_speech(batch.roster.keys, batch.item_of) | {"already_stored": 0}
        return Outcome(
            roster=batch.roster,
            labels=answers,
            confidence=by_utterance(confidence, batch.item_of, 0),
            names=names,
            full_names=registry.full_names,
            diarized=registry.diarized,
            files=file_map(self.corpus),
            origin=origin,
            facts=self._summary("identify", [origin], counts, speech),
        )
