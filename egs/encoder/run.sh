#!/usr/bin/env bash
# Train the speaker network and the speech detector on one CPU core. A killed stage goes on from its checkpoint.
# The corpus directory holds LibriSpeech, speechocean762, an4, commonvoice-train, noise/esc10 and responses/loudspeaker,
# as python -m benchmarks.corpora writes them.
# Usage: run.sh [options] /path/to/corpora
stage=0
stop_stage=9
nj=1
cmd=        # default: train_cmd, from cmd.sh
dir=        # where data/ and exp/ go; default: beside this script
data=       # to learn from your own data directory instead, name it here and start at --stage 1
noises=     # a folder of sounds without speech; default: the corpus directory's, if one is given
responses=  # a folder of impulse responses; likewise
settings=   # the speaker network's settings; default: conf/speaker.conf
init=       # weights to fine-tune: shipped.npz, or an earlier run's exp/speaker.npz
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=local/recipe.sh
. "$here/../../local/recipe.sh"
settings=$(absolute "${settings:-$here/conf/speaker.conf}")

# encoder STAGE ARGUMENT...
encoder() {
  escape_for_launcher "$python" local/main.py "$1" "$dir/exp" "${@:2}" \
    --noises="$(absolute "${noises:-${corpus:+$corpus/noise/esc10}}")" \
    --responses="$(absolute "${responses:-${corpus:+$corpus/responses/loudspeaker}}")"
  launch "$dir/exp/log/$1.log" "${escaped[@]}"
}

if at_stage 0 "List the utterances and their speakers"; then
  prepare
fi

if at_stage 1 "Store the audio, with its speech labels and pitch marks"; then
  encoder store --data "$(absolute "${data:-$dir/data/train}")"
fi

if at_stage 2 "Render it at other pitches and speeds, in rooms and through codecs"; then
  encoder pool --config "$settings"
fi

if at_stage 3 "Train the speaker network on pairs; exp/log/pairs.log shows the progress"; then
  encoder pairs --config "$settings" --init="$(absolute "$init")"
fi

if at_stage 4 "Refine it by a softmax over all voices"; then
  encoder speaker --config "$settings"
  echo "Give $dir/exp/speaker.onnx to uoclust as --onnx."
fi

if at_stage 5 "Train the speech detector"; then
  encoder detector --config "$here/conf/detector.conf"
fi
