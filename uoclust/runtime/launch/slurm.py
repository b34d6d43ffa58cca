"""Jobs as a Slurm array. The config file has the syntax of Kaldi's slurm.pl."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from uoclust.core.errors import InputError, warn
from uoclust.core.text import read_lines
from uoclust.runtime.atomic import uninterrupted
from uoclust.runtime.launch.request import Request

DEFAULT_CONFIG = """command sbatch
option time=* --time $0
option mem=* --mem-per-cpu $0
option mem=0
option num_threads=* --cpus-per-task $0
option gpu=* --gres=gpu:$0
option gpu=0"""
_CLOSING = "Finished at $(date) with status $status"
_GRACE_SECONDS = 10  # for a shared file system to show what a finished task wrote
_KILLED = 137
_NOT_FOUND = 127


class _Array(NamedTuple):
    id: str
    cluster: str | None  # sbatch names it only when it was asked for one

    def call(self, program: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run squeue or scancel on the array's cluster, without the user's default filters, which could hide it."""
        environment = {name: text for name, text in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
        cluster = [f"--clusters={self.cluster}"] if self.cluster else []
        return subprocess.run([program, *cluster, *arguments], capture_output=True, text=True, env=environment)

    def is_queued(self) -> bool:
        """A controller that does not answer is taken to be busy, not to have lost the job."""
        done = self.call("squeue", "--all", "--noheader", "--format=%i", "--jobs", self.id)
        listed = re.search(r"^\s*\d", done.stdout, re.MULTILINE)  # a heading may name the cluster
        return bool(listed) or (done.returncode != 0 and "Invalid job id" not in done.stderr)

    def cancel(self) -> None:
        if (done := self.call("scancel", self.id)).returncode:
            warn(f"scancel {self.id} failed, so the jobs may still run: {done.stderr.strip()}")


def submit_command(request: Request) -> str:
    """The config's command, with the flags that its rules give for the options. As in slurm.pl, it is for a shell."""
    options = dict(request.options)
    path = Path(options.pop("config", "conf/slurm.conf"))
    lines = read_lines(path) if "config" in request.options or path.exists() else enumerate(DEFAULT_CONFIG.splitlines())
    command, rules = "", {}
    for number, line in lines:
        if match := re.fullmatch(r"(option|default)\s+([\w-]+)=(\S+)\s*(.*)", line := line.partition("#")[0].strip()):
            name = match[2].replace("-", "_")
            if match[1] == "default":
                options.setdefault(name, match[3])
            else:
                rules[name, match[3]] = match[4]
        elif match := re.fullmatch(r"command\s+(.+)", line):
            command = match[1]
        elif line:
            raise InputError(
                f"{path}:{number}: expected 'command ...', 'option NAME=VALUE ...' or 'default NAME=VALUE'"
            )
    if not command:
        raise InputError(f"{path} needs a line like 'command sbatch'")
    at_once = options.pop("max_jobs_run", None)
    for name, value in options.items():
        if (flags := rules.get((name, value), rules.get((name, "*")))) is None:
            raise InputError(f"no rule for --{name.replace('_', '-')} {value}; add 'option {name}=* FLAGS' to {path}")
        command += " " + flags.replace("$0", shlex.quote(value))
    array = f"--array={request.jobs[0]}-{request.jobs[-1]}" + (f"%{at_once}" if at_once else "")
    return f"{command} {shlex.join([*request.scheduler_flags, array])}"


def _write_scripts(request: Request) -> Path:
    logs = request.log_of(request.jobs[0]).absolute().parent
    queue = (logs.parent if logs.name == "log" else logs) / "q"
    queue.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=queue, prefix="array."))
    for job in request.jobs:
        request.log_of(job).unlink(missing_ok=True)
        (folder / f"{job}.sh").write_bytes(os.fsencode(request.script(job, _CLOSING)))
    script = f"""#!/usr/bin/env bash
cd {shlex.quote(os.getcwd())} || exit
if [ -f ./path.sh ]; then . ./path.sh; fi
task={shlex.quote(str(folder))}/$SLURM_ARRAY_TASK_ID
bash "$task.sh"
status=$?
echo $status >"$task.tmp" && mv "$task.tmp" "$task.status"
exit $status
"""
    (folder / "array.sh").write_bytes(os.fsencode(script))
    return folder


def _submit(command: str, request: Request, folder: Path) -> _Array:
    name, output = Path(request.log).name.split(".")[0], f"{str(folder).replace('%', '%%')}/%a.out"
    command += " " + shlex.join(["--parsable", f"--job-name={name}", f"--output={output}", str(folder / "array.sh")])
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, process_group=0)
    if done.returncode == _NOT_FOUND:
        raise InputError(f"{done.stderr.strip()}; run this on a Slurm node, or use run_local.sh in cmd.sh")
    if done.returncode or not (match := re.search(r"^(\d+)(?:;(\S+))?", done.stdout, re.MULTILINE)):
        raise InputError(f"'{command}' was refused: {done.stderr.strip()}")
    return _Array(match[1], match[2])


def _wait(array: _Array, folder: Path, count: int) -> None:
    started = asked = time.monotonic()
    deadline = None
    while len(list(folder.glob("*.status"))) < count:
        now = time.monotonic()
        if deadline and now > deadline:
            return
        pause = min(3.0, 0.1 + (now - started) / 50)
        if not deadline and now - asked > 10 * pause:
            asked, deadline = now, None if array.is_queued() else now + _GRACE_SECONDS
        time.sleep(pause)


def run(request: Request) -> dict[int, int]:
    command = submit_command(request)
    folder, array = _write_scripts(request), None
    try:
        with uninterrupted():  # so that an array that was submitted is always known, and can be cancelled
            array = _submit(command, request, folder)
        _wait(array, folder, len(request.jobs))
    except BaseException:
        if array:
            array.cancel()
        raise
    statuses = {}
    for job in request.jobs:
        status, said = folder / f"{job}.status", folder / f"{job}.out"
        statuses[job] = int(status.read_text()) if status.exists() else _KILLED
        if not status.exists():
            with request.log_of(job).open("ab") as log:
                log.write(said.read_bytes() if said.exists() else b"")
                log.write(f"Slurm task {array.id}_{job} was killed or cancelled before it finished.\n".encode())
    if not any(statuses.values()):
        shutil.rmtree(folder, ignore_errors=True)
    return statuses
