#!/usr/bin/env bash
# The MoGMM paper's CSJ experiment on any part of LibriSpeech (OpenSLR 12).
# Usage: run.sh [options] /path/to/LibriSpeech/train-clean-100
stage=0
stop_stage=9
nj=4
cmd=                        # default: train_cmd, from cmd.sh
dir=                        # where data/ and exp/ go; default: beside this script
seeds=                      # default: as in the settings
mogmm_conf=conf/mogmm.conf  # its lines win over those of conf/mogmm.conf; relative to this script
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=local/recipe.sh
. "$here/../../local/recipe.sh"
feats=$dir/data/all_feats/feats.scp ubm=$dir/exp/ubm/ubm.npz

if at_stage 0 "Draw sets shaped like CSJ-1 to CSJ-5"; then
  prepare
fi

if at_stage 1 "Compute the papers' features"; then
  step make_feats "$dir/data/all" "$dir/data/all_feats"
fi

if at_stage 2 "Train a UBM on other speakers"; then
  train_ubm "$dir/data/ubm"
fi

if at_stage 3 "Gibbs and VB: run on every set, and keep the best runs"; then
  protocol mogmm sample --conf "$mogmm_conf" ${seeds:+--seeds "$seeds"} --ubm "$ubm" --feats "$feats" "$dir"/data/sets/*
  protocol mogmm best --ubm "$ubm" --feats "$feats" "$dir"/data/sets/*
fi

if at_stage 4 "Gibbs and VB: score every run"; then
  protocol mogmm score --feats "$feats" "$dir"/data/sets/*
fi

if at_stage 5 "Table 2 of the MoGMM paper"; then
  protocol mogmm table --corpus Libri
  cat "$dir/exp/mogmm/RESULTS.md"
fi

if at_stage 6 "The default method on one set, and its report"; then
  echo "The shipped network was trained on speakers of this corpus, so this score is no measure of accuracy."
  drawn=("$dir"/data/sets/csj[1-3]-1) # a small copy may lack the larger sets
  report_on "${drawn[-1]}"
fi
