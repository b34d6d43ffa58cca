#!/usr/bin/env bash
# Fit the numbers of the default method and of diarization. README.md says what the corpus directory holds.
# Usage: run.sh [options] /path/to/sets
stage=0
stop_stage=9
nj=1
cmd=             # default: train_cmd, from cmd.sh
dir=             # where exp/ goes; default: beside this script
sets=            # default: conf/sets
generations=50   # of each search
conversations=200
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=local/recipe.sh
. "$here/../../local/recipe.sh"
sets=$(absolute "${sets:-$here/conf/sets}")

# calibration STAGE ARGUMENT...
calibration() {
  fan_out "$dir/exp/log" "$python" local/main.py "$1" "$dir/exp" --sets "$sets" "${@:2}"
}

# conversations STAGE ARGUMENT...
conversations() {
  fan_out "$dir/exp/log" "$python" local/conversation_stages.py "$1" "$dir/exp" --conversations "$conversations" "${@:2}"
}

if [ -n "$corpus" ] && ((stage <= 4 && stop_stage >= 4)); then # not only after the long search
  for folder in timings noise responses music; do
    [ -d "$corpus/$folder" ] || parse_fail "stage 4 needs $corpus/$folder; see docs/data.md, or give --stop-stage 3"
  done
fi

if at_stage 0 "Embed each set as it is, cut short, joined up and through a telephone line"; then
  [ -n "$corpus" ] || parse_fail "give the directory of the sets; see --help"
  calibration embed --corpus "$corpus"
fi

if at_stage 1 "Search for the numbers that decide labels: on everything, and without each fold"; then
  calibration search --generations "$generations"
fi

if at_stage 2 "Fit the confidence, the count's interval and the margin for naming"; then
  calibration doubt --generations "$generations"
fi

if at_stage 3 "Measure each fold with the fit that left it out"; then
  calibration report
  cat "$dir/exp/RESULTS.md"
fi

if at_stage 4 "Simulate conversations, fit where speech is found in them, and embed that"; then
  [ -n "$corpus" ] || parse_fail "give the directory of the sets; see --help"
  "${uoclust[@]}" fetch segmentation >/dev/null
  conversations activity --corpus "$corpus"
  conversations hear --corpus "$corpus"
fi

if at_stage 5 "Search for the numbers of diarization, and of linking"; then
  conversations turns --generations "$generations"
fi

if at_stage 6 "Plant second voices, copies and wrong labels; fit the flags and the audit, and measure them"; then
  [ -n "$corpus" ] || parse_fail "give the directory of the sets; see --help"
  "$python" local/checking_stage.py "$dir/exp" --sets "$sets" --corpus "$corpus" --draws "$generations"
  cat "$dir/exp/CHECKS.md"
fi
