#!/usr/bin/env bash
# Add the speech of DATA to an earlier result, without the old audio. Without OUT, it is updated in place.
command=update operands="OLD_OUT DATA [OUT]"
example="exp/monday data/tuesday exp/tuesday"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
if [[ $# == 2 || -f $out ]]; then
  [ -f "$1/model.npz" ] || fail "$1 has no model.npz; give the result to update first"
  out=$1
fi
run_step "$@"
