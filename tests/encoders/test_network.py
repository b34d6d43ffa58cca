import numpy as np
import pytest
import soundfile
import soxr
from support import read_all, scored

from benchmarks.encoders import best_cut
from uoclust import SpeakerClustering
from uoclust.core.arrays import unit
from uoclust.encoders import network
from uoclust.encoders.network import Network
from uoclust.features import detector
from uoclust.features.mel import mel_energies
from uoclust.io.tables import read_table

RNG = np.random.default_rng(0)
TIMES = np.arange(32000) / 16000
OTHER_SOUNDS = {
    "silence": np.zeros(len(TIMES)),
    "hiss": RNG.normal(0, 1500, len(TIMES)),
    "beeps": 3000 * np.sin(2 * np.pi * 1000 * TIMES) * (TIMES % 0.5 < 0.3),
    "hum": sum(800 / n * np.sin(2 * np.pi * 60 * n * TIMES) for n in range(1, 12)),
    "chord": sum(700 / n * np.sin(2 * np.pi * hertz * n * TIMES) for hertz in (196, 247, 294) for n in range(1, 6)),
}


@pytest.fixture(scope="module")
def hear():
    shipped = Network()
    return lambda samples, times=None: shipped.hear(samples.astype(np.float32), times)


@pytest.fixture(scope="module")
def people(real):
    """Three utterances each of four readers whom training never heard."""
    paths, groups = read_table(real("libri-10x5") / "wav.scp"), {}
    for key, who in read_table(real("libri-10x5") / "ref_utt2spk").items():
        groups.setdefault(who, []).append(soundfile.read(paths[key], dtype="int16")[0][:80_000].astype(np.float32))
    return [own[:3] for own in groups.values()][:4]


def test_the_shipped_networks_are_small():
    assert network.SHIPPED.stat().st_size + detector.SHIPPED.stat().st_size < 5_000_000


@pytest.mark.parametrize(("name", "least"), [("rooms-24x10", 0.85), ("words-15x30", 0.8), ("ocean-24x8", 0.92)])
def test_embed_tells_unheard_speakers_apart(name, least, real, uoclust, tmp_path):
    uoclust("embed", real(name), tmp_path)
    vectors, truth = read_all(tmp_path / "vectors.scp"), read_table(real(name) / "ref_utt2spk")
    assert best_cut(np.array([vectors[key] for key in truth]), np.array(list(truth.values()))) > least


def test_the_default_hears_the_voice_and_not_the_room(real, uoclust, tmp_path):
    uoclust("cluster", real("rooms-24x10"), tmp_path)
    assert scored(real("rooms-24x10") / "ref_utt2spk", tmp_path).k > 0.8


def test_other_sounds_are_not_speech_and_do_not_move_the_embedding(hear, people):
    for name, sound in OTHER_SOUNDS.items():
        assert (hear(sound).seconds, hear(sound).reliability) == (0, 0), name
        for samples, *_ in people:
            alone, among = hear(samples), hear(np.concatenate([sound, samples, sound]))
            assert not among.speech[:90].any() and not among.speech[-90:].any(), name
            assert among.speech[100:-100].mean() > 0.6, name
            assert alone.embeddings[0] @ among.embeddings[0] > 0.95, name


def test_padding_changes_nothing(voices):
    signals = [soundfile.read(path)[0] for path in sorted(voices.iterdir())]
    padded = [
        np.pad(signal, (index * 777, 480_000 - len(signal) - index * 777)) for index, signal in enumerate(signals)
    ]
    for background in (None, "shipped"):
        first, second = (
            SpeakerClustering(background=background).fit(each, sample_rate=16000) for each in (signals, padded)
        )
        assert first.labels_.tolist() == second.labels_.tolist() == [0] * 4 + [1] * 4 + [2] * 4
        assert first.confidence_.tolist() == second.confidence_.tolist()


def test_level_rate_and_length_keep_the_speaker(hear, people):
    centres = unit(np.array([hear(np.concatenate(own[1:])).embeddings[0] for own in people]))
    for who, (samples, *_) in enumerate(people):
        narrow = soxr.resample(soxr.resample(samples, 16000, 8000), 8000, 16000)
        for changed in (samples / 30, narrow, np.tile(samples, 20)):
            assert (centres @ hear(changed).embeddings[0]).argmax() == who
        assert hear(samples / 30).embeddings[0] @ hear(samples).embeddings[0] > 0.97


def test_reliability_falls_with_less_speech_and_with_noise(hear, people):
    signals = [samples for own in people for samples in own]
    whole, short, noisy = (
        np.mean([hear(change(samples)).reliability for samples in signals])
        for change in (lambda x: x, lambda x: x[24000:32000], lambda x: x + RNG.normal(0, x.std() / 2, len(x)))
    )
    assert 1 > whole > max(short, noisy) + 0.02


def test_one_pass_gives_each_stretch_what_it_would_get_alone(hear, people):
    turns = [own[take] for take in range(3) for own in people]  # a minute, so some cross from block to block
    edges = np.cumsum([0, *map(len, turns)]) / 16000
    together = hear(np.concatenate([*turns, np.zeros(32000)]), np.column_stack([edges, [*edges[1:], edges[-1] + 2]]))
    alone = [hear(turn) for turn in turns]
    assert (together.embeddings[:-1] * [each.embeddings[0] for each in alone]).sum(axis=1).min() > 0.9
    np.testing.assert_allclose(together.seconds[:-1], [each.seconds[0] for each in alone], atol=0.4)
    assert together.seconds[-1] < 0.2


def test_the_detectors_blocks_leave_no_seam(people, monkeypatch):
    energies = mel_energies(np.concatenate(people[0]))
    whole = detector.speech_log_odds(energies)
    monkeypatch.setattr(detector, "_BLOCK", 100)
    assert np.abs(detector.speech_log_odds(energies) - whole).max() < 1  # 8-bit scales differ by block


def test_a_stretch_may_leave_most_of_a_recording_out(hear, people):
    samples = np.tile(people[0][0], 20)
    assert hear(samples, np.array([[0, 5.0]])).embeddings[0] @ hear(people[0][0]).embeddings[0] > 0.95
