#!/usr/bin/env bash
# Train a universal background model, OUT/ubm.npz, for cluster.sh --ubm.
command=ubm operands="DATA OUT"
example="--components 2 data/train_feats exp/ubm"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
