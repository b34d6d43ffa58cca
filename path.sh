# shellcheck shell=bash
# Puts uoclust, its steps and its utilities on PATH. Source it from anywhere.
UOCLUST_ROOT=$(CDPATH='' cd -P "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export UOCLUST_ROOT
# The scripts come last: Kaldi's steps call their own split_data.sh, and others like it, by name.
export PATH="$UOCLUST_ROOT/.venv/bin:$PATH:$UOCLUST_ROOT/steps:$UOCLUST_ROOT/utils"
export PYTHONPATH="$UOCLUST_ROOT${PYTHONPATH:+:$PYTHONPATH}"
export LC_ALL=C
