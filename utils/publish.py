"""publish.py OUT NAME: save standard input as OUT/NAME, unless that would replace someone else's file."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from uoclust.cli import guarded
    from uoclust.io.destination import Destination

    def run() -> None:
        with Destination(Path(sys.argv[1])).publishing() as scratch:
            (scratch / sys.argv[2]).write_bytes(sys.stdin.buffer.read())

    sys.exit(guarded("uoclust", run))
