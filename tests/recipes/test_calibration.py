import json
import shutil

import numpy as np
import pytest
import soundfile
from support import ROOT, make_audio_folder, shell

from uoclust.activity import segmentation
from uoclust.diarization import calibration as of_diarization
from uoclust.encoders import flags
from uoclust.evidence.embedding import audit, calibration
from uoclust.io.tables import write_table


def make_corpus(corpus):
    for seed, name in enumerate(("studio-12x30", "an4-24x8")):
        files = sorted(make_audio_folder(corpus / name / "wav", 6, 4, seed).iterdir())
        write_table(corpus / name / "wav.scp", {path.stem: path for path in files})
        write_table(corpus / name / "ref_utt2spk", {path.stem: path.stem[:2] for path in files})
    for folder in (
        "music",
        "noise/ambient",
        "noise/appliances",
        "responses/room",
        "timings/ami",
        "timings/voxconverse",
    ):
        (corpus / folder).mkdir(parents=True)
    for folder, samples in (
        ("noise/ambient", np.random.default_rng(0).normal(0, 0.1, 9000)),
        ("music", 0.1 * np.sin(np.arange(9000) / 9)),
        ("responses/room", [0.5]),
    ):
        soundfile.write(corpus / folder / "a.wav", samples, 16000)
    for folder in ("ami", "voxconverse"):
        lines = (f"SPEAKER a 1 {10 * turn} 2.2 <NA> <NA> {turn % 3} <NA> <NA>\n" for turn in range(3))
        (corpus / "timings" / folder / "a.rttm").write_text("".join(lines))
    (corpus / "sets").write_text("studio-12x30 a field\nan4-24x8 b read\n")


def names_in(value):
    return {name: names_in(each) for name, each in value.items()} if isinstance(value, dict) else np.shape(value)


def test_the_recipe_fits_every_shipped_number_and_reports_each_fold(tmp_path):
    pytest.importorskip("cma")
    make_corpus(tmp_path)
    command = ROOT / "egs/calibration/run.sh", "--dir", tmp_path, "--sets", tmp_path / "sets", "--generations", 1
    printed = shell(*command, "--conversations", 2, "--nj", 2, tmp_path).stdout
    assert printed.count("| studio-12x30 | ") == printed.count("| an4-24x8 | ") == 2
    shipped = {
        "calibration.json": calibration.SHIPPED,
        "voices.json": calibration.FOR_VOICES,
        "activity/calibration.json": segmentation.SHIPPED,
        "diarization/calibration.json": of_diarization.SHIPPED,
        "flags.json": flags.SHIPPED,
        "audit.json": audit.SHIPPED,
    }
    for name, path in shipped.items():
        assert names_in(json.loads((tmp_path / "exp" / name).read_text())) == names_in(json.loads(path.read_text()))
    fits = [tmp_path / "exp" / name for name in ("calibration.json", "without_a.json", "without_b.json")]
    assert len({path.read_text() for path in fits}) == 3
    shutil.rmtree(tmp_path / "an4-24x8")
    assert "an4-24x8" in shell(*command, tmp_path, status=1).stderr
