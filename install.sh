#!/usr/bin/env bash
# Install uoclust into .venv, where the recipes and steps look for it. Needs only the Python that
# .python-version names.
# Usage: ./install.sh [EXTRA...]    Extras: test, lint, train
set -euo pipefail
cd "$(dirname "$0")"

# That release comes before python3, for which onnxruntime may have no build yet.
. utils/python_version.sh
version=$uoclust_python_version
is_recent() { "$1" -c "import sys; sys.exit(sys.version_info < (${version/./, }))" 2>/dev/null; }
if [ ! -e .venv/bin/pip ]; then
  python=${UOCLUST_PYTHON:-python$version}
  [ -n "${UOCLUST_PYTHON:-}" ] || is_recent "$python" || python=python3
  if ! is_recent "$python"; then
    echo "$0: needs Python $version; install it, or name it in UOCLUST_PYTHON" >&2
    exit 1
  fi
  "$python" -m venv .venv
elif ! is_recent .venv/bin/python; then
  echo "$0: $PWD/.venv does not have Python $version; delete that folder, and run this again" >&2
  exit 1
fi
extras=$(IFS=,; echo "$*")
# The recipes draw figures, which the package alone does not.
if ! .venv/bin/python -m pip install --quiet --editable ".[figures${extras:+,$extras}]"; then
  [ -e ".venv/bin/python$version" ] ||
    echo "$0: a library may have no build for this Python yet; install Python $version, delete .venv, and run this again" >&2
  exit 1
fi
echo "Compiling the kernels, so that the first run need not."
.venv/bin/python -m compileall -q uoclust local
.venv/bin/uoclust compile
.venv/bin/uoclust fetch segmentation &>/dev/null ||
  echo "$0: could not fetch the segmentation network; diarize will try again, and works without it" >&2
echo "Installed. The command is $PWD/.venv/bin/uoclust"
