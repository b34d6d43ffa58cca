#!/usr/bin/env bash
# Cluster the utterances of DATA by speaker.
command=cluster operands="DATA OUT"
example="--nj 8 data/talks exp/speakers"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
