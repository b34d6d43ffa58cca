# shellcheck shell=bash
# Puts uoclust, its steps and its utilities on PATH. Source it from anywhere.
UOCLUST_ROOT=$(CDPATH='' cd -P "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export UOCLUST_ROOT
export PATH="$UOCLUST_ROOT/.venv/bin:$UOCLUST_ROOT/steps:$UOCLUST_ROOT/utils:$PATH"
export PYTHONPATH="$UOCLUST_ROOT${PYTHONPATH:+:$PYTHONPATH}"
export LC_ALL=C
