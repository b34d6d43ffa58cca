from support import ROOT, scored, shell

from uoclust.encoders.background import SHIPPED


def test_the_shipped_model_is_small():
    assert SHIPPED.stat().st_size < 5_000_000


def test_a_background_from_one_corpus_serves_another(real, uoclust, tmp_path):
    data, other = tmp_path / "data", real("ocean-144x8")
    data.mkdir()
    (data / "wav.scp").symlink_to(other / "wav.scp")
    (data / "utt2spk").symlink_to(other / "ref_utt2spk")
    shell(ROOT / "egs/background/run.sh", "--stage", 1, "--data", "data", "--dir", ".", cwd=tmp_path)
    uoclust("cluster", real("an4-24x8"), tmp_path / "out", "--background", tmp_path / "exp/background.npz")
    assert scored(real("an4-24x8") / "ref_utt2spk", tmp_path / "out").k > 0.88
