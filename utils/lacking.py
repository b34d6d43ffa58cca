"""Fail, naming a package, if this Python lacks one that the recipes import as they start. It imports none of them."""

import sys
from importlib.util import find_spec

if __name__ == "__main__":
    for name in ("numpy", "scipy", "numba", "soundfile", "soxr", "kaldi_native_io", "threadpoolctl"):
        if not find_spec(name):
            print(name)
            sys.exit(1)
