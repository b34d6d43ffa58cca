#!/usr/bin/env bash
# Check the speakers in DATA's utt2spk against their voices, and list the suspects in OUT/suspects.tsv.
command=audit operands="DATA OUT"
example="--against data/test data/train exp/audit"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
