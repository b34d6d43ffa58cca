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


@pytest.fixture(scope="module")
def bare_clone(tmp_path_factory):
    """The files of a clone named uoclust, before install.sh, and beside it a Python with no packages."""
    parent, unbuilt = tmp_path_factory.mktemp("parent"), shutil.ignore_patterns("__pycache__", "data", "exp")
    for name in ("steps", "utils", "local", "egs/demo"):
        shutil.copytree(ROOT / name, parent / "uoclust" / name, ignore=unbuilt)
    shutil.copytree(ROOT / "uoclust", parent / "uoclust/uoclust", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "path.sh", "cmd.sh", "install.sh"):
        shutil.copy(ROOT / name, parent / "uoclust")
    shell(sys.executable, "-m", "venv", "--without-pip", parent / "bare")
    return parent / "uoclust", parent / "bare/bin/python3"


def environment_with(python, **others):
    kept = {name: value for name, value in os.environ.items() if name not in ("UOCLUST_PYTHON", "PYTHONPATH")}
    return kept | {"PATH": f"{os.path.dirname(python)}:{os.environ['PATH']}"} | others


@pytest.mark.parametrize("script", ["egs/demo/run.sh", "steps/cluster.sh", "utils/validate_data_dir.sh"])
def test_a_script_run_before_installing_says_to_install(script, bare_clone, tmp_path):
    clone, python = bare_clone
    done = shell(clone / script, "data", cwd=tmp_path, env=environment_with(python), status=1)
    (line,) = (done.stdout + done.stderr).splitlines()
    assert f"lacks numpy; run {clone}/install.sh" in line


def test_every_file_asks_for_one_python():
    version = (ROOT / ".python-version").read_text().strip()
    assert f'requires-python = ">={version}"' in (ROOT / "pyproject.toml").read_text()
    assert (ROOT / "utils/python_version.sh").read_text().endswith(f"={version}\n")


def test_an_environment_with_too_old_a_python_is_named(bare_clone, tmp_path):
    """This Python plays the old one, in a clone that asks for the next release."""
    clone, newer = shutil.copytree(bare_clone[0], tmp_path / "clone"), f"3.{sys.version_info.minor + 1}"
    (clone / "utils/python_version.sh").write_text(f"uoclust_python_version={newer}\n")
    environment = environment_with(sys.executable, UOCLUST_PYTHON=sys.executable)
    assert f"needs Python {newer}" in shell(clone / "install.sh", env=environment, status=1).stderr
    shell(sys.executable, "-m", "venv", "--without-pip", clone / ".venv")
    for name in ("pip", "uoclust"):
        (clone / ".venv/bin" / name).touch(0o755)
    environment = environment_with(sys.executable)
    assert f"is older than Python {newer}" in shell(clone / "steps/cluster.sh", env=environment, status=1).stderr
    assert "delete that folder" in shell(clone / "install.sh", env=environment, status=1).stderr
    assert (clone / ".venv/bin/uoclust").exists()


def test_another_python_with_the_dependencies_needs_no_installing(bare_clone, tmp_path):
    clone, bare = bare_clone
    for environment in (environment_with(sys.executable), environment_with(bare, UOCLUST_PYTHON=sys.executable)):
        assert "--method" in shell(clone / "steps/cluster.sh", "--help", cwd=tmp_path, env=environment).stdout


def test_an_editable_install_is_imported_from_the_clones_parent(bare_clone):
    clone, python = bare_clone
    shell(sys.executable, "-m", "pip", "-q", "--python", python, "install", "--no-deps", "--editable", clone)
    found = shell(
        python, "-c", "import uoclust; print(uoclust.__file__)", cwd=clone.parent, env=environment_with(python)
    )
    assert found.stdout == f"{clone}/uoclust/__init__.py\n"
