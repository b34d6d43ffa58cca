#!/usr/bin/env bash
# Add the speech of DATA to an earlier result, without the old audio.
command=update operands="OLD_OUT DATA OUT"
example="exp/monday data/tuesday exp/tuesday"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
