"""What each command and step costs on a tiny and on a huge data directory, and the speed of reading archives."""

import subprocess
from pathlib import Path

import numpy as np
import soundfile

from benchmarks import harness
from benchmarks.harness import ROOT, UOCLUST, timed, unpacked, whole_process
from uoclust.io.archives import ArchiveIndex, ArchiveReader
from uoclust.io.tables import read_table, write_speaker_tables, write_table

STEPS = {
    "features": "make_feats",
    "vad": "compute_vad",
    "stats": "compute_stats",
    "ubm": "train_ubm",
    "relabel": "relabel_data_dir",
    "rttm": "make_rttm",
}


def _directory(count: int, name: str) -> Path:
    """Half-second pieces of real speech; past 3,000 or so they repeat."""
    paths, data = list(read_table(unpacked("libri-10x20") / "wav.scp").values()), harness.fresh(name) / "data"
    data.mkdir()
    starts = [
        (index, start / 2)
        for index, path in enumerate(paths)
        for start in range(int(soundfile.info(path).duration * 2))
    ]
    pieces = {f"s{n % 200:03d}-{n:06d}": starts[n % len(starts)] for n in range(count)}
    write_table(data / "wav.scp", {f"r{index}": paths[index] for index, _ in pieces.values()})
    write_table(data / "segments", {key: f"r{index} {start} {start + 0.5}" for key, (index, start) in pieces.items()})
    write_speaker_tables(data, {key: key[:4] for key in pieces})
    return data


def _calls(data: Path) -> dict[str, list[object]]:
    work = data.parent
    scp = ["--method", "dpmm"]
    return {
        "features": ["features", data, work / "feats"],
        "vad": ["vad", work / "feats", work / "vad"],
        "stats --method dpmm": ["stats", *scp, work / "feats", work / "stats"],
        "ubm": ["ubm", work / "feats", work / "ubm"],
        "cluster --method dpmm": ["cluster", *scp, work / "feats", work / "dpmm"],
        "cluster": ["cluster", data, work / "out"],
        "update --identify": ["update", "--identify", work / "out", data, work / "identified"],
        "diarize": ["diarize", data, work / "turns"],
        "rttm": ["rttm", data, work / "out/utt2spk", work / "rttm"],
        "score": ["score", data / "utt2spk", work / "out/utt2spk"],
        "relabel": ["relabel", work / "feats", work / "out", work / "relabelled"],
        "report": ["report", work / "out"],
        "speakers": ["speakers", "--rename", "spk0001", "Ann", work / "out", work / "renamed"],
        "data validate": ["data", "validate", work / "feats"],
        "data fix": ["data", "fix", work / "relabelled"],
        "data split": ["data", "split", work / "feats", 20, work / "split"],
        "data subset": ["data", "subset", "--count", 5000, work / "feats", work / "subset"],
        "data combine": ["data", "combine", work / "both", work / "feats", work / "subset"],
    }


def commands() -> None:
    """A step gets two jobs of one thread, and a command two threads."""
    harness.use_cores(2)
    rows: dict[str, list[object]] = {}
    for count in (10, 100_000):
        for name, (command, *arguments) in _calls(data := _directory(count, "commands")).items():
            direct = whole_process(*UOCLUST, command, *arguments, repeats=2 if count == 10 else 1)
            step, through = ROOT / f"steps/{STEPS.get(str(command), command)}.sh", ""
            if step.exists():
                if command == "stats":
                    arguments[-1] = data.parent / "other_stats"
                words = [word for each in arguments for word in ([each, "true"] if each == "--identify" else [each])]
                words += [data.parent / "scored"] * (command == "score")
                through = f"{whole_process(step, '--nj', 2, *words, repeats=1).seconds:.2f} s"
            rows.setdefault(name, []).extend([direct, through])
    header = ["", "10 utterances: command", "step", "100,000: command", "step"]
    harness.show(header, [[name, *cells] for name, cells in rows.items()])


def reading() -> None:
    harness.need("copy-feats")
    whole_process(*UOCLUST, "features", unpacked("libri-20xall"), out := harness.fresh("reading"), repeats=1)
    compress = ["copy-feats", "--compress=true", f"scp:{out}/feats.scp", f"ark,scp:{out}/small.ark,{out}/small.scp"]
    subprocess.run(compress, check=True, capture_output=True)
    theirs = whole_process("copy-feats", f"scp:{out}/small.scp", "ark:/dev/null").seconds
    reader = ArchiveReader()
    ours = timed(
        lambda: np.sum([len(reader.read(entry)) for entry in ArchiveIndex(f"{out}/small.scp").entries.values()])
    )[0]
    harness.race("Reading 1.4 M compressed frames", "copy-feats", theirs, ours)


if __name__ == "__main__":
    harness.main(commands, reading)
