#!/usr/bin/env bash
# I-vectors by Kaldi's programs, from an extractor that is trained on the set itself. Writes OUT/ivectors.txt.
# Usage: ivectors.sh DATA OUT
set -euo pipefail
if [ $# -ne 2 ]; then
  echo "Usage: $0 DATA OUT" >&2
  exit 1
fi
data=$1 out=$2
gaussians=64 dimensions=100 iterations=5
mkdir -p "$out"
features=ark:$out/features.ark posteriors=ark:$out/posteriors.ark extractor=$out/extractor

compute-mfcc-feats --num-mel-bins=30 --num-ceps=20 --dither=0 "scp:$data/wav.scp" ark:- |
  add-deltas --delta-order=1 ark:- "$features"
gmm-global-init-from-feats --num-gauss=$gaussians --num-frames=60000 --num-iters=12 "$features" "$out/ubm"
gmm-global-get-post --min-post=0.025 --n=10 "$out/ubm" "$features" "$posteriors"

gmm-global-to-fgmm "$out/ubm" - | ivector-extractor-init --use-weights=false --ivector-dim=$dimensions - "$extractor"
for _ in $(seq $iterations); do
  ivector-extractor-acc-stats "$extractor" "$features" "$posteriors" "$out/statistics"
  ivector-extractor-est "$extractor" "$out/statistics" "$extractor"
done
ivector-extract "$extractor" "$features" "$posteriors" "ark,t:$out/ivectors.txt"
