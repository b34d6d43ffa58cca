#!/usr/bin/env bash
# The MoGMM paper's CSJ experiment on any part of LibriSpeech (OpenSLR 12).
# Usage: run.sh [options] /path/to/LibriSpeech/train-clean-100
stage=0
stop_stage=9
nj=4
cmd=  # default: train_cmd, from cmd.sh
dir=  # where data/ and exp/ go; default: beside this script
seeds=50
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=local/recipe.sh
. "$here/../../local/recipe.sh"

if at_stage 0 "Draw sets shaped like CSJ-1 to CSJ-5"; then
  prepare
fi

if at_stage 1 "Compute the papers' features"; then
  step make_feats "$dir/data/all" "$dir/data/all_feats"
fi

if at_stage 2 "Table 2 of the MoGMM paper, with a UBM from other speakers"; then
  mogmm_table "$dir/data/ubm" --corpus Libri --seeds "$seeds" \
    --feats "$dir/data/all_feats/feats.scp" "$dir"/data/sets/*
fi

if at_stage 3 "The default method on one set, and its report"; then
  echo "The shipped background model has heard speakers of this corpus, so this score is no measure of accuracy."
  report_on "$dir/data/sets/csj3-1"
fi
