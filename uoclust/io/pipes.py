"""Commands whose output is read: entries ending in `|` that the user wrote, and decoders."""

import signal
import subprocess
import tempfile
from typing import IO

from uoclust.errors import InputError


def spool(arguments: list[str], described: str) -> IO[bytes]:
    """Run a program to its end and return its output as a temporary file, which closing deletes."""
    output = tempfile.NamedTemporaryFile(prefix="uoclust-")  # noqa: SIM115
    done = subprocess.run(arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, check=False)
    if done.returncode:
        output.close()
        said = " / ".join(done.stderr.decode(errors="replace").strip().splitlines()[-3:])[-400:]
        raise InputError(f"{described} failed with status {done.returncode}" + (f": {said}" if said else ""))
    output.seek(0)
    return output


def spool_entry(entry: str) -> IO[bytes]:
    """Run a `command |` entry. Any stage that fails counts, except one cut off because the next had read enough."""
    command = entry.removesuffix("|")
    check = f"for s in ${{PIPESTATUS[@]}}; do case $s in 0|{128 + signal.SIGPIPE}) ;; *) exit $s;; esac; done"
    return spool(["bash", "-c", f"{command}\n{check}"], f"the command '{command.strip()[:200]}'")
