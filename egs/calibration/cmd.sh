# shellcheck shell=bash
# The top-level cmd.sh sets train_cmd and lists the launchers. Set it below to change this recipe alone.
# shellcheck source=cmd.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../cmd.sh"
