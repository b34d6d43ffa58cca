#!/usr/bin/env bash
# Extract speaker embeddings with the shipped network or another, into a new data directory with vectors.scp.
command=embed operands="DATA OUT"
example="data/talks data/talks_vectors"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
