#!/usr/bin/env bash
# Write OUT/rttm from any utt2spk or labels file.
command=rttm operands="DATA UTT2SPK OUT"
example="--rttm-channel 0 data/talks exp/speakers/utt2spk exp/kaldi_rttm"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
