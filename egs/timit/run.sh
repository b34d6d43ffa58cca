#!/usr/bin/env bash
# The papers' experiments on TIMIT (LDC93S1).
# Usage: run.sh [options] /path/to/TIMIT
stage=0
stop_stage=99
nj=4
cmd=                        # default: train_cmd, from cmd.sh
dir=                        # where data/ and exp/ go; default: beside this script
seeds=                      # of the first paper; default: as in its settings
mogmm_seeds=                # of the second; likewise
dpmm_conf=conf/dpmm.conf    # its lines win over those of conf/dpmm.conf; relative to this script
mogmm_conf=conf/mogmm.conf  # likewise, for conf/mogmm.conf
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=local/recipe.sh
. "$here/../../local/recipe.sh"
eval1=$dir/data/eval1_feats eval2=$dir/data/eval2_feats ubm=$dir/exp/ubm/ubm.npz
dpmm=(--conf "$dpmm_conf" ${seeds:+--seeds "$seeds"})

if at_stage 0 "Build Eval. 1 and Eval. 2"; then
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

if at_stage 6 "Train a UBM on Eval. 2"; then
  train_ubm "$eval2"
fi

if at_stage 7 "Gibbs and VB: run on Eval. 1, and keep the best runs"; then
  protocol mogmm sample --conf "$mogmm_conf" ${mogmm_seeds:+--seeds "$mogmm_seeds"} --ubm "$ubm" "$eval1"
  protocol mogmm best --ubm "$ubm" "$eval1"
fi

if at_stage 8 "Gibbs and VB: score every run"; then
  protocol mogmm score "$eval1"
fi

if at_stage 9 "The TIMIT row of the MoGMM paper's Table 2"; then
  protocol mogmm table --corpus TIMIT
  cat "$dir/exp/mogmm/RESULTS.md"
fi

if at_stage 10 "The default method on one set, and its report"; then
  report_on "$dir/data/eval1"
fi
