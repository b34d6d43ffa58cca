#!/usr/bin/env bash
# Fit the default method's numbers. The corpus directory holds a labelled data directory for each line of conf/sets.
# Usage: run.sh [options] /path/to/sets
stage=0
stop_stage=9
nj=1
cmd=             # default: train_cmd, from cmd.sh
dir=             # where exp/ goes; default: beside this script
sets=            # default: conf/sets
generations=50   # of the search
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=local/recipe.sh
. "$here/../../local/recipe.sh"
sets=$(absolute "${sets:-$here/conf/sets}")

# calibration STAGE ARGUMENT...
calibration() {
  fan_out "$dir/exp/log" "$python" local/main.py "$1" "$dir/exp" --sets "$sets" "${@:2}"
}

if at_stage 0 "Embed each set as it is, cut short, joined up and through a telephone line"; then
  [ -n "$corpus" ] || parse_fail "give the directory of the sets; see --help"
  calibration embed --corpus "$corpus"
fi

if at_stage 1 "Search for the numbers that decide labels: on everything, and without each fold"; then
  calibration search --generations "$generations"
fi

if at_stage 2 "Fit the confidence, the count's interval and the margin for naming"; then
  calibration doubt --generations "$generations"
  echo "To ship $dir/exp/calibration.json, copy it to uoclust/evidence/embedding."
fi

if at_stage 3 "Measure each fold with the fit that left it out"; then
  calibration report
  cat "$dir/exp/RESULTS.md"
fi
