# shellcheck shell=bash
# How the recipes run their jobs. Any launcher that follows Kaldi's protocol will do:
#   this machine   run_local.sh
#   Slurm          run_slurm.sh --mem 2G
#   Grid Engine    queue.pl --mem 2G     (Kaldi's; put its utils/parallel on PATH in path.sh)
export train_cmd=run_local.sh
