#!/usr/bin/env bash
# Make a Kaldi data directory with the speakers of RESULT. It is one job, whatever --nj says.
command=relabel operands="DATA RESULT OUT"
example="data/talks exp/speakers data/talks_by_speaker"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
