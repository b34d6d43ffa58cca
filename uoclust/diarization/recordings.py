"""Diarizing each recording of a corpus: from its tables to its turns."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from uoclust.activity import open_activity
from uoclust.activity.protocol import FRAME_RATE
from uoclust.core.arrays import Array, ArrayDict, blocks
from uoclust.core.errors import InputError, some, warn
from uoclust.core.options import DiarizeOptions
from uoclust.data.corpus import Corpus
from uoclust.data.roster import Roster
from uoclust.data.speech import CorpusSpeech, Shard
from uoclust.diarization.hearing import Hearing, samples_of
from uoclust.diarization.units import units_of_vectors
from uoclust.diarization.voices import Listener, Voices, voices_of_vectors
from uoclust.encoders.encoding import Embeddings, Encoding, choose_encoding
from uoclust.encoders.network import Network
from uoclust.encoders.pretrained import Pretrained
from uoclust.encoders.streams import normalised
from uoclust.io.audio import Recording

MAX_HOURS = 48
NO_SPEECH_FOUND = "no speech was found"
_FALLBACK = (
    "the segmentation network could not be fetched, so the shipped detector found the speech, with no overlap and "
    "more errors; run `uoclust fetch segmentation` when online, or give --activity"
)

Track = tuple[str, int | None]  # a recording, and its channel


class Diarization(NamedTuple):
    roster: Roster  # the turns
    voices: Array  # each turn's, numbered through all the recordings
    embeddings: Embeddings  # each voice's, like the next
    confidence: Array
    activity: dict[str, str]  # for summary.json: what found the speech, and why if that was not the first choice


def _check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"it is {seconds / 3600:.0f} hours long, past the limit of {MAX_HOURS}; cut it into several")


def _from_audio(speech: CorpusSpeech, listener: Listener, bounds: tuple[int, float]) -> Voices | None:
    corpus, spans = speech.corpus, None
    segments = list(corpus.segments.values())
    with Recording(corpus.audio[segments[0].recording]) as recording:
        _check_length(recording.length / recording.rate)
        frames = max(1, recording.length * FRAME_RATE // recording.rate)
        if corpus.is_segmented:
            given = np.array([recording.span(each.start, each.end) for each in segments]) * FRAME_RATE / recording.rate
            spans = np.round(given).astype(int).clip(0, [frames - 1, frames])
            spans[:, 1] = np.maximum(spans[:, 1], spans[:, 0] + 1)
        hearing = Hearing(samples_of(recording, segments[0].channel), frames, speech.runner)
        return listener.voices(hearing, bounds, spans)


def _from_vectors(shard: Shard, speech: CorpusSpeech, bounds: tuple[int, float]) -> Voices | None:
    vectors = dict(shard.apply(lambda clip: clip.vector()))
    if len({len(vector) for vector in vectors.values()}) > 1:
        raise InputError("its vectors differ in dimension; compute them all the same way")
    segments = list(speech.corpus.segments.among(vectors).values())
    if any(segment.end is None for segment in segments):
        raise InputError("vectors need a segments file that gives each one's start and end")
    if not segments:
        return None
    times = np.array([(segment.start, segment.end) for segment in segments], float)
    _check_length(times.max())
    spans = np.round(times * FRAME_RATE).astype(int)
    spans[:, 1] = np.maximum(spans[:, 1], spans[:, 0] + 1)
    return voices_of_vectors(units_of_vectors(spans, normalised(np.array(list(vectors.values())))), bounds)


def _prepared(
    speech: CorpusSpeech, options: DiarizeOptions, earlier: Encoding | None, may_download: bool
) -> tuple[Encoding, Listener | None]:
    if not (speech.has_audio or speech.has_vectors):
        raise InputError(f"{speech.origin} has no audio; diarization needs a wav.scp, a folder of audio, or --vectors")
    encoding, chosen = choose_encoding(speech, options, earlier, by_recording=True)
    if speech.has_vectors:
        return encoding, None
    network, large = (
        chosen if isinstance(chosen, Network) else Network(),
        chosen if isinstance(chosen, Pretrained) else None,
    )
    return encoding, Listener(
        open_activity(options.activity, may_download), network, large, encoding, options.exclusive
    )


def diarize_recordings(
    speech: CorpusSpeech,
    options: DiarizeOptions,
    counts: Mapping[str, int] | None = None,
    earlier: Encoding | None = None,
    may_download: bool = True,
    mark: Callable[[Corpus], Array] = lambda _: np.zeros(2, np.uint64),
) -> Diarization:
    """`counts` gives some recordings' numbers of speakers; the others have the bounds in `options`.

    `mark` gives the marks of one track, before it is heard. A turn gets the sum over its recording's tracks.
    """
    (encoding, listener), members = _prepared(speech, options, earlier, may_download), speech.corpus.segments.by_track()
    tracks, counts = list(members), counts or {}
    bounds = [(counts[name], counts[name]) if name in counts else options.bounds for name, _ in tracks]
    shards = blocks(len(tracks), -(-len(tracks) // 1000))

    def compute(number: int) -> ArrayDict:
        part, skipped = dict[str, Array](), list[tuple[str, str]]()
        for track in range(len(tracks))[shards[number]]:
            name, own = tracks[track][0], speech.part(members[tracks[track]])
            part[f"marks{track}"] = mark(own.corpus)
            try:
                if listener:
                    found = _from_audio(own, listener, bounds[track])
                else:
                    found = _from_vectors(shard := Shard(own), own, bounds[track])
                    skipped += shard.skipped
            except InputError as error:
                if not speech.skip_bad:
                    raise InputError(f"{speech.origin}: recording {name}: {error}") from None
                skipped.append((name, str(error)))
                continue
            if found:
                part |= {f"{field}{track}": values for field, values in found._asdict().items()}
            else:
                skipped.append((name, NO_SPEECH_FOUND))
        return part | {"skipped": np.array(skipped, str).reshape(-1, 2)}

    deciding = bounds, speech.skip_bad, speech.corpus.is_segmented, listener and listener.activity.identity
    parts = speech.runner.phase("recordings", len(shards), compute, deciding)
    speech.skipped = {str(key): str(why) for part in parts for key, why in part["skipped"]}
    arrays = {name: values for part in parts for name, values in part.items()}
    found = {
        track: Voices(*(arrays[f"{field}{number}"] for field in Voices._fields))
        for number, track in enumerate(tracks)
        if f"turns{number}" in arrays
    }
    fewest = {track: own[0] for track, own in zip(tracks, bounds, strict=True)}
    if short := [track[0] for track, voices in found.items() if len(voices.embeddings) < fewest[track]]:
        warn(f"too little speech for the number of speakers asked for in {some(short)}")
    activity = {"source": listener.activity.name if listener else "vectors"}
    if activity["source"] == "detector" and not options.activity:
        warn(activity.setdefault("fallback", _FALLBACK))
    result, marks = _assembled(found, Counter(name for name, _ in tracks), encoding, activity), dict[str, Array]()
    for number, (name, _) in enumerate(tracks):
        marks[name] = arrays[f"marks{number}"] + marks.get(name, 0)
    result.roster.marks[:] = np.reshape([marks[name] for name in result.roster.recordings], (-1, 2))
    return result


def _assembled(
    found: dict[Track, Voices], channels: Mapping[str, int], encoding: Encoding, activity: dict[str, str]
) -> Diarization:
    keys, recordings, rows, voices = [], [], [np.zeros((0, 3), int)], 0
    for (name, channel), own in found.items():
        stem, seen = f"{name}-ch{channel}" if channels[name] > 1 else name, Counter[str]()
        for first, last, _ in own.turns.tolist():
            seen[key := f"{stem}-{first:08d}-{last:08d}"] += 1
            keys.append(key if seen[key] == 1 else f"{key}-{seen[key]}")  # two may start and end together
        recordings += [name] * len(own.turns)
        rows.append(own.turns + np.array([0, 0, voices]))
        voices += len(own.embeddings)
    if len({own.embeddings.shape[1] for own in found.values()}) > 1:
        raise InputError("the recordings' vectors differ in dimension; compute them all the same way")
    turns = np.concatenate(rows)
    return Diarization(
        Roster.unmarked(keys, recordings, turns[:, :2] / FRAME_RATE),
        turns[:, 2],
        Embeddings(np.concatenate([own.embeddings for own in found.values()] or [np.zeros((0, 0))]), encoding),
        np.concatenate([np.zeros(0), *(own.confidence for own in found.values())]),
        activity,
    )
