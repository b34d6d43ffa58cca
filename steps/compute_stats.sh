#!/usr/bin/env bash
# Reduce utterances to a method's statistics, so that several runs of cluster.sh --stats-dir can share them.
command=stats operands="DATA OUT"
example="--method dpmm data/talks exp/stats"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
run_step "$@"
