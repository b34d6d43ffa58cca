"""What .ci/run allows to be skipped."""

import os
import shutil
import sys

import pytest
from support import ROOT, shell

TESTS = {
    "test_plain.py": "def test_plain():\n    assert 1",
    "test_speech.py": "def test_speech(speech_root):\n    assert speech_root.is_dir()",
    "test_tool.py": "import pytest\ndef test_tool():\n    pytest.skip('no tool')",
    "test_library.py": "import pytest\npytest.skip('no library', allow_module_level=True)",
}


@pytest.fixture
def run(tmp_path):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    for name, text in TESTS.items():
        (tmp_path / name).write_text(text)

    def run(*arguments, speech="", status=0):
        environment = {"UOCLUST_NO_SKIPS": "1", "UOCLUST_SPEECH": speech, "PYTHONPATH": f"{ROOT}:{ROOT}/tests"}
        command = sys.executable, "-m", "pytest", "--basetemp=scratch", "test_plain.py", *arguments
        return shell(*command, status=status, cwd=tmp_path, env=os.environ | environment).stdout

    return run


@pytest.mark.parametrize("speech, workers", [("", 1), (".", 0)])
def test_without_the_packed_speech_its_tests_are_listed_and_the_rest_pass(speech, workers, run):
    printed = run("test_speech.py", "--numprocesses", workers, speech=speech)
    assert all(text in printed for text in ("1 left out", "test_speech.py::test_speech", "1 passed, 1 skipped"))


def test_with_it_nothing_is_left_out(run, tmp_path):
    (tmp_path / "unpack.py").touch()
    assert "2 passed in" in run("test_speech.py", speech=".")


def test_any_other_skip_fails_and_so_does_a_mistyped_folder(run):
    assert "UOCLUST_NO_SKIPS forbids" in run("test_tool.py", status=1)
    assert "UOCLUST_NO_SKIPS forbids" in run("test_library.py", status=2)
    assert "not a directory" in run("test_speech.py", speech="absent", status=1)
