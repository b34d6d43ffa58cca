import re
import signal
import subprocess
import time

import pytest
from support import ROOT, shell

LAUNCHER = ROOT / "utils/run_local.sh"


def test_every_occurrence_is_replaced_and_escaped_operators_act_in_the_job(tmp_path):
    shell(
        LAUNCHER,
        "--mem",
        "2G",
        "N=2:3",
        "--gpu",
        "0",
        "log/N.log",
        "echo",
        "a  b",
        "N-N",
        "|",
        "cat",
        ">",
        "N.txt",
        cwd=tmp_path,
    )
    assert [(tmp_path / f"{job}.txt").read_text() for job in (2, 3)] == ["a  b 2-2\n", "a  b 3-3\n"]
    assert re.fullmatch(
        r'# echo "a  b" 3-3 \| cat > 3.txt\n# Started at .*\n#.*\n# Accounting: time=\d+ threads=1\n'
        r"# Ended \(code 0\) at .*, elapsed time \d+ seconds\n",
        (tmp_path / "log/3.log").read_text(),
    )


def test_a_failure_is_counted_and_the_other_jobs_still_run(tmp_path):
    arguments = [
        "--max-jobs-run",
        "1",
        "JOB=1:3",
        "JOB.log",
        "touch",
        "JOB.ran",
        ";",
        "[",
        "JOB",
        "!=",
        "1",
        "]",
        "||",
        "exit",
        "7",
    ]
    assert "1 / 3 failed, log is in 1.log" in shell(LAUNCHER, *arguments, cwd=tmp_path, status=1).stderr
    assert "(code 7)" in (tmp_path / "1.log").read_text()
    assert len(list(tmp_path.glob("*.ran"))) == 3


@pytest.mark.parametrize("count", [8_000, 20_000])
def test_a_long_command(count, tmp_path):
    words = [f"utt{index:06d}" for index in range(count)]
    shell(LAUNCHER, "x.log", "cat", ";", "/bin/echo", *words, ">", "said", cwd=tmp_path)
    assert (tmp_path / "said").read_text().split() == words
    assert "(code 0)" in (tmp_path / "x.log").read_text()


def test_max_jobs_run_is_a_limit(tmp_path):
    shell(
        LAUNCHER,
        *["--max-jobs-run", "1", "JOB=1:4", "JOB.log", "mkdir", "lock", "&&", "sleep", "0.05", "&&", "rmdir", "lock"],
        cwd=tmp_path,
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("JOB=0:2 JOB.log true", "1 <= start"), ("JOB=1:2 one.log true", "must contain JOB"), ("x.log", "usage")],
)
def test_misuse(arguments, message, tmp_path):
    assert message in shell(LAUNCHER, *arguments.split(), cwd=tmp_path, status=1).stderr


def test_termination_cancels_the_jobs(tmp_path):
    process = subprocess.Popen(
        [LAUNCHER, *["x.log", "touch", "begun", ";", "sleep", "1", ";", "touch", "late"]], cwd=tmp_path
    )
    while not (tmp_path / "begun").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 2
    time.sleep(1.2)
    assert not (tmp_path / "late").exists()
