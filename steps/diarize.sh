#!/usr/bin/env bash
# Say who spoke when in the recordings of DATA.
command=diarize operands="DATA OUT"
example="--reco2num-spk data/calls/reco2num_spk --rttm-channel 0 data/calls exp/calls"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
