import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, make_feats_dir, scored, shell


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(route, voices, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    pip, source = [sys.executable, "-m", "pip", "-q"], f"git+{ROOT.as_uri()}"
    if route == "wheel":
        shell(*pip, "wheel", "--no-deps", "-w", tmp_path, source)
        (source,) = tmp_path.glob("*.whl")
    shell(*pip, "install", "--no-deps", "--target", tmp_path / "site", source)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    shell(tmp_path / "site/bin/uoclust", "cluster", voices, "out", cwd=tmp_path, env=environment)
    assert len((tmp_path / "out/utt2spk").read_text().splitlines()) == 12
    assert any((tmp_path / "site").rglob("*.nbc")), "the kernels were not the installed copy's"


def test_jobs_that_start_together_share_a_cache_outside_an_unwritable_install(tmp_path):
    shutil.copytree(ROOT / "uoclust", tmp_path / "uoclust", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "uoclust/__pycache__").touch()  # a file in its place stops root too
    truth, environment = make_feats_dir(tmp_path / "data"), os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "uoclust", "cluster", "--method", "dpmm", "data"]
    jobs = [subprocess.Popen([*command, f"out{job}"], cwd=tmp_path, env=environment) for job in range(3)]
    assert [job.wait() for job in jobs] == [0, 0, 0]
    log = shell(*command, "again", cwd=tmp_path, env=environment | {"NUMBA_DEBUG_CACHE": "1"}).stdout
    assert "data loaded" in log
    assert "data saved" not in log
    assert scored(truth, tmp_path / "again").k == 1
