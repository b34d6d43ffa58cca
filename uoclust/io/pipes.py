"""Pipes: entries ending in `|` that the user wrote are run, and named pipes are refused."""

import errno
import os
import signal
import stat
import subprocess
import tempfile
from typing import IO

from uoclust.core.errors import InputError


def open_regular(path: str) -> IO[bytes]:
    """Open a file for random access. Opening a named pipe would wait for ever for a writer."""
    mode = os.stat(path).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise OSError(errno.ESPIPE, "a named pipe or a device, not a file; save its data to a file", path)
    return open(path, "rb", buffering=0)


def spool_entry(entry: str) -> IO[bytes]:
    """Run a `command |` entry to its end and return its output as a temporary file, which closing deletes.

    Any stage that fails counts, except one cut off because the next had read enough.
    """
    command = entry.removesuffix("|")
    check = f"for s in ${{PIPESTATUS[@]}}; do case $s in 0|{128 + signal.SIGPIPE}) ;; *) exit $s;; esac; done"
    output = tempfile.NamedTemporaryFile(prefix="uoclust-")  # noqa: SIM115
    done = subprocess.run(
        ["bash", "-c", f"{command}\n{check}"], stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE
    )
    if done.returncode:
        output.close()
        said = " / ".join(done.stderr.decode(errors="replace").strip().splitlines()[-3:])[-400:]
        failure = f"the command '{command.strip()[:200]}' failed with status {done.returncode}"
        raise InputError(f"{failure}: {said}" if said else failure)
    output.seek(0)
    return output
