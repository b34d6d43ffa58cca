#!/usr/bin/env bash
# Train the default method's background model. The corpus directory holds LibriSpeech, speechocean762 and an4.
# Usage: run.sh [options] /path/to/corpora
stage=0
stop_stage=9
nj=1
cmd=   # default: train_cmd, from cmd.sh
dir=   # where data/ and exp/ go; default: beside this script
data=  # to learn from your own data directory instead, name it here and start at --stage 1
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=local/recipe.sh
. "$here/../../local/recipe.sh"

if at_stage 0 "List the utterances and their speakers"; then
  prepare
fi

if at_stage 1 "Train"; then
  escape_for_launcher "$python" local/train.py "$(absolute "${data:-$dir/data/train}")" "$dir/exp"
  launch "$dir/exp/log/train.log" "${escaped[@]}"
  echo "Give $dir/exp/background.npz to uoclust as --background."
fi
