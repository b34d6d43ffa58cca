# shellcheck shell=bash
# Running commands through $cmd. The caller sets cmd, nj and num_threads.

# Sets `escaped` to the arguments, spelt so that they reach the job unchanged. Launchers join their arguments, replace
# the job variable wherever it occurs and hand the result to bash, so anything unusual is written in hexadecimal.
escape_for_launcher() {
  local LC_ALL=C word spelt index
  escaped=()
  for word; do
    if [[ $word =~ ^[A-Za-z0-9_./=:,+-]+$ && $word != *JOB* ]]; then
      escaped+=("$word")
      continue
    fi
    spelt=
    for ((index = 0; index < ${#word}; index++)); do
      if [[ ${word:index:1} == [A-IK-Za-z0-9_./=:,+-] ]]; then
        spelt+=${word:index:1}
      else
        printf -v spelt '%s\\x%02x' "$spelt" $(($(printf %d "'${word:index:1}") & 255))
      fi
    done
    escaped+=("\$'$spelt'")
  done
}

# launch ARGUMENT...: call $cmd, whose value may carry options of its own.
# shellcheck disable=SC2154
launch() {
  local launcher
  read -r -a launcher <<<"$cmd"
  [ -x "$cmd" ] && launcher=("$cmd")
  if ! PATH=$PATH:$uoclust_root/utils command -v "${launcher[0]:-}" >/dev/null; then
    echo "$0: cannot find the launcher '$cmd'; check --cmd and path.sh" >&2
    return 1
  fi
  [ "$num_threads" = 1 ] || launcher+=(--num-threads "$num_threads")
  UOCLUST_SLOTS=1 PATH=$PATH:$uoclust_root/utils "${launcher[@]}" "$@"
}

# run_job LOG WORD...: one job, of words already escaped. Sets `said` to what it printed.
run_job() {
  rm -f -- "$1"
  launch "$@" || return
  said=$(grep -av '^#' -- "$1") || true
}

# fan_out LOG_DIR PROGRAM ARGUMENT...: run a uoclust program through $cmd, with its parallel phases spread over jobs.
fan_out() {
  # The first job leaves the input's tables here, checked, for the others. No other run may take them for its own.
  local handover=$1/.input.$$.$RANDOM status=0
  rm -rf -- "$1"/.input.*
  alternate "$@" --threads "$num_threads" "--handover=$handover" || status=$?
  rm -rf -- "$handover"
  return "$status"
}

# With --plan, the program does its serial work and then names the next phase with parts left, or finishes.
# If it also names a folder in .work, beside LOG_DIR, that holds all that the jobs need.
# shellcheck disable=SC2154
alternate() {
  local logs=$1 variable=JOB round=0 phase parts folder jobs program finished=' '
  shift
  while [[ $logs == *$variable* ]]; do variable+=X; done
  escape_for_launcher "$@"
  program=("${escaped[@]}")
  while true; do
    run_job "$logs/serial.$((++round)).log" "${program[@]}" --plan "$nj" || return
    if ! [[ $said =~ (^|$'\n')next\ phase:\ ([a-z0-9]+)\ ([0-9]+)\ ?([a-z0-9.]*) ]]; then
      [ -z "$said" ] || echo "$said" >&2
      return 0
    fi
    phase=${BASH_REMATCH[2]} parts=${BASH_REMATCH[3]} folder=${BASH_REMATCH[4]}
    if [[ $finished == *" $phase "* ]]; then
      echo "$0: the jobs of '$phase' left no usable results. They need this directory on a shared file system," \
        "and input that is the same each time it is read." >&2
      return 1
    fi
    jobs=$((parts < nj ? parts : nj))
    if [ -n "$folder" ]; then
      escape_for_launcher "${uoclust[@]}" job "$(dirname -- "$logs")/.work/$folder"
      escaped+=("$variable" "$jobs" "$num_threads")
    else
      escaped=("${program[@]}" --share "$phase" "$variable" "$jobs")
    fi
    launch "$variable=1:$jobs" "$logs/$phase.$variable.log" "${escaped[@]}" || return
    finished+="$phase "
  done
}
