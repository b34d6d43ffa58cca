"""Jobs on this machine, like Kaldi's run.pl."""

import contextlib
import os
import signal
import subprocess
import tempfile

from uoclust.core.cores import SLOTS, usable_cores
from uoclust.runtime.launch.request import Request

_CLOSING = "Ended (code $status) at $(date), elapsed time $SECONDS seconds"


def _start(script: str) -> subprocess.Popen[bytes]:
    with tempfile.TemporaryFile() as file:
        file.write(os.fsencode(script))
        file.seek(0)
        # A group for each job, so that cancelling reaches every stage of its pipeline.
        return subprocess.Popen(["bash"], stdin=file, process_group=0)


def run(request: Request) -> dict[int, int]:
    at_once = request.number("max_jobs_run", max(1, usable_cores() // request.number("num_threads", 1)))
    os.environ[SLOTS] = str(at_once)
    waiting, statuses = list(reversed(request.jobs)), {}
    running: dict[int, tuple[int, subprocess.Popen[bytes]]] = {}
    try:
        while waiting or running:
            if waiting and len(running) < at_once:
                job = waiting.pop()
                process = _start(request.script(job, _CLOSING))
                running[process.pid] = job, process
                continue
            pid, status = os.wait()
            if pid in running:
                job, process = running.pop(pid)
                statuses[job] = process.returncode = os.waitstatus_to_exitcode(status)
    finally:
        for pid, (_, process) in running.items():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGTERM)
            process.wait()
    return statuses
