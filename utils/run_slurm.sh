#!/usr/bin/env bash
# The $cmd launcher for Slurm: run_slurm.sh [--config F] [--mem 4G] [--max-jobs-run N] [--num-threads N] [JOB=1:N] LOG command...
# shellcheck source=utils/locate.sh
. "$(dirname "$(readlink -f "$0")")/locate.sh"
exec "${uoclust[@]}" launch slurm "$@"
