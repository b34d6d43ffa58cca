# shellcheck shell=bash
# Queued jobs source this file: add whatever else they need here.
# shellcheck source=path.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../path.sh"
