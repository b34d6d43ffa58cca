"""Checking the labels of a corpus against its voices."""

import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uoclust.archive import marks
from uoclust.archive.naming import with_ids
from uoclust.core.arrays import Array, evenly_spaced
from uoclust.core.errors import InputError, some
from uoclust.core.grouping import members_by_label
from uoclust.core.options import AutoOptions
from uoclust.data.corpus import Corpus
from uoclust.data.flags import Flag
from uoclust.data.roster import Roster
from uoclust.data.speech import CorpusSpeech
from uoclust.encoders.encoding import Embeddings, Encoding, choose_encoding, read_embeddings
from uoclust.evidence.embedding import audit as evidence
from uoclust.evidence.embedding.calibration import shipped
from uoclust.io.destination import RESULT, Destination
from uoclust.io.rttm import NO_SPEECH
from uoclust.io.suspects import Suspect
from uoclust.io.tables import read_table
from uoclust.pipelines.job import IN_PROCESS, Execution, Input, no_speech, one_blas_thread, open_corpus, skipped_summary
from uoclust.pipelines.outcome import Outcome
from uoclust.pipelines.outputs import file_map

LEAST_PROBABILITY = 0.02  # of a suspect that is listed
EXAMPLES = 3  # utterances


class Labelled(NamedTuple):
    data: Input
    speech: CorpusSpeech
    speakers: Mapping[str, str]  # each utterance's name


class _Heard(NamedTuple):
    roster: Roster
    labels: Array  # -1 without speech
    ids: list[str]  # by label
    full_names: dict[str, str]
    embeddings: Embeddings  # of those with speech


def speakers_of(corpus: Corpus, table: Path | None = None) -> dict[str, str]:
    """From the table, or else a data directory's utt2spk, or else the folders that hold the files."""
    if table or not corpus.is_folder:
        return read_table(table or corpus.directory / "utt2spk", "UTTERANCE SPEAKER...")
    files = {key: corpus.audio[segment.recording].text for key, segment in corpus.segments.items()}
    parts = {key: Path(os.path.relpath(file, corpus.directory)).parts for key, file in files.items()}
    if loose := [own[0] for own in parts.values() if len(own) == 1]:
        raise InputError(
            f"{corpus.directory}: nothing says who speaks in {some(loose, 3)}; put each speaker's files in a folder "
            "of their own, or give --speakers"
        )
    return {key: own[0] for key, own in parts.items()}


def _hear(given: Labelled, options: AutoOptions, earlier: Encoding | None) -> _Heard:
    speech = given.speech
    if missing := set(speech.keys) - given.speakers.keys():
        raise InputError(f"{speech.origin}: no speaker is given for {some(missing)}; check the ids")
    embeddings, flags = read_embeddings(speech, *choose_encoding(speech, options, earlier), "against" * bool(earlier))
    speakers, full_names = with_ids({key: given.speakers[key] for key in speech.keys})
    column, labels = np.array([speakers[key] for key in speech.keys], object), np.full(len(flags), -1)
    if not (is_spoken := (flags != Flag.NOSPEECH) & (column != NO_SPEECH)).any():
        raise InputError(f"{speech.origin}: no speech was found in any utterance; check the audio")
    ids, labels[is_spoken] = np.unique(column[is_spoken], return_inverse=True)
    roster = replace(marks.marked(speech, {}), flags=flags)
    return _Heard(roster, labels, ids.tolist(), full_names, embeddings._replace(rows=embeddings.rows[is_spoken]))


def _suspects(sets: list[_Heard]) -> Iterator[Suspect]:
    own, rows = sets[0], [each.embeddings.rows[:] for each in sets]
    if rows[0].shape[1] != rows[-1].shape[1]:
        raise InputError("the two sets' vectors differ in dimension; compute them all the same way")
    names = [each.full_names.get(speaker, speaker) for each in sets for speaker in each.ids]
    keys = np.concatenate([np.array(each.roster.keys, object)[each.labels >= 0] for each in sets])
    labels = np.concatenate([each.labels[each.labels >= 0] + n * len(own.ids) for n, each in enumerate(sets)])
    check = evidence.Audit(np.concatenate(rows), own.embeddings.encoding.width, shipped(), labels, len(own.ids))
    kinds = {"mislabelled": check.mislabelled(), "same_person": check.same_person(), "two_people": check.two_people()}
    members = members_by_label(labels)
    for kind, found in (kinds | ({"leak": check.leaks()} if sets[1:] else {})).items():
        chances = found.chances(evidence.shipped()[kind])
        for index in np.flatnonzero(chances >= LEAST_PROBABILITY).tolist():
            speaker, other, doubted = found.speakers[index], found.others[index], found.utterances[index]
            doubted = doubted if kind == "two_people" else evenly_spaced(doubted, EXAMPLES)
            compared = members[other] if other >= 0 else np.setdiff1d(members[speaker], doubted)
            examples = tuple(keys[doubted]), tuple(keys[evenly_spaced(compared, EXAMPLES)])
            yield Suspect(float(chances[index]), kind, names[speaker], names[other] if other >= 0 else "", *examples)


@one_blas_thread()
def audit_speech(given: Labelled, against: Labelled | None, options: AutoOptions) -> Outcome:
    """A result with the given labels, and the suspects among them."""
    started, sets = time.perf_counter(), [own := _hear(given, options, None)]
    counts = {"utterances": len(own.labels), "speakers": len(own.ids)} | no_speech(own.roster.keys, own.labels)
    facts = {"method": "audit", "options": asdict(options), "counts": counts, "skipped": skipped_summary(given.speech)}
    if against:
        sets.append(_hear(against, options, own.embeddings.encoding))
        facts["against"] = {"input": against.data.origin(), "skipped": skipped_summary(against.speech)}
    elif len(own.ids) == (own.labels >= 0).sum() > 1:
        raise InputError(f"{given.speech.origin}: every utterance has a speaker of its own, so these are no labels to "
                         "audit; give the real ones with --speakers, or run `uoclust cluster`")  # fmt: skip
    suspects = sorted(_suspects(sets), key=lambda suspect: -suspect.probability)
    facts["seconds"] = {"all": time.perf_counter() - started}
    files, origin = file_map(given.speech.corpus), given.data.origin()
    return Outcome(
        own.roster, own.labels, None, own.ids, own.full_names, False, files, origin, facts, suspects=suspects
    )


def audit(
    data: Input,
    out: Path,
    options: AutoOptions | None = None,
    *,
    speakers: Path | None = None,
    against: Input | None = None,
    against_speakers: Path | None = None,
    execution: Execution = IN_PROCESS,
) -> list[Suspect]:
    """`uoclust audit`. `speakers` has lines of UTTERANCE SPEAKER, in place of the input's own labels."""
    options, inputs = options or AutoOptions(), [data, against] if against else [data]
    corpora, tables = [open_corpus(each, "audio", out, execution) for each in inputs], [speakers, against_speakers]
    paths = [*(path for each in inputs for path in each.paths()), *options.paths(), *filter(None, tables)]
    destination = Destination(out, RESULT, paths)
    runner = execution.runner(out / ".work", lambda: (*(each.fingerprint() for each in corpora), options.files()))
    given = [
        Labelled(each, CorpusSpeech(corpus, runner, each.skip_bad), speakers_of(corpus, table))
        for each, corpus, table in zip(inputs, corpora, tables, strict=False)
    ]
    (outcome := audit_speech(given[0], given[1] if against else None, options)).publish(destination, "1")
    runner.tidy()
    return outcome.suspects or []
