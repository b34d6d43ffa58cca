"""Our steps inside someone else's Kaldi recipe."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
from support import ROOT, make_feats_dir, read_all, scored, shell, snapshot

from uoclust.io.tables import read_table, write_speaker_tables, write_table

# Stands in for queue.pl and slurm.pl where they differ most from a local launcher: jobs inherit only PATH, source
# ./path.sh, get their number from the environment, and run from a script that is pasted together.
QUEUE = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do echo "$1 $2" >> options_seen; shift 2; done
[[ $1 == *=* ]] || set -- NONE=1 "$@"
name=${1%%=*} range=${1#*=} log=$2; shift 2
command=
for word; do if [[ $word =~ ^[^[:space:]]+$ ]]; then command+="$word "; else command+="\\"$word\\" "; fi; done
echo ". ./path.sh; ( ${command//$name/\\$TASK} ) > \\"${log//$name/\\$TASK}\\" 2>&1" > job.sh
mkdir -p "$(dirname "$log")"
for task in $(seq "${range%:*}" "${range#*:}"); do env -i PATH="$PATH" TASK="$task" bash job.sh || exit 1; done
"""
RUN = """set -e
. ./cmd.sh
"$1/steps/cluster.sh" --nj 3 --cmd "$train_cmd" --method bic --num-speakers 3 --source "$2" data/train exp/speakers
"$1/steps/relabel_data_dir.sh" data/train exp/speakers data/by_speaker
cd data/by_speaker
compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp ark,scp:cmvn.ark,cmvn.scp
apply-cmvn --utt2spk=ark:utt2spk scp:cmvn.scp scp:feats.scp ark:normalised.ark
LC_ALL=C sort -k2 utt2spk | cmp - utt2spk
"""


@pytest.mark.parametrize("source", ["audio", "feats"])
def test_one_line_in_a_foreign_recipe(source, kaldi, voices, tmp_path):
    checkout, recipe = tmp_path / "my checkout", tmp_path / "my recipe"
    checkout.mkdir()
    for name in ("steps", "utils"):
        shutil.copytree(ROOT / name, checkout / name)
    (checkout / "uoclust").symlink_to(ROOT / "uoclust")
    for name, text in {
        "utils/queue.pl": QUEUE,
        "utils/parse_options.sh": "exit 9",
        "tools/decode": '#!/bin/sh\ncat "$1"\n',
        "path.sh": "export PATH=$PWD/utils:$PWD/tools:$PATH PYTHONPATH=$PWD LD_PATH=$UNSET\ncmd=theirs; command=theirs",
        "cmd.sh": 'export train_cmd="queue.pl --mem 4G --config conf/queue.conf"',
        "run.sh": RUN,
    }.items():
        (recipe / name).parent.mkdir(parents=True, exist_ok=True)
        (recipe / name).write_text(text)
        (recipe / name).chmod(0o755)
    data, truth = recipe / "data/train", {path.stem: path.stem[:2] for path in voices.iterdir()}
    data.mkdir(parents=True)
    write_speaker_tables(data, dict.fromkeys(truth, "v"))
    write_table(data / "wav.scp", {key: f"decode {voices / key}.wav |" for key in truth})
    write_table(data / "text", dict.fromkeys(truth, "some words"))
    kaldi(
        "PATH=$PWD/tools:$PATH compute-mfcc-feats scp:data/train/wav.scp ark:- |"
        'copy-feats --compress=true ark:- "ark,scp:$PWD/mfcc.ark,data/train/feats.scp" &&'
        "compute-vad scp:data/train/feats.scp ark,scp:vad.ark,data/train/vad.scp",
        recipe,
    )
    before = snapshot(data)
    shell("bash", "run.sh", checkout, source, cwd=recipe)
    assert scored(truth, recipe / "exp/speakers").k == 1
    assert snapshot(data) == before
    assert "--mem 4G" in (recipe / "options_seen").read_text()
    shell(ROOT / "utils/validate_data_dir.sh", "data/by_speaker", cwd=recipe)
    assert sorted(read_table(recipe / "data/by_speaker/utt2orig").values()) == sorted(truth)
    assert len(read_all(recipe / "data/by_speaker/normalised.ark")) == 12


@pytest.mark.parametrize("command", ["cluster", "features"])
def test_a_full_disk_leaves_the_earlier_output_intact(command, voices, uoclust, tmp_path):
    uoclust(command, voices, tmp_path / "out")
    before = snapshot(tmp_path / "out")

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    done = shell(
        sys.executable,
        "-B",
        "-m",
        "uoclust",
        command,
        voices,
        "out",
        "--skip-bad",
        cwd=tmp_path,
        preexec_fn=fill,
        status=1,
    )
    assert "File too large" in done.stderr
    assert snapshot(tmp_path / "out") == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_the_earlier_output_intact(number, uoclust, tmp_path):
    make_feats_dir(tmp_path / "data")
    command = ["cluster", tmp_path / "data", tmp_path / "out", "--method", "dpmm"]
    uoclust(*command)
    before = snapshot(tmp_path / "out")
    slow = [*command, "--sweeps", 10**7, "--chains", 2, "--feats", "ark:touch begun; cat data/feats.ark |"]
    process = subprocess.Popen(
        [sys.executable, "-m", "uoclust", *map(str, slow)],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "begun").exists():
        assert process.poll() is None
        time.sleep(0.05)
    time.sleep(2)
    os.kill(process.pid, number)
    assert process.communicate(timeout=60)[1] == "uoclust: interrupted; run it again to go on\n"
    assert process.returncode == 130
    assert before.items() <= snapshot(tmp_path / "out").items()
