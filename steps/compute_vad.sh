#!/usr/bin/env bash
# Mark the frames of speech by their energy, into a new data directory.
command=vad operands="DATA OUT"
example="data/talks_mfcc data/talks_voiced"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
