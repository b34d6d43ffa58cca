"""Train the default method's background model on a data directory whose utt2spk holds the true speakers."""

import argparse
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.linalg

from uoclust.cli import guarded
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.data.corpus import read_corpus
from uoclust.data.speech import CorpusSpeech
from uoclust.data.wav_scp import bypass_pipes
from uoclust.encoders import background
from uoclust.encoders.background import ALIGNING, BINS, NARROW, Background, LogMel, nuisance_of, to_cepstra
from uoclust.features import ubm
from uoclust.io.tables import read_utt2spk
from uoclust.runtime.atomic import publishing
from uoclust.runtime.runner import Runner

COMPONENTS, RANK = 64, 800
FILES, FILE_FRAMES, CROP_FRAMES = 25, 1000, 330  # the most taken of a speaker and of a file; a crop's length
WARPS = (0.9, 1.0, 1.1)  # each makes a new speaker
CHANNEL = 0.7  # the strength of every crop's random filter and gain
HARSH = 0.15  # the share of crops that get a channel of full strength, and noise
BETWEEN, RIDGE = 0.3, 0.6  # what is whitened: within + BETWEEN * between + RIDGE * the mean variance


def warped(mel: Array, factor: float) -> Array:
    """Stretch the frequency axis, by interpolating between mel bins."""
    centres = np.linspace(*1127 * np.log1p(np.array([20, 7600]) / 700), BINS + 2)[1:-1]  # type: ignore[call-overload]
    sources = np.interp(1127 * np.log1p(np.expm1(centres / 1127) * factor), centres, np.arange(BINS))
    return mel @ np.maximum(0, 1 - np.abs(np.arange(BINS)[:, None] - sources)).astype(np.float32)


def random_channel(rng: np.random.Generator, strength: float) -> Array:
    """A gain and a smooth filter in the log-mel domain; at strength 1 each spreads by about 4.3 dB."""
    spreads = np.concatenate([[np.sqrt(BINS)], 4 / np.arange(1, 13) ** 0.7])
    return (to_cepstra()[:, :13] @ rng.normal(0, strength * spreads)).astype(np.float32)


def perturbed(mel: Array, rng: np.random.Generator) -> Array:
    if rng.random() >= HARSH:
        return mel + random_channel(rng, CHANNEL)
    power = np.exp(mel + random_channel(rng, 1))
    colour = np.exp(np.linspace(0, rng.uniform(-1, 8), BINS) + random_channel(rng, 0.5))
    level = power.mean() / colour.mean() * 10 ** -rng.uniform(1, 3.5)  # 10 to 35 dB under the speech
    flutter = np.exp(rng.standard_normal(mel.shape) * np.linspace(0.9, 0.35, BINS))
    return np.log(power + level * colour * flutter).astype(np.float32)


def _mixture(mel: Array, rng: np.random.Generator) -> Background:
    """A UBM on the aligning cepstra, re-estimated on all of them under the softened posteriors that it will use."""
    cepstra, nothing = mel @ to_cepstra(), np.zeros(0, np.float32)
    rough = Background(*ubm.train(cepstra[:, :ALIGNING], COMPONENTS, rng, Runner()), nothing, nothing, nothing)
    shares = rough.shares(cepstra)
    counts = shares.sum(axis=1, keepdims=True) + 1e-3
    means = shares @ cepstra / counts
    variances = np.maximum(shares @ np.square(cepstra) / counts - means**2, 0.01 * cepstra.var(axis=0))
    upper = np.linalg.lstsq(np.column_stack([mel[:, :NARROW], np.ones(len(mel))]), mel[:, NARROW:])[0]
    return Background(counts[:, 0] / counts.sum(), means, variances, nothing, nothing, upper.astype(np.float32))


def _crops(model: Background, speakers: Mapping[str, list[Array]], rng: np.random.Generator) -> Iterator[Array]:
    """The supervectors of each speaker under each warp."""
    for files in speakers.values():
        for factor in WARPS:
            crops = [
                crop for mel in files for crop in np.array_split(warped(mel, factor), max(1, len(mel) // CROP_FRAMES))
            ]
            halves = np.array(
                [model.halves(background.levelled(perturbed(crop, rng)) @ to_cepstra()) for crop in crops]
            )
            yield model.supervectors(halves.sum(axis=1))


def train(speakers: Mapping[str, list[Array]], seed: int = 0) -> Background:
    """From each speaker's log-mel frames, file by file."""
    rng = np.random.default_rng(seed)
    model = _mixture(np.vstack([background.levelled(mel)[::10] for files in speakers.values() for mel in files]), rng)
    groups = list(_crops(model, speakers, rng))
    centres, counts = np.array([group.mean(axis=0) for group in groups]), np.array([len(group) for group in groups])
    if counts.sum() - len(counts) < 2 * RANK:
        raise InputError("too little speech: a background needs an hour or so, with several utterances a speaker")
    within = np.vstack([group - centre for group, centre in zip(groups, centres, strict=True)])
    centre = (counts @ centres / counts.sum()).astype(np.float32)
    between = (centres - centre) * np.sqrt(counts / (counts + 4), dtype=np.float32)[:, None]
    covariance = within.T @ within / float((counts - 1).sum()) + BETWEEN / len(counts) * (between.T @ between)
    values, vectors = scipy.linalg.eigh(covariance, driver="evd")
    values += RIDGE * values.mean()
    return replace(
        model, centre=centre, nuisance=nuisance_of(vectors[:, -RANK:], values[-RANK:], values[:-RANK].mean())
    )


def read_speakers(directory: Path) -> dict[str, list[Array]]:
    corpus, truth, rng = (
        bypass_pipes(read_corpus(directory, "audio")),
        read_utt2spk(directory / "utt2spk"),
        np.random.default_rng(0),
    )
    if not corpus.audio:
        raise InputError(f"{directory} has no wav.scp; the background is trained on audio")
    keys, chosen = list(corpus.segments), dict[str, list[str]]()
    for index in rng.permutation(len(keys)):
        chosen.setdefault(truth[keys[index]], []).append(keys[index])
    corpus.segments = corpus.segments.among(key for own in chosen.values() for key in own[:FILES])
    front_end, speech = LogMel(), CorpusSpeech(corpus, Runner())
    mel = speech.reduce("mel", lambda clip: clip.computed_frames(front_end)[:FILE_FRAMES])
    index_of = {key: index for index, key in enumerate(speech.keys)}
    return {speaker: [mel.utterance(index_of[key]) for key in own[:FILES]] for speaker, own in chosen.items()}


def run(data: Path, out: Path) -> None:
    speakers = read_speakers(data)
    model = train(speakers)
    with publishing(out) as scratch:
        background.save(scratch / "background.npz", model)
    print(f"{len(speakers)} speakers: {out / 'background.npz'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    sys.exit(guarded("train", lambda: run(arguments.data, arguments.out)))
