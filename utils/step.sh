# shellcheck shell=bash
# What every step shares. A step sets `command` (of uoclust), `operands` and `example`, then sources this file, which
# leaves the operands in "$@", the last of them in `out`, and the command's own options in the array `options`.
# shellcheck source=utils/locate.sh
. "$(dirname "${BASH_SOURCE[0]}")/locate.sh"
# shellcheck source=utils/jobs.sh
. "$uoclust_root/utils/jobs.sh"

# The caller's path.sh gives the programs in its pipes and its launchers. It may set any variable, so only what it
# exports is taken.
if [ -f ./path.sh ]; then
  # shellcheck source=/dev/null
  exported=$(set --; . ./path.sh >&2; export -p) || exit
  eval "$exported" 2>/dev/null
fi
set -euo pipefail

nj=4 cmd=run_local.sh num_threads=1 options=()

# shellcheck disable=SC2154
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  cat <<EOF

Usage: $0 [options] $operands
 e.g.: $0 $example

  --nj N             parallel jobs (default: $nj); results do not depend on it
  --cmd CMD          the launcher, with its options (default: $cmd)
  --num-threads N    threads in each job (default: $num_threads)

Other options go to the command below. Each takes a value here: write --skip-bad true.

EOF
  "${uoclust[@]}" "$command" --help
}

fail() {
  echo "$0: $*" >&2
  exit 1
}

while [[ ${1:-} == -* ]]; do
  case $1 in
    -h | --help) usage; exit 0 ;;
    *=*) fail "write '${1%%=*} ${1#*=}', with a space, as in Kaldi's scripts" ;;
  esac
  [ $# -ge 2 ] || fail "$1 needs a value"
  case $1:$2 in
    --nj:*) nj=$2 ;;
    --cmd:*) cmd=$2 ;;
    --num-threads:*) num_threads=$2 ;;
    *:true) options+=("${1//_/-}") ;;
    *:false | *:) ;;
    *) options+=("${1//_/-}=$2") ;;
  esac
  shift 2
done
[[ $nj =~ ^[1-9][0-9]{0,5}$ && $num_threads =~ ^[1-9][0-9]*$ ]] || fail "--nj and --num-threads must be 1 or more"
[ -n "$cmd" ] || fail "--cmd is empty; source cmd.sh first"
# DATA may be several audio files, and an operand in brackets may be left out.
needed=$(wc -w <<<"${operands%%[*}")
if [[ $# -lt $needed || ($# -gt $needed && $operands != *DATA*) ]]; then
  usage >&2
  fail "expected $operands after the options, but got $# arguments"
fi
out=${!#}

run_step() {
  [[ -d $out || ! -e $out ]] || fail "$out is a file, and is left as it is; if you forgot OUT, add a directory after it"
  # Job nodes often have no network, so a published model is fetched here.
  local option finds_speech=false
  if [ "$command" = diarize ] || [[ $command == update && -f $1/segments ]]; then finds_speech=true; fi
  for option in ${options[@]+"${options[@]}"}; do
    [[ $option != --activity=* && $option != --vectors=* ]] || finds_speech=false
    [[ $option != --onnx=* && $option != --activity=segmentation ]] || "${uoclust[@]}" fetch -- "${option#*=}" >/dev/null || return
  done
  # Without it the jobs use the shipped detector, and say so.
  ! $finds_speech || "${uoclust[@]}" fetch segmentation &>/dev/null || true
  # Two updates of one result would read each other's logs, so the second waits.
  if [[ $command == update && $1 -ef $out ]]; then
    mkdir -p "$out/log"
    exec 9>>"$out/log/.lock"
    "$python" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)' 2>/dev/null || true
  fi
  fan_out "$out/log" "${uoclust[@]}" "$command" ${options[@]+"${options[@]}"} "$@"
}
