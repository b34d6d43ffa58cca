#!/usr/bin/env bash
# Score a clustering against the true speakers, into OUT/score. It is one job, whatever --nj says.
command=score operands="REF_UTT2SPK HYP_UTT2SPK OUT"
example="data/talks/utt2spk exp/speakers/utt2spk exp/speakers"
# shellcheck source=utils/step.sh
. "$(dirname "$(readlink -f "$0")")/../utils/step.sh"
escape_for_launcher "${uoclust[@]}" "$command" ${options[@]+"${options[@]}"} "--out=$out" "$1" "$2"
run_job "$out/log/score.log" "${escaped[@]}"
[ -z "$said" ] || echo "$said" >&2
cat -- "$out/score"
