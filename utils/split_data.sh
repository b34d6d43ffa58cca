#!/usr/bin/env bash
# `uoclust data split`, under its Kaldi name. See --help.
# shellcheck source=utils/locate.sh
. "$(dirname "$(readlink -f "$0")")/locate.sh"
exec "${uoclust[@]}" data split "$@"
