#!/usr/bin/env bash
# Compute features into a new data directory. DATA is left as it is.
command=features operands="DATA OUT"
example="--mfcc-config conf/mfcc.conf data/talks data/talks_mfcc"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
