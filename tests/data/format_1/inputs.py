"""The synthetic speech behind the stored models, and later speech of the same voices and of a stranger.

Each function writes a directory, and returns the arguments that read it and each utterance's voice.
"""

import numpy as np
import soundfile
from scipy.linalg import hadamard
from support import make_vectors_dir, write_archive

from egs.demo.local.synthesise import Voice
from uoclust.io.tables import read_table

STRANGER = "1"  # the voice that no model has heard
SAMPLED = 3000  # the most utterances whose embeddings a model of format 1 keeps
RARE = ["20", "21", "22", "23"]  # voices of `many_vectors` that are outside that sample


def _cast(later, voices, each=5):
    """Each utterance's voice."""
    known = [voice for voice in range(voices) if str(voice) != STRANGER]
    return np.array(known * 2 + [int(STRANGER)] * 6 if later else known * each)


def _keyed(cast, later):
    return {f"{'new' if later else 'old'}{index:05d}": str(voice) for index, voice in enumerate(cast)}


def _vectors_of(cast, later, size):
    centres, rng = np.random.default_rng(0).normal(size=(cast.max() + 1, size)), np.random.default_rng([1, later])
    return (centres[cast] + 0.3 * rng.normal(size=(len(cast), size))) / size**0.5


def _vectors_dir(directory, cast, later, size):
    return make_vectors_dir(directory, _vectors_of(cast, later, size), cast, "new" if later else "old")


def _feats_dir(directory, cast, later, size):
    """Frames around 32 sounds on a grid, each of which every voice says in its own way."""
    sounds = 10 * np.column_stack([*np.divmod(np.arange(32), 8), np.zeros((32, size - 2))])
    accents, rng = np.random.default_rng(0).normal(size=(cast.max() + 1, 32, size)), np.random.default_rng([1, later])
    truth, said = _keyed(cast, later), np.tile(np.arange(32), 6)
    frames = (sounds + accents[cast])[:, said] + 0.5 * rng.normal(size=(len(cast), len(said), size))
    write_archive(directory / "feats", dict(zip(truth, frames.astype(np.float32), strict=True)))
    return [directory], truth


def _voice(index):
    """Far apart in pitch and vocal tract, and each with its own strong timbre."""
    signs = hadamard(16)[[3, 5, 6, 9, 10, 12][index], 1:]
    return Voice(85 * 1.25 ** [0, 5, 2, 4, 1, 3][index], 0.8 + 0.1 * [0, 5, 3, 1, 4, 2][index], 12.0 * signs)


def audio(directory, later):
    directory.mkdir(parents=True)
    truth, rng = _keyed(_cast(later, voices=6, each=4), later), np.random.default_rng([1, later])
    for key, voice in truth.items():
        samples = _voice(int(voice)).utterance(rng)
        soundfile.write(directory / f"{key}.wav", samples, 16000, "PCM_16")
    return [directory], truth


def vectors(directory, later):
    return _vectors_dir(directory, _cast(later, voices=6), later, 64)


def edited(directory, later):
    """Voices 6 and 7, which the user calls one speaker, are not heard again."""
    return _vectors_dir(directory, _cast(later, voices=6 if later else 8, each=8), later, 64)


def audio_and_vectors(directory, later):
    _, truth = audio(directory / "audio", later)
    rows = _vectors_of(np.array(list(truth.values()), int), later, 64)
    scp = write_archive(directory / "vectors", dict(zip(truth, rows, strict=True)))
    return [directory / "audio", "--vectors", scp], truth


def feats(directory, later):
    return _feats_dir(directory, _cast(later, voices=12, each=8), later, 6)


def many_vectors(directory, later):
    if later:
        return _vectors_dir(directory, _cast(later, voices=24), later, 32)
    cast = _cast(later, voices=20, each=160)
    unsampled = np.random.default_rng(0).permutation(len(cast))[SAMPLED:]  # as the release draws them
    cast[unsampled[:20]] = np.repeat(np.array(RARE, int), 5)
    return _vectors_dir(directory, cast, later, 32)


def many_feats(directory, later):
    return _feats_dir(directory, _cast(later, voices=11, each=304), later, 2)


def recordings(directory, later):
    """In place of utterances, it gives the voice at each (recording, seconds)."""
    directory.mkdir(parents=True)
    truth, rng = {}, np.random.default_rng([1, later])
    casts = [(0, 2), (1, 3), (4, 5)] if later else [(0, 3), (2, 4), (5, 0), (3, 2), (4, 0), (5, 3), (2, 5), (3, 4)]
    for index, voices in enumerate(casts):
        name, samples = f"{'new' if later else 'old'}{index}", np.zeros(0)
        for voice in voices * 2:
            turn = np.concatenate([_voice(voice).utterance(rng) for _ in range(2)])
            truth[name, (len(samples) + len(turn) / 2) / 16000] = str(voice)
            samples = np.concatenate([samples, turn, rng.normal(0, 3e-4, 12_000)])
        soundfile.write(directory / f"{name}.wav", samples, 16000, "PCM_16")
    return [directory], truth


INPUTS = {
    "audio": audio,
    "vectors": vectors,
    "audio_and_vectors": audio_and_vectors,
    "feats": feats,
    "linked": recordings,
    "edited": edited,
    "many_vectors": many_vectors,
    "many_feats": many_feats,
}


def names_by_voice(out, truth):
    """The one speaker that a result gives each voice."""
    speakers, found = read_table(out / "utt2spk"), {}
    if (out / "segments").exists():
        turns = {key: text.split() for key, text in read_table(out / "segments").items()}

        def nearest(recording, time):
            own = {key: (float(start), float(end)) for key, (name, start, end) in turns.items() if name == recording}
            return min(own, key=lambda key: max(own[key][0] - time, time - own[key][1]))

        speakers = {place: speakers[nearest(*place)] for place in truth}
    for key, voice in truth.items():
        found.setdefault(voice, set()).add(speakers[key])
    assert all(len(names) == 1 for names in found.values()), found
    return {voice: names.pop() for voice, names in found.items()}
