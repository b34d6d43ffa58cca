import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import make_audio_folder

from uoclust import cli

os.environ["UOCLUST_PYTHON"] = sys.executable


# The bounds in the tests were set on these very utterances, so sets that are drawn afresh cannot stand in.
NO_PACKED_SPEECH = "UOCLUST_SPEECH does not name the packed speech; see docs/data.md"


def is_left_out(report):
    return report.skipped and NO_PACKED_SPEECH in str(report.longrepr)


def forbid_skip(report):
    if report.skipped and os.environ.get("UOCLUST_NO_SKIPS") and not is_left_out(report):
        report.outcome, report.longrepr = "failed", f"skipped, which UOCLUST_NO_SKIPS forbids: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip((yield))


def pytest_terminal_summary(terminalreporter):
    if tests := sorted(report.nodeid for report in terminalreporter.stats.get("skipped", ()) if is_left_out(report)):
        terminalreporter.section(f"{len(tests)} left out")
        terminalreporter.line("\n".join([NO_PACKED_SPEECH, *tests]))


@pytest.fixture(scope="session")
def speech_root():
    root = os.environ.get("UOCLUST_SPEECH")
    if root and not os.path.isdir(root):
        pytest.fail(f"UOCLUST_SPEECH names {root}, which is not a directory", pytrace=False)
    if not root or not Path(root, "unpack.py").exists():
        pytest.skip(NO_PACKED_SPEECH)
    return Path(root).resolve()


@pytest.fixture(scope="session")
def real(speech_root, tmp_path_factory):
    """real(name) unpacks a set or a corpus of the packed speech."""
    destination = tmp_path_factory.mktemp("speech")

    @cache
    def unpack(name):
        subprocess.run([sys.executable, speech_root / "unpack.py", destination, name], check=True, capture_output=True)
        return destination / name

    return unpack


@pytest.fixture(scope="session")
def kaldi():
    """kaldi(command) runs a shell command that uses Kaldi's programs."""
    if not shutil.which("compute-mfcc-feats"):
        pytest.skip("Kaldi's programs are not on PATH")

    def run(command, cwd=None):
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def uoclust(capfd, monkeypatch):
    """Run the command in this process. It must succeed or, given `error`, fail with that in its message."""

    def run(*arguments, error=None):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["uoclust", *map(str, arguments)])
        status = cli.main()
        out, err = capfd.readouterr()
        assert status == (1 if error else 0), err
        for text in [error] if isinstance(error, str) else error or ():
            assert text in err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    """A read-only folder of 3 synthetic voices x 4 utterances, named VOICE-TAKE.wav."""
    return make_audio_folder(tmp_path_factory.mktemp("voices"), 3, 4)


@pytest.fixture
def sharded(monkeypatch):
    """Send small inputs down the path for archives."""
    from uoclust.data import speech
    from uoclust.evidence.embedding import inference, sharded

    monkeypatch.setattr(inference, "DENSE", 150)
    monkeypatch.setattr(speech, "HELD_IN_MEMORY", 150)
    for name, value in {"FIRST_PORTION": 100, "BATCH": 40, "_SUMMED": 30, "SHARD": 80, "BRIEF": 160}.items():
        monkeypatch.setattr(sharded, name, value)
