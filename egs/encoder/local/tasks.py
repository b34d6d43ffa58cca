"""What each network learns: its batches for a round, and its loss."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage, optimize, signal
from torch import Tensor, nn
from torch.nn import functional

from egs.encoder.local import channels, checkpoints, sounds
from egs.encoder.local.networks import Detector, SpeakerNetwork, Whitened
from egs.encoder.local.pool import Pool
from egs.encoder.local.rendering import Renderer
from uoclust.core.arrays import Array
from uoclust.encoders.network import DIMENSIONS
from uoclust.features.mel import BINS, FRAME_RATE, levelled
from uoclust.runtime.checkpoints import digest

_CROP_FRAMES = (16, 24, 32, 40, 48, 64, 96)
_RIVALS = 3  # the voices most like a random one that join it in a batch
_WHITENING_PAIRS, _WHITENING_FRAMES = 4000, 64
_WHITENING_RIDGE = 2.0  # of the mean variance
_RELIABILITY_BATCHES = 60
_CLEAN_SNR = 28  # decibels


def _gains(low: float, high: float, count: int, rng: np.random.Generator, share: float = 1) -> Array:
    """From decibels; 0 for all but a share."""
    gains = 10 ** (rng.uniform(low, high, (count, 1, 1)) / 10)
    return (gains * (rng.random(gains.shape) < share)).astype(np.float32)


class Task(nn.Module):
    """Calling it on a batch gives the loss."""

    network: SpeakerNetwork | Detector

    def __init__(self, renderer: Renderer) -> None:
        super().__init__()
        self.renderer, self.settings = renderer, renderer.settings
        self.identity = digest(renderer.settings, renderer.identity)
        torch.manual_seed(self.settings.seed)

    def batches(self, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        raise NotImplementedError

    def finished(self) -> Whitened | Detector:
        """What is exported."""
        raise NotImplementedError

    def _filtered(self, batch: Array, rng: np.random.Generator) -> Array:
        batch *= (channels.colours(len(batch), self.settings.colour, rng) * channels.passbands(len(batch), rng))[
            :, None
        ]
        return batch


class Voices(Task):
    """Each crop must pick, among all of a batch, the other crop of its voice: the angular prototypical loss.

    From nothing, this learns far faster than a softmax over the voices, each of which comes up too seldom.
    """

    network: SpeakerNetwork
    directions: Tensor  # each voice's recent embedding

    def __init__(self, renderer: Renderer, pool: Path) -> None:
        super().__init__(renderer)
        self.network, self.pool = SpeakerNetwork(self.settings), Pool(pool)
        self.identity = digest(self.identity, self.pool.utterances, self.pool.voices)
        self.register_buffer("directions", torch.zeros(self.pool.voices.max() + 1, DIMENSIONS))

    def _choose(self, count: int, rng: np.random.Generator) -> Array:
        """Excerpts in groups of like voices, since random ones are soon too easy to tell apart."""
        pool, directions = self.pool, self.directions.numpy()
        seeds, others = pool.draw(max(1, count // (1 + _RIVALS)), rng), pool.draw(self.settings.candidates, rng)
        others = others[np.unique(pool.voices[others], return_index=True)[1]]
        likeness = directions[pool.voices[seeds]] @ directions[pool.voices[others]].T
        likeness += 1e-4 * rng.random(likeness.shape) - 2 * (pool.speakers[seeds, None] == pool.speakers[others])
        return np.append(seeds, others[np.argsort(-likeness)[:, :_RIVALS]])

    def batches(self, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        pool, settings = self.pool, self.settings
        for frames in rng.choice(_CROP_FRAMES, settings.steps):
            first = self._choose(settings.batch_frames // frames // 2, rng)
            batch, voices = pool.pairs(first, frames, rng)
            count = len(voices)
            noise, babbling = self.renderer.background(count, frames, rng), rng.permutation(count)[: count // 6]
            noise[babbling] = sum(pool.crops(pool.draw(len(babbling), rng), frames, rng) for _ in range(4)) / 6
            batch += noise * _gains(-35, -8, count, rng, settings.noise_share)
            yield levelled(self._filtered(batch, rng)), voices

    def forward(self, energies: Tensor, voices: Tensor) -> Tensor:
        embeddings = functional.normalize(self.network(energies)[:, 0])
        rows, pairs = torch.arange(len(voices)), len(voices) // 2
        partners, is_same = rows.roll(pairs), voices[:, None] == voices
        is_same[rows, partners] = False
        with torch.autocast("cpu", enabled=False):
            cosines = embeddings @ embeddings.T
        with torch.no_grad():
            recent = self.directions[voices[:pairs]] + embeddings[:pairs] + embeddings[pairs:]
            self.directions[voices[:pairs]] = functional.normalize(recent)
        return functional.cross_entropy(self.settings.scale * cosines.masked_fill(is_same, -100), partners)

    @torch.no_grad()
    def finished(self) -> Whitened:
        rng, network = np.random.default_rng([self.settings.seed, 4]), self.network.eval()
        count = min(_WHITENING_PAIRS, self.settings.excerpts)
        crops = self.pool.pairs(self.pool.draw(count, rng), _WHITENING_FRAMES, rng)[0]
        raw = torch.cat([network(some)[:, 0] for some in torch.from_numpy(levelled(crops)).split(64)])
        variances, axes = torch.linalg.eigh(torch.cov((embeddings := functional.normalize(raw)).T))
        result = Whitened(network, embeddings.mean(0), axes / (variances + _WHITENING_RIDGE * variances.mean()).sqrt())
        self._fit_reliability(result, rng)
        return result

    def _fit_reliability(self, whitened: Whitened, rng: np.random.Generator) -> None:
        """Two independent looks at one voice have the product of their reliabilities as their expected cosine."""
        batches = [torch.from_numpy(crops) for crops, _ in itertools.islice(self.batches(rng), _RELIABILITY_BATCHES)]
        raw = torch.cat([self.network(crops).view(2, -1, DIMENSIONS) for crops in batches], 1)
        seconds = torch.cat([torch.full((len(crops) // 2,), crops.shape[1] / FRAME_RATE) for crops in batches])
        cosines = functional.cosine_similarity(*whitened.whiten(raw))

        def errors(noise: Array) -> Array:
            whitened.noise = torch.from_numpy(noise)
            return (whitened.reliability(raw.double(), seconds.double()).prod(0) - cosines).numpy()

        whitened.noise = torch.from_numpy(optimize.least_squares(errors, np.zeros(3)).x).float()


class Refinement(Voices):
    """An additive-margin softmax over all voices, whose centres start where `Voices` left their directions."""

    SCALE, MARGIN = 30.0, 0.15

    def __init__(self, renderer: Renderer, pool: Path, checkpoint: Path) -> None:
        super().__init__(renderer, pool)
        checkpoints.load_state(checkpoint, self)
        self.identity = digest(self.identity, self.directions.numpy())
        self.centres = nn.Parameter(2 * self.directions + 1e-3 * torch.randn_like(self.directions))
        rounds, rate = self.settings.refining_rounds, 0.6 * self.settings.learning_rate
        self.settings = replace(self.settings, rounds=rounds, learning_rate=rate, seed=self.settings.seed + 1)

    def _choose(self, count: int, rng: np.random.Generator) -> Array:
        return self.pool.draw(count, rng)

    def forward(self, energies: Tensor, voices: Tensor) -> Tensor:
        scaled = self.SCALE * functional.normalize(self.network(energies)[:, 0])
        logits = (scaled @ functional.normalize(self.centres).T).float()
        logits[torch.arange(len(voices)), voices] -= self.SCALE * self.MARGIN
        return functional.cross_entropy(logits, voices)


class Detection(Task):
    """Which frames are speech, on a tape where speech alternates with silence and other sounds."""

    network: Detector

    def __init__(self, renderer: Renderer) -> None:
        super().__init__(renderer)
        self.network, rng = Detector(), np.random.default_rng([self.settings.seed, 3])
        # The labelling rule needs speech that stands well above its floor.
        self._clean = np.flatnonzero(renderer.store.snr >= min(_CLEAN_SNR, np.median(renderer.store.snr)))
        makers = [sounds.melody, sounds.melody, sounds.drums, sounds.music] * max(1, self.settings.excerpts // 10)
        self._parts = renderer.sound_bank([make(rng) for make in makers], rng)

    def _tape(self, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        for utterance in rng.choice(self._clean, self.settings.excerpts):
            energies, speech = self.renderer.speech(utterance, rng.integers(16, 25) / 20, rng)
            if rng.random() < 0.03:
                energies = channels.whispered(energies, rng)
            word = slice(first := rng.integers(len(speech)), first + rng.integers(12, 40))
            kept = word if rng.random() < 0.2 else slice(None)
            yield energies[kept] * _gains(-5, 5, 1, rng)[0], speech[kept]
            gap = int(rng.integers(1, 150))
            yield np.zeros((gap, BINS), np.float32), np.zeros(gap, bool)

    def _other_sounds(self, count: int, frames: int, voices: Array, rng: np.random.Generator) -> Array:
        """Noises, a band, or a crowd too thick for any voice to stand out; some under a filter that moves."""
        result, (band, crowd) = self.renderer.background(count, frames, rng), rng.random((2, count)) < [[0.35], [0.15]]
        parts = (self.renderer.background(band.sum(), frames, rng, self._parts) for _ in range(4))
        result[band] = sum(part * _gains(-12, 0, band.sum(), rng, 0.6 if n else 1) for n, part in enumerate(parts))
        for row in np.flatnonzero(crowd):
            times = (rng.integers(len(voices), size=(rng.integers(5, 14), 1)) + np.arange(frames)) % len(voices)
            result[row] = signal.lfilter([1 - (echo := rng.uniform(0.3, 0.9))], [1, -echo], voices[times].mean(0), 0)
        sweep = np.sin(np.arange(frames) * rng.uniform(0, 0.25, (count, 1)) ** 1.5 * 2).astype(np.float32)
        return result * np.exp(sweep[..., None] * np.log(channels.colours(count, 0.8, rng))[:, None])

    def batches(self, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
        tape, labels = (np.concatenate(each) for each in zip(*self._tape(rng), strict=True))
        voices = tape[labels]
        for frames in rng.choice([16, 50, 160, 160, 160, 160], self.settings.steps):
            count = max(2, self.settings.batch_frames // frames)
            times, second = (rng.integers(len(tape), size=(2, count, 1)) + np.arange(frames)) % len(tape)
            overlap = _gains(-6, 0, count, rng, 0.08)
            voice, speech = tape[times] + overlap * tape[second], labels[times] | (labels[second] & (overlap[:, 0] > 0))
            # A bed under everything, and a louder sound that keeps to the pauses.
            other = self._other_sounds(count, frames, voices, rng) * _gains(-30, -3, count, rng, 0.75)
            pauses = ~ndimage.maximum_filter1d(speech, 2 * rng.integers(10) + 1)
            other += (
                self._other_sounds(count, frames, voices, rng) * _gains(-15, 8, count, rng, 0.6) * pauses[..., None]
            )
            batch = self._filtered(voice + other, rng) * _gains(35, 100, count, rng)
            yield batch, speech.astype(np.float32)

    def forward(self, energies: Tensor, speech: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(self.network(energies), speech)

    def finished(self) -> Detector:
        return self.network
