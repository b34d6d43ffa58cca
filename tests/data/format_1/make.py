"""Make the models of format 1 again, with release 0.1.0. From the root of the repository:

    git worktree add --detach ../released 3a03ad7
    PYTHONPATH=.:tests .venv/bin/python tests/data/format_1/make.py ../released [NAME...]

NAME.tar.xz holds the release's whole OUT as `out`, and `voices`, which gives each voice's speaker there. Two things
differ from what the release wrote. The inputs are said to lie in /archive. And `background.nuisance` is left out where
it is the shipped background's, which takes 4 MB; `unpack` puts it back.
"""

import hashlib
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from data.format_1.inputs import INPUTS, RARE, SAMPLED, names_by_voice
from support import ROOT

from uoclust.io.tables import read_table, write_table

HERE = Path(__file__).parent
NUISANCE = "background.nuisance"
SHIPPED_NUISANCE_SHA256 = "7f424c3a9ad36e11dd4885b1291de046c89b80eecc3f123724f0ecb5a26aa14d"


def _is_shipped(nuisance):
    return hashlib.sha256(nuisance.tobytes()).hexdigest() == SHIPPED_NUISANCE_SHA256


def unpack(name, directory):
    """The release's OUT, and each voice's speaker in it."""
    with tarfile.open(HERE / f"{name}.tar.xz") as archive:
        for member in archive:
            (path := directory / member.name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    arrays = dict(np.load(model := directory / "out/model.npz"))
    if "background.means" in arrays and NUISANCE not in arrays:
        nuisance = np.load(ROOT / "uoclust/encoders/background.npz")["nuisance"]
        assert _is_shipped(nuisance), "these models need the background of release 0.1.0"
        np.savez(model, **arrays, **{NUISANCE: nuisance})
    return directory / "out", read_table(directory / "voices")


def _pack(name, work):
    def moved(data):
        return data.replace(bytes(work), b"/archive")

    def anonymous(member):
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    arrays = dict(np.load(model := work / "out/model.npz"))
    assert arrays["format"] == 1
    if NUISANCE in arrays and _is_shipped(arrays[NUISANCE]):
        del arrays[NUISANCE]
    np.savez(model, **arrays | {"facts": np.frombuffer(moved(arrays["facts"].tobytes()), np.uint8)})
    with tarfile.open(HERE / f"{name}.tar.xz", "w:xz", preset=9) as archive:
        for path in [work / "voices", *sorted((work / "out").iterdir())]:
            if path != model:
                path.write_bytes(moved(path.read_bytes()))
            archive.add(path, path.relative_to(work), filter=anonymous)


def make(name, release, work):
    def run(*arguments):
        command = [sys.executable, "-m", "uoclust", *map(str, arguments)]
        subprocess.run(command, cwd=work, env=os.environ | {"PYTHONPATH": str(release)}, check=True)

    (data, *options), truth = INPUTS[name](work / "data", later=False)
    out = work / "out"
    if name == "edited":  # a speaker renamed, a voice that was split joined again, and two voices called one
        halves = [key for key, voice in truth.items() if voice == "4"]
        write_table(work / "known", {key: ("Dee", "Dee2")[index % 2] for index, key in enumerate(halves)})
        run("cluster", data, first := work / "first", *options, "--known", work / "known")
        names = names_by_voice(first, {key: voice for key, voice in truth.items() if voice != "4"})
        merges = "--merge", "Dee2", "Dee", "--merge", names["7"], names["6"]
        run("speakers", first, out, "--rename", names["0"], "Ann", *merges)
    else:
        run(*(["diarize", "--link"] if name == "linked" else ["cluster"]), data, out, *options)
    names = names_by_voice(out, truth)
    assert len(set(names.values())) == len(names) - (name == "edited"), "the release joined two voices"
    if name.startswith("many"):
        sampled = np.array(list(truth.values()))[np.load(out / "model.npz")["sample"]]
        assert len(sampled) == SAMPLED < len(truth)
        assert set(sampled).isdisjoint(RARE)
    write_table(work / "voices", names)
    _pack(name, work)


if __name__ == "__main__":
    for name in sys.argv[2:] or INPUTS:
        with tempfile.TemporaryDirectory() as work:
            make(name, Path(sys.argv[1]).resolve(), Path(work).resolve())
