import kaldi_io
import kaldi_native_fbank
import numpy as np
import pytest
import python_speech_features as psf
import soundfile
from support import read_all

from uoclust.core.errors import InputError
from uoclust.features.config import MfccConfig, read_config
from uoclust.features.kaldi import KaldiFeatures
from uoclust.features.paper import PaperFeatures

NOISE = (np.random.default_rng(0).normal(200, 1000, 40_000).round()).astype(np.float32)


@pytest.mark.parametrize("length", [400, 401, 560, 561, 40_000])
def test_paper_features_are_python_speech_features(length):
    samples = NOISE[:length].copy()
    samples[5000:9000] = 0
    static = psf.mfcc(samples.astype(float), 16000, winfunc=np.hamming)
    expected = np.hstack([static, psf.delta(static, 2), psf.delta(psf.delta(static, 2), 2)])
    np.testing.assert_allclose(PaperFeatures()(samples), expected, atol=2e-5)


@pytest.mark.parametrize("snip_edges", [True, False])
@pytest.mark.parametrize("length", [100, 399, 400, 30_001])
def test_mfcc_matches_kaldi_native_fbank(length, snip_edges):
    options = kaldi_native_fbank.MfccOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, snip_edges
    oracle = kaldi_native_fbank.OnlineMfcc(options)
    oracle.accept_waveform(16000, NOISE[:length].tolist())
    oracle.input_finished()
    expected = np.reshape([oracle.get_frame(index) for index in range(oracle.num_frames_ready)], (-1, 13))
    np.testing.assert_allclose(
        KaldiFeatures(MfccConfig(dither=0, snip_edges=snip_edges))(NOISE[:length]), expected, atol=1e-3
    )


def test_dither_has_kaldis_level_and_repeats():
    front_end = KaldiFeatures(MfccConfig(dither=2))
    features = front_end(np.zeros(16000, np.float32))
    assert features[:, 0].mean() == pytest.approx(np.log(400 * 4), abs=0.05)
    assert features.std(axis=0).min() > 0.01
    np.testing.assert_array_equal(features, front_end(np.zeros(16000, np.float32)))


@pytest.fixture
def recordings(real, tmp_path):
    lines = (real("ocean-24x8") / "wav.scp").read_text().splitlines(keepends=True)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text("".join(lines[:12]))
    return tmp_path / "data"


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("mfcc", ""),
        ("mfcc", "--use-energy=false --htk-compat --window-type=hamming --cepstral-lifter=0"),
        ("mfcc", "--num-ceps=20 --low-freq=40 --high-freq=-400 --snip-edges=false --subtract-mean=true"),
        ("mfcc", "--raw-energy=false --energy-floor=1e6 --htk-compat=t --remove-dc-offset=f --window-type=blackman"),
        ("mfcc", "--round-to-power-of-two=false --frame-length=20 --frame-shift=30 --window-type=rectangular"),
        ("fbank", "--num-mel-bins=40 --window-type=sine --preemphasis-coefficient=0.5"),
        ("fbank", "--use-energy=true --use-power=false --window-type=hanning"),
        ("fbank", "--use-energy=true --htk-compat=true --snip-edges=false --frame-shift=40"),
    ],
)
def test_features_are_within_1e_3_of_kaldis(kind, options, kaldi, recordings, uoclust, tmp_path):
    (tmp_path / "conf").write_text("\n".join(["--dither=0", *options.split()]))
    kaldi(f"compute-{kind}-feats --config=conf scp:data/wav.scp ark:theirs.ark", tmp_path)
    uoclust("features", recordings, tmp_path / "out", f"--{kind}-config", tmp_path / "conf")
    kaldi("copy-feats scp:out/feats.scp ark:ours.ark", tmp_path)
    ours, theirs = read_all(tmp_path / "ours.ark"), read_all(tmp_path / "theirs.ark")
    assert ours.keys() == theirs.keys()
    for key, features in ours.items():
        np.testing.assert_allclose(features, theirs[key], atol=1e-3)


@pytest.mark.parametrize(
    "options", ["", "--vad-energy-threshold=7.5 --vad-frames-context=2 --vad-proportion-threshold=0.6"]
)
def test_vad_is_kaldis(options, kaldi, recordings, uoclust, tmp_path):
    (tmp_path / "conf").write_text("\n".join(options.split()))
    uoclust("features", recordings, tmp_path / "feats")
    uoclust("vad", tmp_path / "feats", tmp_path / "vad", "--vad-config", tmp_path / "conf")
    kaldi("compute-vad --config=conf scp:feats/feats.scp ark:theirs.ark", tmp_path)
    ours, theirs = (np.concatenate(list(read_all(tmp_path / name).values())) for name in ("vad/vad.scp", "theirs.ark"))
    assert 0.1 < ours.mean() < 0.9
    np.testing.assert_array_equal(ours, theirs)


def test_kaldi_io_reads_our_features(voices, uoclust, tmp_path):
    uoclust("features", voices, tmp_path)
    features = dict(kaldi_io.read_mat_scp(str(tmp_path / "feats.scp")))
    samples = soundfile.read(voices / "v1-2.wav", dtype="int16")[0]
    np.testing.assert_array_equal(features["v1-2"], PaperFeatures()(samples))


def test_config_as_people_type_it(tmp_path):
    (tmp_path / "conf").write_bytes(
        b"\xef\xbb\xbf# note\r\n\r\n  --Num_Ceps=7\t# why\r\n--snip-edges=F\r\n--htk-compat"
    )
    assert read_config(tmp_path / "conf", MfccConfig) == MfccConfig(num_ceps=7, snip_edges=False, htk_compat=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--num-cepz=3", "conf:1: unknown option --num-cepz"),
        ("--num-ceps 3", "conf:1: expected '--name=value'"),
        ("--dither=0,5", "conf:1: '0,5' is not a number"),
        ("--num-ceps=40", "conf: --num-ceps must be from 1"),
    ],
)
def test_config_errors_name_the_line(line, message, tmp_path):
    (tmp_path / "conf").write_text(line)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / "conf", MfccConfig)


@pytest.mark.parametrize(("rate", "target"), [(16000, 8000), (44100, 16000), (8000, 16000)])
def test_resampling_is_kaldis(rate, target, kaldi, uoclust, tmp_path):
    soundfile.write(tmp_path / "a.wav", NOISE[:20_001].astype(np.int16), rate)
    (tmp_path / "wav.scp").write_text(f"a {tmp_path / 'a.wav'}\n")
    (tmp_path / "conf").write_text(f"--dither=0\n--sample-frequency={target}\n--allow-downsample\n--allow-upsample\n")
    kaldi("compute-mfcc-feats --config=conf scp:wav.scp ark:theirs.ark", tmp_path)
    uoclust("features", tmp_path, tmp_path / "out", "--mfcc-config", tmp_path / "conf")
    ours, theirs = read_all(tmp_path / "out/feats.scp"), read_all(tmp_path / "theirs.ark")
    np.testing.assert_allclose(ours["a"], theirs["a"], atol=1e-3)
