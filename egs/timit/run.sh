#!/usr/bin/env bash
# The papers' experiments on TIMIT (LDC93S1).
# Usage: run.sh [options] /path/to/TIMIT
stage=0
stop_stage=9
nj=4
cmd=                      # default: train_cmd, from cmd.sh
dir=                      # where data/ and exp/ go; default: beside this script
seeds=100                 # of the first paper
mogmm_seeds=50            # of the second
dpmm_conf=conf/dpmm.conf  # relative to this script
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=local/recipe.sh
. "$here/../../local/recipe.sh"

if at_stage 0 "Build Eval. 1 and Eval. 2"; then
  prepare
fi

if at_stage 1 "Compute the papers' features"; then
  for set in eval1 eval2; do step make_feats "$dir/data/$set" "$dir/data/${set}_feats"; done
fi

if at_stage 2 "Table 2 of the UO-DPMM paper"; then
  protocol dpmm "@$dpmm_conf" --seeds "$seeds" "$dir/data/eval1_feats" "$dir/data/eval2_feats"
fi

if at_stage 3 "The TIMIT row of the MoGMM paper's Table 2, with a UBM from Eval. 2"; then
  mogmm_table "$dir/data/eval2_feats" --corpus TIMIT --seeds "$mogmm_seeds" "$dir/data/eval1_feats"
fi

if at_stage 4 "The default method on one set, and its report"; then
  report_on "$dir/data/eval1"
fi
