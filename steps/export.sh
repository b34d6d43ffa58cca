#!/usr/bin/env bash
# Write RESULT as a table, a data set or annotations. It is one job, whatever --nj says. Its log is beside DEST, in log/.
command="export" operands="RESULT DEST"
example="--input data/talks --format lhotse --split 80,10,10 exp/speakers exp/manifests"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
# DEST may be a file, so it cannot hold the log.
escape_for_launcher "${uoclust[@]}" "$command" ${options[@]+"${options[@]}"} "$@"
run_job "$(dirname -- "$out")/log/export.$(basename -- "$out").log" "${escaped[@]}"
echo "$said" >&2
