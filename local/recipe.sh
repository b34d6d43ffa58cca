# shellcheck shell=bash disable=SC2154
# What every run.sh shares. It sets `here` and its options' defaults, then sources this file, which parses the options,
# makes `dir` and `corpus` (the operand, if any) absolute, and moves into the recipe's directory.
set -euo pipefail
# shellcheck source=utils/parse_options.sh
. "$here/../../utils/parse_options.sh"
[[ $stage =~ ^[0-9]+$ && $stop_stage =~ ^[0-9]+$ ]] || parse_fail "--stage and --stop-stage must be whole numbers"
stage=$((10#$stage)) stop_stage=$((10#$stop_stage)) # bash would read 08 as octal
[[ $nj =~ ^[1-9][0-9]*$ ]] || parse_fail "--nj must be 1 or more"
[ $# -le 1 ] || parse_fail "options come before the corpus; see --help"

absolute() {
  case $1 in
    '' | /*) printf %s "$1" ;;
    *) printf %s "$started_in/$1" ;;
  esac
}
started_in=$PWD
corpus=$(absolute "${1:-}")
dir=$(absolute "${dir:-$here}")
cd "$here"
# shellcheck source=/dev/null
. ./path.sh
# shellcheck source=/dev/null
. ./cmd.sh
# shellcheck source=utils/locate.sh
. "$here/../../utils/locate.sh"
# shellcheck source=utils/jobs.sh
. "$uoclust_root/utils/jobs.sh"
cmd=${cmd:-$train_cmd}
# shellcheck disable=SC2034
num_threads=1

# at_stage N TITLE: whether stage N is to run; announces it if so.
at_stage() {
  (($1 >= stage && $1 <= stop_stage)) && printf '\n== Stage %s: %s\n' "$1" "$2"
}

# step NAME ARGUMENT...: one of steps/, with the recipe's job settings.
step() {
  "$uoclust_root/steps/$1.sh" --nj "$nj" --cmd "$cmd" "${@:2}"
}

# prepare: turn the corpus into data directories, by the recipe's local/prepare.py.
prepare() {
  [ -n "$corpus" ] || parse_fail "give the path of the corpus; see --help"
  "$python" local/prepare.py "$corpus" "$dir/data"
}

# report_on DATA: cluster a set by the default method, and write the page that compares it with the true speakers.
report_on() {
  step cluster "$1" "$dir/exp/default"
  step score "$1/utt2spk" "$dir/exp/default/utt2spk" "$dir/exp/default"
  step report --input "$1" --reference "$1/utt2spk" "$dir/exp/default"
}

# train_ubm DATA: the second paper's prior, of the size that conf/ubm.conf gives.
train_ubm() {
  # shellcheck source=/dev/null
  . conf/ubm.conf
  step train_ubm --components "$components" "$1" "$dir/exp/ubm"
}

# protocol NAME STAGE ARGUMENT...: the function STAGE of local/NAME_protocol.py, through $cmd, on exp/NAME.
protocol() {
  fan_out "$dir/exp/$1/log/$2" "$python" "$uoclust_root/local/$1_protocol.py" "$2" --out "$dir/exp/$1" \
    --conf "conf/$1.conf" "${@:3}"
}
