#!/usr/bin/env bash
# The UO-DPMM paper's experiment on speechocean762 (OpenSLR 101), an open corpus of short read utterances.
# Usage: run.sh [options] /path/to/speechocean762
stage=0
stop_stage=9
nj=4
cmd=                      # default: train_cmd, from cmd.sh
dir=                      # where data/ and exp/ go; default: beside this script
seeds=                    # default: as in the settings
dpmm_conf=conf/dpmm.conf  # its lines win over those of conf/dpmm.conf; relative to this script
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=local/recipe.sh
. "$here/../../local/recipe.sh"
eval1=$dir/data/eval1_feats eval2=$dir/data/eval2_feats
dpmm=(--conf "$dpmm_conf" ${seeds:+--seeds "$seeds"})

if at_stage 0 "Draw sets shaped like the paper's Eval. 1 and Eval. 2"; then
  prepare
fi

if at_stage 1 "Compute the papers' features"; then
  for set in eval1 eval2; do step make_feats "$dir/data/$set" "$dir/data/${set}_feats"; done
fi

if at_stage 2 "UO-DPMM: tune on Eval. 1"; then
  protocol dpmm sample_grid "${dpmm[@]}" "$eval1"
  protocol dpmm score_grid "$eval1"
  protocol dpmm choose
  cat "$dir/exp/dpmm/tuned.conf"
fi

if at_stage 3 "UO-DPMM and BIC: run on both sets, and keep each set's best run"; then
  protocol dpmm sample "${dpmm[@]}" "$eval1" "$eval2"
  protocol dpmm best "$eval1" "$eval2"
fi

if at_stage 4 "UO-DPMM and BIC: score every run"; then
  protocol dpmm score "$eval1" "$eval2"
fi

if at_stage 5 "Table 2 of the UO-DPMM paper"; then
  protocol dpmm table
  cat "$dir/exp/dpmm/RESULTS.md"
fi

if at_stage 6 "The default method on one set, and its report"; then
  echo "The shipped network was trained on speakers of this corpus, so this score is no measure of accuracy."
  report_on "$dir/data/eval1"
fi
