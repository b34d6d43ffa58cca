"""Launchers that follow Kaldi's protocol: `$cmd [options] [JOB=1:N] LOG command...`."""

import signal
import sys
from importlib import import_module

from uoclust.runtime.launch.request import Request


def main(launcher: str, argv: list[str]) -> int:
    """Run the jobs to their end. The status is 0 if all succeeded, 1 if not, and 2 if they were cancelled."""
    request = Request.parse(argv)
    for number in (signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        statuses = import_module(f"uoclust.runtime.launch.{launcher}").run(request)
    except KeyboardInterrupt:
        print("uoclust: interrupted; the jobs were cancelled", file=sys.stderr)
        return 2
    failed = [job for job in request.jobs if statuses[job]]
    if failed:
        log = request.log_of(failed[0])
        print(f"uoclust: {len(failed)} / {len(request.jobs)} failed, log is in {log}", file=sys.stderr)
        lines = log.read_text(errors="replace").splitlines() if log.is_file() else []
        for line in [line for line in lines if not line.startswith("#")][-3:]:
            print(f"  {line}", file=sys.stderr)
    return int(bool(failed))
