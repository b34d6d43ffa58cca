import os
import sys

import numpy as np
import soundfile
from support import conversation, embeddings, make_feats_dir, make_vectors_dir, shell

from uoclust.evidence.embedding.inference import DENSE
from uoclust.io.tables import write_table

COMMANDS = """
cluster voices audio
cluster voices known --known known.txt --min-speakers 4 --background shipped
cluster feats from_feats
cluster small from_small --vectors small/vectors.scp --max-speakers 3
cluster large.npy from_large --num-speakers 12
cluster voices dpmm --method dpmm --split-merge 2 --anneal 3 --min-speakers 2 --known known.txt
cluster feats dpmm_locally --method dpmm
cluster feats bic --method bic
cluster feats gibbs --method mogmm-gibbs --num-speakers 4 --start paper --sweeps 2
cluster feats vb --method mogmm-vb --num-speakers 4 --components 2
cluster voices dp --method dp-mogmm --sweeps 1 --components 2 --split-merge 2
diarize talk.wav turns --activity detector
diarize talk.wav two --activity detector --num-speakers 2 --exclusive --link
update audio talk.wav updated
update audio talk.wav identified --identify
update from_large small grown --vectors small/vectors.scp
audit voices audit --speakers speakers.txt
find audio talk.wav
report audio
report turns
features voices paper
features voices fbank --fbank-config fbank.conf
vad paper voiced
embed voices embedded
"""
# One process, to import once. The second dpmm takes the path for archives.
RUN_ALL = """
import sys
from uoclust import cli
from uoclust.methods import dpmm
dpmm.EXACT = 10
for command in sys.argv[1:]:
    cli.run(command.split())
"""


def test_no_command_compiles_after_it(voices, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    done = shell(sys.executable, "-m", "uoclust", "compile", cwd=tmp_path, env=environment)
    assert (done.stdout + done.stderr, os.listdir(tmp_path)) == ("", ["cache"])
    compiled = set(tmp_path.rglob("*.nbc"))
    assert compiled

    make_feats_dir(tmp_path / "feats")
    make_vectors_dir(tmp_path / "small", *embeddings())
    np.save(tmp_path / "large.npy", embeddings(speakers=10, each=DENSE // 9)[0].astype(np.float32))
    soundfile.write(tmp_path / "talk.wav", conversation([0, 3], 6)[0], 16000)
    write_table(tmp_path / "known.txt", {"v0-0": "Ann", "v0-1": "Ann"})
    write_table(tmp_path / "speakers.txt", {path.stem: path.stem[:2] for path in voices.iterdir()})
    (tmp_path / "fbank.conf").write_text("--snip-edges=false\n--dither=0\n")
    (tmp_path / "voices").symlink_to(voices)
    commands = COMMANDS.strip().splitlines()
    shell(sys.executable, "-c", RUN_ALL, *commands, cwd=tmp_path, env=environment)
    assert set(tmp_path.rglob("*.nbc")) == compiled
