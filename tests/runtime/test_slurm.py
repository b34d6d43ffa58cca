"""Against a real one-node Slurm, started on loopback for these tests. Stand-ins play a second cluster."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support import ROOT, make_audio_folder, shell

from uoclust.core.errors import InputError
from uoclust.io.tables import write_table
from uoclust.runtime.launch import slurm as launcher
from uoclust.runtime.launch.request import Request
from uoclust.runtime.launch.slurm import submit_command

LAUNCHER = ROOT / "utils/run_slurm.sh"
CONFIG = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={home}/munge.sock
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/ctld.pid
SlurmdPidFile={home}/d.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
PartitionName=shared Nodes=ALL Default=YES State=UP
"""


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def slurm():
    if os.geteuid() or not all(map(shutil.which, ("slurmctld", "slurmd", "munged", "sbatch"))):
        pytest.skip("needs root, and Debian's slurmctld, slurmd, slurm-client and munge")
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        home, host = Path(folder), socket.gethostname().partition(".")[0]
        home.chmod(0o755)
        for name in ("state", "spool"):
            (home / name).mkdir()
        (home / "slurm.conf").write_text(CONFIG.format(home=home, host=host, ports=[free_port(), free_port()]))
        patch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        shell("mungekey", "-c", "-k", home / "munge.key")
        files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        daemons = [subprocess.Popen(["munged", "-F", f"--socket={home}/munge.sock", *files], **quiet)]
        try:
            wait_for((home / "munge.sock").exists)
            daemons += [subprocess.Popen([name, "-D"], **quiet) for name in ("slurmctld", "slurmd")]
            wait_for(lambda: "idle" in subprocess.run(["sinfo", "-h"], capture_output=True, text=True).stdout)
            yield
            wait_for(lambda: not queued())
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


def queued():
    return shell("squeue", "--noheader", "--format=%i").stdout.split()


def test_config_rules(tmp_path):
    (tmp_path / "conf").write_bytes(
        b"command sbatch -A lab # ours\r\n\r\noption mem=* --mem $0\n"
        b"option gpu=0 -p cpu\noption gpu=* -G $0\ndefault gpu=0"
    )

    def command(options):
        return submit_command(Request.parse(f"--config {tmp_path}/conf {options} JOB=2:5 JOB.log true".split()))

    assert command("--mem 2G --max-jobs-run 3 -w node") == "sbatch -A lab --mem 2G -p cpu -w node --array=2-5%3"
    assert command("--gpu 2") == "sbatch -A lab -G 2 --array=2-5"
    with pytest.raises(InputError, match="no rule for --time 5"):
        command("--time 5")


def test_an_array_with_resources_logs_and_true_exit_codes(slurm, tmp_path):
    (work := tmp_path / "a 100% odd place").mkdir()
    (work / "path.sh").write_text("export SOURCED=yes\n")
    job = "echo $SOURCED $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_CPU task JOB ; exit $((JOB % 2 * 7))"
    options = "--mem 300M --num-threads 2 --max-jobs-run 1 JOB=2:3 log/x.JOB.log"
    assert (
        "1 / 2 failed, log is in log/x.3.log"
        in shell(LAUNCHER, *options.split(), *job.split(), cwd=work, status=1).stderr
    )
    for task, status in ((2, 0), (3, 7)):
        log = (work / f"log/x.{task}.log").read_text()
        assert f"\nyes 2 300 task {task}\n" in log
        assert log.endswith(f" with status {status}\n")
    assert "was refused" in shell(LAUNCHER, "-p", "nowhere", "x.log", "true", cwd=work, status=1).stderr


def test_the_config_is_read_by_a_shell(slurm, tmp_path):
    (tmp_path / "conf").write_text("command sbatch --export=ALL,A=$USER,B='$USER',C=$(echo c)\n")
    job = ["x.log", "echo", "$A", "$B", "$C"]
    shell(LAUNCHER, "--config", "conf", *job, cwd=tmp_path, env=os.environ | {"USER": "ann"})
    assert "\nann $USER c\n" in (tmp_path / "x.log").read_text()
    (tmp_path / "conf").write_text("command no-sbatch-here\n")
    assert "run this on a Slurm node" in shell(LAUNCHER, "--config", "conf", *job, cwd=tmp_path, status=1).stderr


@pytest.fixture
def impatient(tmp_path, monkeypatch):
    """Run one job in this process, giving up as soon as squeue does not list it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launcher, "_GRACE_SECONDS", 0)
    return lambda *words: launcher.run(Request.parse(list(words)))[1]


def test_the_users_squeue_filters_do_not_hide_a_job(slurm, impatient, monkeypatch):
    monkeypatch.setenv("SQUEUE_NAMES", "another")
    assert impatient("x.log", "sleep", "2") == 0


def test_another_cluster_is_asked_about_its_own_jobs(impatient, tmp_path, monkeypatch):
    programs = {
        "sbatch": 'touch live; SLURM_ARRAY_TASK_ID=1 bash "${@: -1}" &>/dev/null & echo "7;other"',
        "squeue": '[[ $* = *--clusters=other* ]] || exit 0; echo "CLUSTER: other"; [ ! -e live ] || echo 7_1',
        "scancel": 'echo "$*" >cancelled',
    }
    for name, text in programs.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert impatient("-M", "other", "x.log", "sleep", "2") == 0
    (tmp_path / "sbatch").write_text('#!/usr/bin/env bash\nrm -f live; echo "7;other"\n')
    assert impatient("-M", "other", "x.log", "true") == 137
    (tmp_path / "squeue").write_text("#!/usr/bin/env bash\nkill -TERM $PPID\n")
    shell(LAUNCHER, "-M", "other", "x.log", "true", status=2)
    assert (tmp_path / "cancelled").read_text() == "--clusters=other 7\n"


def test_ctrl_c_cancels_the_array(slurm, tmp_path):
    process = subprocess.Popen(
        [LAUNCHER, *["JOB=1:5", "JOB.log", "touch", "begun", ";", "sleep", "300"]],
        cwd=tmp_path,
        env=os.environ | {"SCANCEL_NAME": "another"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for((tmp_path / "begun").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 2
    wait_for(lambda: not queued())


def test_after_a_killed_task_a_rerun_does_only_what_is_missing(slurm, uoclust, tmp_path):
    paths = sorted(make_audio_folder(tmp_path / "audio", 4, 8).iterdir())
    # A file that a command names counts as input, so these name their notes through $PWD.
    entries = {path.stem: f"echo {path.stem} >> $PWD/reads; cat {path} |" for path in paths}
    entries[paths[-1].stem] = (
        f"mkdir once && echo ${{SLURM_ARRAY_JOB_ID}}_2 > $PWD/victim && sleep 300; cat {paths[-1]} |"
    )
    (tmp_path / "data").mkdir()
    write_table(tmp_path / "data/wav.scp", entries)
    step = [ROOT / "steps/cluster.sh", "--cmd", "run_slurm.sh --mem 1G", "--nj", "2", "--method", "dpmm", "data", "out"]
    process = subprocess.Popen(step, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: (tmp_path / "victim").exists() and (tmp_path / "victim").read_text())
    shell("scancel", (tmp_path / "victim").read_text().strip())
    message = process.communicate()[1]
    assert process.returncode == 1
    assert "1 / 2 failed" in message
    assert not (tmp_path / "out/utt2spk").exists()
    (tmp_path / "reads").unlink()
    shell(*step, cwd=tmp_path)
    assert (tmp_path / "reads").read_text().split() == [path.stem for path in paths[16:-1]]
    uoclust("cluster", tmp_path / "audio", tmp_path / "direct", "--method", "dpmm")
    assert (tmp_path / "out/utt2spk").read_text() == (tmp_path / "direct/utt2spk").read_text()
