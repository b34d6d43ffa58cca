import json
import shutil

import pytest
from support import ROOT, make_audio_folder, shell

from uoclust.evidence.embedding.calibration import SHIPPED, Calibration
from uoclust.io.tables import write_table


def test_the_recipe_fits_every_number_and_reports_each_fold(tmp_path):
    pytest.importorskip("cma")
    for seed, name in enumerate(("one", "two")):
        files = sorted(make_audio_folder(tmp_path / name / "wav", 2, 5, seed).iterdir())
        write_table(tmp_path / name / "wav.scp", {path.stem: path for path in files})
        write_table(tmp_path / name / "ref_utt2spk", {path.stem: path.stem[:2] for path in files})
    (sets := tmp_path / "sets").write_text("one a field\ntwo b read\n")
    command = ROOT / "egs/calibration/run.sh", "--dir", tmp_path, "--sets", sets, "--generations", 1, "--stop-stage", 3
    printed = shell(*command, "--nj", 2, tmp_path).stdout
    assert "| one | 1.000 (2)" in printed
    assert "| two | 1.000 (2)" in printed
    fits = [json.loads(path.read_text()) for path in (tmp_path / "exp").glob("*.json")]
    assert len({Calibration(**each["numbers"]) for each in fits}) == 3
    assert all(each["seen"].keys() == json.loads(SHIPPED.read_text())["seen"].keys() for each in fits)
    shutil.rmtree(tmp_path / "two")
    assert "two" in shell(*command, tmp_path, status=1).stderr
