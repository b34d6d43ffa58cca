"""Fail, saying why, if this Python is too old or lacks a package that the recipes import as they start.

It imports none of them, and runs on older Pythons too.
"""

import sys
from importlib.util import find_spec

if __name__ == "__main__":
    version = sys.argv[1]
    if sys.version_info < tuple(map(int, version.split("."))):
        print(f"is older than Python {version}")
        sys.exit(1)
    for name in ("numpy", "scipy", "numba", "soundfile", "soxr", "kaldi_native_io", "threadpoolctl"):
        if not find_spec(name):
            print(f"lacks {name}")
            sys.exit(1)
