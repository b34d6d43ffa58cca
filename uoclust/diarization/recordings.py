"""Diarizing each recording of a corpus: from its tables to its turns."""

import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from uoclust.activity import level, timeline
from uoclust.core.arrays import Array, ArrayDict, blocks, evenly_spaced, first_seen_order
from uoclust.core.errors import InputError, some, warn
from uoclust.core.options import AutoOptions
from uoclust.data.roster import Roster
from uoclust.data.speech import CorpusSpeech, Shard
from uoclust.diarization.speakers import SpeakerSearch
from uoclust.diarization.units import UNIT_FRAMES, AudioUnits, Units, VectorUnits
from uoclust.encoders import SpeakerNetwork
from uoclust.encoders.background import LogMel
from uoclust.encoders.encoding import Embeddings, Encoding, choose_encoding
from uoclust.encoders.streams import normalised
from uoclust.io.audio import Recording, resample

MAX_HOURS = 48
_BLOCK_SECONDS = 30
_VOICE_FRAMES = 4000  # of a voice's speech, for its embedding
NO_SPEECH_FOUND = "no speech was found"


class Diarization(NamedTuple):
    roster: Roster  # the turns
    voices: Array  # each turn's, numbered through all the recordings
    embeddings: Embeddings  # each voice's


def _check_length(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"it is {seconds / 3600:.0f} hours long, past the limit of {MAX_HOURS}; cut it into several")


class _Diarizer:
    def __init__(
        self, speech: CorpusSpeech, options: AutoOptions, encoding: Encoding, network: SpeakerNetwork | None
    ) -> None:
        self.speech, self.corpus, self.options, self.encoding, self.network = (
            speech,
            speech.corpus,
            options,
            encoding,
            network,
        )
        self.front_end = None if speech.has_vectors else LogMel()

    def _frames(self, recording: Recording, channel: int | None, front_end: Callable[[Array], Array]) -> Array:
        """A frame for each 10 ms, centred on it. The audio passes through in blocks."""
        lock, pieces = threading.Lock(), blocks(recording.length, _BLOCK_SECONDS * recording.rate)
        result = np.zeros((-(-recording.length * 100 // recording.rate), 80), np.float16)
        waiting = iter(enumerate(pieces))

        def compute(_: object) -> None:
            with lock:  # in order, since seeking in compressed audio is slow
                index, piece = next(waiting)
                samples = recording.read(piece.start, piece.stop, channel)
            samples = resample(samples, recording.rate, 16000)
            if len(samples):
                place = result[index * _BLOCK_SECONDS * 100 :][: _BLOCK_SECONDS * 100]
                frames = front_end(np.pad(samples, (176, 512), "symmetric"))[: len(place)]
                place[: len(frames)] = frames

        for done, _ in enumerate(self.speech.runner.each(compute, pieces), 1):
            self.speech.runner.tick(done, 2 * len(pieces))
        return result

    def _embed(self, recording: Recording, channel: int | None, times: Array) -> Array:
        """A vector for each window, from one pass of the network over each block of the audio."""
        lock = threading.Lock()

        def compute(some: Array) -> Array:
            assert self.network
            first, last = (min(round(time * recording.rate), recording.length) for time in (some.min(), some.max()))
            with lock:
                samples = recording.read(first, last, channel)
            return self.network.stretches(resample(samples, recording.rate, 16000), some - some.min())

        groups = np.split(times, np.flatnonzero(np.diff(times[:, 0] // _BLOCK_SECONDS)) + 1)
        return np.concatenate(list(self.speech.runner.each(compute, groups)))

    def _from_audio(self, indices: list[int]) -> Units | None:
        segments = [self.corpus.segments[self.speech.listed[index]] for index in indices]
        name, channel = segments[0].recording, segments[0].channel
        assert self.front_end
        with Recording(self.corpus.audio[name]) as recording:
            _check_length(recording.length / recording.rate)
            given = np.round(
                np.array([recording.span(each.start, each.end) for each in segments]) * 100 / recording.rate
            )
            mel = self._frames(recording, channel, self.front_end)
            if self.corpus.is_segmented:
                spans = timeline.covered(given.astype(int).clip(0, len(mel)))
            else:
                power = [level.frame_power(mel[block].astype(np.float32)) for block in blocks(len(mel), 4096)]
                spans = level.find_speech(np.concatenate(power))
            if not len(spans):
                return None
            if self.network:
                windows = timeline.windows(spans, 150, 75)
                return _vector_units(windows, normalised(self._embed(recording, channel, windows / 100)))
        assert self.encoding.background
        units = AudioUnits(timeline.divided(spans, UNIT_FRAMES), mel, self.encoding.background, self.speech.runner)
        units.follows_pause |= np.isin(units.spans[:, 0], spans[:, 0])
        return units

    def _from_vectors(self, indices: list[int], skipped: list[tuple[str, str]]) -> Units | None:
        shard = Shard(self.speech, indices)
        vectors = dict(shard.apply(lambda clip: clip.vector()))
        skipped += shard.skipped
        if len({len(vector) for vector in vectors.values()}) > 1:
            raise InputError("its vectors differ in dimension; compute them all the same way")
        segments = [self.corpus.segments[key] for key in vectors]
        if any(segment.end is None for segment in segments):
            raise InputError("vectors need a segments file that gives each one's start and end")
        if not segments:
            return None
        times = np.array([(segment.start, segment.end) for segment in segments], float)
        _check_length(times.max())
        spans = np.round(times * 100).astype(int)
        spans[:, 1] = np.maximum(spans[:, 1], spans[:, 0] + 1)
        return _vector_units(spans, normalised(np.array(list(vectors.values()))))

    def diarize(
        self, indices: list[int], bounds: tuple[int, float], skipped: list[tuple[str, str]]
    ) -> tuple[Array, Array] | None:
        """One recording's turns, and an embedding for each of its voices."""
        units = self._from_vectors(indices, skipped) if self.speech.has_vectors else self._from_audio(indices)
        if units is None:
            return None
        labels = first_seen_order(SpeakerSearch(units, bounds, np.random.default_rng(self.options.seed)).find())
        most = max(1, int(_VOICE_FRAMES / units.frames.mean()))
        voices = [evenly_spaced(np.flatnonzero(labels == label), most) for label in range(labels.max() + 1)]
        return timeline.turns(np.append(labels, -1)[timeline.owners(units.spans)]), units.embeddings(voices)


def _vector_units(spans: Array, vectors: Array) -> Units:
    """A window that is nowhere the nearest, such as a copy of another, is left out."""
    order = np.argsort(spans.sum(axis=1), kind="stable")
    frames = np.bincount(timeline.owners(spans[order]) + 1, minlength=len(spans) + 1)[1:]
    return VectorUnits(spans[order][frames > 0], frames[frames > 0], vectors[order][frames > 0])


def _encoding(
    speech: CorpusSpeech, options: AutoOptions, earlier: Encoding | None
) -> tuple[Encoding, SpeakerNetwork | None]:
    if not (speech.has_audio or speech.has_vectors):
        raise InputError(f"{speech.origin} has no audio; diarization needs a wav.scp, a folder of audio, or --vectors")
    return choose_encoding(speech, options, earlier, by_recording=True)


def diarize_recordings(
    speech: CorpusSpeech, options: AutoOptions, counts: Mapping[str, int] | None = None, earlier: Encoding | None = None
) -> Diarization:
    """`counts` gives some recordings' numbers of speakers; the others have the bounds in `options`."""
    encoding, network = _encoding(speech, options, earlier)
    diarizer, members = _Diarizer(speech, options, encoding, network), dict[tuple[str, int | None], list[int]]()
    for index, segment in enumerate(speech.corpus.segments.values()):
        members.setdefault((segment.recording, segment.channel), []).append(index)
    tracks, counts = list(members), counts or {}
    bounds = [(counts[name], counts[name]) if name in counts else options.bounds for name, _ in tracks]
    shards = blocks(len(tracks), -(-len(tracks) // 1000))

    def compute(shard: int) -> ArrayDict:
        part, skipped = {}, list[tuple[str, str]]()
        for track in range(len(tracks))[shards[shard]]:
            try:
                found = diarizer.diarize(members[tracks[track]], bounds[track], skipped)
            except InputError as error:
                if not speech.skip_bad:
                    raise InputError(f"{speech.origin}: recording {tracks[track][0]}: {error}") from None
                skipped.append((tracks[track][0], str(error)))
                continue
            if found:
                part[f"turns{track}"], part[f"embeddings{track}"] = found[0], found[1]
            else:
                skipped.append((tracks[track][0], NO_SPEECH_FOUND))
        return part | {"skipped": np.array(skipped, str).reshape(-1, 2)}

    parts = speech.runner.phase(
        "recordings", len(shards), compute, (bounds, speech.skip_bad, speech.corpus.is_segmented)
    )
    speech.skipped = {str(key): str(why) for part in parts for key, why in part["skipped"]}
    return _assembled(tracks, bounds, {name: values for part in parts for name, values in part.items()}, encoding)


def _assembled(
    tracks: list[tuple[str, int | None]], bounds: list[tuple[int, float]], found: ArrayDict, encoding: Encoding
) -> Diarization:
    keys, recordings, rows, embeddings, short, voices = [], [], [np.zeros((0, 3), int)], [], [], 0
    for track, (name, channel) in enumerate(tracks):
        if (turns := found.get(f"turns{track}")) is None:
            continue
        is_one_of_several = any(
            other[0] == name for other in tracks[max(0, track - 64) : track + 64] if other[1] != channel
        )
        stem = f"{name}-ch{channel}" if is_one_of_several else name
        keys += [f"{stem}-{first:08d}-{last:08d}" for first, last, _ in turns.tolist()]
        recordings += [name] * len(turns)
        rows.append(turns + np.array([0, 0, voices]))
        embeddings.append(found[f"embeddings{track}"])
        voices += len(embeddings[-1])
        short += [name] * (len(embeddings[-1]) < bounds[track][0])
    if short:
        warn(f"too little speech for the number of speakers asked for in {some(short)}")
    if len({each.shape[1] for each in embeddings}) > 1:
        raise InputError("the recordings' vectors differ in dimension; compute them all the same way")
    turns, rows_of_embeddings = np.concatenate(rows), np.concatenate(embeddings or [np.zeros((0, 0))])
    return Diarization(
        Roster.unmarked(keys, recordings, turns[:, :2] / 100),
        turns[:, 2],
        Embeddings(rows_of_embeddings, encoding),
    )
