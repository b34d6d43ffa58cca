#!/usr/bin/env bash
# Write OUT/report.html. It is one job, whatever --nj says.
command=report operands="OUT"
example="--input data/talks --reference data/talks/utt2spk exp/speakers"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
