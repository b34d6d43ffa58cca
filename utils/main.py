"""The `uoclust` command of this checkout, whatever else is installed and whatever PYTHONPATH holds."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from uoclust.cli import main

    sys.exit(main())
