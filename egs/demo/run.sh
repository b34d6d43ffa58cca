#!/usr/bin/env bash
# Every stage, on synthetic voices made on the spot. Nothing is downloaded.
# Usage: run.sh [options]
stage=0
stop_stage=9
nj=2
cmd=  # default: train_cmd, from cmd.sh
dir=  # where data/ and exp/ go; default: beside this script
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=local/recipe.sh
. "$here/../../local/recipe.sh"
data=$dir/data exp=$dir/exp

if at_stage 0 "Synthesise the voices"; then
  "$python" local/synthesise.py "$data/voices"
fi

if at_stage 1 "Compute Kaldi MFCC and find the speech"; then
  step make_feats --mfcc-config conf/mfcc.conf "$data/voices" "$data/mfcc"
  step compute_vad "$data/mfcc" "$data/voiced"
fi

if at_stage 2 "Reduce each utterance to its statistics"; then
  step compute_stats --method dpmm "$data/voiced" "$exp/stats"
fi

if at_stage 3 "Cluster by the first paper's UO-DPMM"; then
  step cluster --method dpmm --chains 2 --split-merge 20 --stats-dir "$exp/stats" "$data/voiced" "$exp/dpmm"
fi

if at_stage 4 "Write RTTM on Kaldi's channel 0"; then
  step make_rttm --rttm-channel 0 "$data/voiced" "$exp/dpmm/utt2spk" "$exp/kaldi_rttm"
fi

if at_stage 5 "Score (synthetic voices)"; then
  step score "$data/voices/utt2spk" "$exp/dpmm/utt2spk" "$exp/dpmm"
fi

if at_stage 6 "The default method, from the audio alone, and its report"; then
  report_on "$data/voices"
fi
