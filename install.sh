#!/usr/bin/env bash
# Install uoclust into .venv, where the recipes and steps look for it. Needs only Python 3.11 or later.
# Usage: ./install.sh [EXTRA...]    Extras: test, lint, train
set -euo pipefail
cd "$(dirname "$0")"

python=${UOCLUST_PYTHON:-python3}
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "$0: needs Python 3.11 or later; name one in UOCLUST_PYTHON" >&2
  exit 1
fi
[ -x .venv/bin/pip ] || "$python" -m venv .venv
extras=$(IFS=,; echo "$*")
# The recipes draw figures, which the package alone does not.
.venv/bin/python -m pip install --quiet --editable ".[figures${extras:+,$extras}]"
echo "Compiling the kernels, so that the first run need not."
.venv/bin/python -m compileall -q uoclust local
.venv/bin/uoclust compile
.venv/bin/uoclust fetch segmentation &>/dev/null ||
  echo "$0: could not fetch the segmentation network; diarize will try again, and works without it" >&2
echo "Installed. The command is $PWD/.venv/bin/uoclust"
