# shellcheck shell=bash
# Kaldi-style options for recipes. Set the defaults, then source this: `--foo-bar v` sets foo_bar, which must already
# exist. `--config F` sources F first, so other options win. --help prints the comment that opens the script.
parse_fail() {
  echo "$0: $*" >&2
  exit 1
}

for ((parse_index = 1; parse_index < $#; parse_index++)); do
  if [ "${!parse_index}" = --config ]; then
    parse_next=$((parse_index + 1))
    [ -r "${!parse_next}" ] || parse_fail "cannot read the config file ${!parse_next}"
    # shellcheck source=/dev/null
    . "${!parse_next}"
  fi
done

while [[ ${1:-} == -* ]]; do
  parse_name=${1#--}
  parse_name=${parse_name//-/_}
  case $1 in
    -h | --help)
      sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
      echo; echo "Options, with their defaults:"
      sed -n -e '/^here=/q; /^[a-z_]*=/{s/^/  --/; s/=/ /; :dash' -e 's/^\(  --[a-z-]*\)_/\1-/; t dash' -e 'p;}' "$0"
      exit 0
      ;;
    *=*) parse_fail "write '${1%%=*} ${1#*=}', with a space" ;;
  esac
  [ $# -ge 2 ] || parse_fail "$1 needs a value"
  if [ "$1" != --config ]; then
    [[ $parse_name =~ ^[a-z][a-z0-9_]*$ && -n ${!parse_name+set} ]] || parse_fail "unknown option $1; see --help"
    if [[ ${!parse_name} =~ ^(true|false)$ && ! $2 =~ ^(true|false)$ ]]; then parse_fail "$1 must be true or false"; fi
    [ "$1$2" != --cmd ] || parse_fail "--cmd is empty"
    printf -v "$parse_name" %s "$2"
  fi
  shift 2
done
