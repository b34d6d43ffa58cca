"""Writing the sets, and the sounds, timings and meetings that go with them. All audio becomes 16 kHz mono."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks import conversations
from benchmarks.corpora.layouts import LAYOUTS, files_of, missing
from benchmarks.corpora.sets import ROOMS, SETS, drawn
from egs.encoder.local.channels import convolved
from egs.encoder.local.rendering import read_sounds
from uoclust.core.arrays import Array
from uoclust.data.wav_scp import path_entry
from uoclust.features.mel import RATE
from uoclust.io.audio import FULL_SCALE, Recording, Source, resample
from uoclust.io.rttm import read_rttm
from uoclust.io.rttm_writing import write_rttm
from uoclust.io.tables import write_speaker_tables, write_table
from uoclust.runtime.atomic import staging

_LONGEST = 10 * RATE  # of an utterance that is not read speech
_ROOM_SNR = 10, 25
_VBX_FILES = {
    "xvector.ark": "exp/ES2005a.ark",
    "segments": "exp/ES2005a.seg",
    "vbx.rttm": "exp/ES2005a.rttm",
    "ref.rttm": "example/rttm/ES2005a.rttm",
}


class Preparation(NamedTuple):
    corpora: Path
    dest: Path
    seed: int

    def make(self, name: str) -> None:
        """Make `dest / name`, whole or not at all, unless it is there."""
        if (final := self.dest / name).exists():
            return
        for needed in ("noise", "responses") if name == ROOMS else ():
            self.make(needed)
        with staging(self.dest) as scratch:
            MAKERS[name](self, scratch / "new")
            final.parent.mkdir(exist_ok=True)
            (scratch / "new").rename(final)


def _read(path: Path, span: tuple[float, float] | None = None) -> Array:
    with Recording(Source(str(path))) as recording:
        first, last = recording.span(*span) if span else (0, recording.length)
        return resample(recording.read(first, last, None), recording.rate, RATE)


def _write(path: Path, samples: Array) -> None:
    """Turned down if it would clip."""
    path.parent.mkdir(parents=True, exist_ok=True)
    gain = (FULL_SCALE - 1) / peak if (peak := np.abs(samples).max(initial=0)) > FULL_SCALE else 1
    soundfile.write(path, np.rint(samples * gain).clip(max=FULL_SCALE - 1).astype(np.int16), RATE)


def _in_a_room(samples: Array, responses: list[Array], dest: Path, rng: np.random.Generator) -> Array:
    response = responses[rng.integers(len(responses))]
    samples = convolved(samples, response / np.linalg.norm(response))
    level = np.sqrt(np.mean(samples**2) / 10 ** (rng.uniform(*_ROOM_SNR) / 10))
    return samples + level * conversations.noise(dest, len(samples), rng)


def _set(name: str, job: Preparation, out: Path) -> None:
    utterances = {f"u{index:05d}": each for index, each in enumerate(drawn(job.corpora, name, job.seed))}
    responses = read_sounds(job.dest / "responses/room") if name == ROOMS else []
    longest, rng = _LONGEST if SETS[name].group in ("field", "training") else None, np.random.default_rng(job.seed)
    for key, utterance in utterances.items():
        samples = _read(utterance.audio, utterance.span)[:longest]
        _write(out / f"wav/{key}.wav", _in_a_room(samples, responses, job.dest, rng) if responses else samples)
    write_table(out / "wav.scp", {key: path_entry(f"{job.dest.resolve()}/{name}/wav/{key}.wav") for key in utterances})
    write_speaker_tables(out, {key: key for key in utterances})
    write_table(out / "ref_utt2spk", {key: utterance.speaker for key, utterance in utterances.items()})


def _folders(corpora: tuple[str, ...], job: Preparation, out: Path) -> None:
    """A folder for each, of sounds or of RTTM files."""
    for corpus, paths in {corpus: files_of(job.corpora, corpus) for corpus in corpora}.items():
        (out / corpus).mkdir(parents=True)
        for path in paths:
            if path.suffix == ".rttm":
                shutil.copyfile(path, out / corpus / path.name)
            else:
                _write(out / corpus / f"{path.stem}.wav", _read(path))


def _file(job: Preparation, corpus: str, name: str) -> Path:
    if not (path := job.corpora / LAYOUTS[corpus].folder / name).is_file():
        raise missing(job.corpora, corpus, name)
    return path


def _vbx_example(job: Preparation, out: Path) -> None:
    out.mkdir()
    for ours, theirs in _VBX_FILES.items():
        shutil.copyfile(_file(job, "vbx", theirs), out / ours)


def _ami_clips(job: Preparation, out: Path) -> None:
    clips = {path.stem: path for path in files_of(job.corpora, "ami-clips")}
    for name, path in clips.items():
        _write(out / f"{name}.flac", _read(path))
    turns = read_rttm(_file(job, "ami-clips", "tests/data/debug.train.rttm"))
    write_rttm(out / "ref.rttm", [turn for turn in turns if turn.recording in clips])


def _link(corpus: str, job: Preparation, out: Path) -> None:
    """The training recipes read these corpora whole, as they are published."""
    files_of(job.corpora, corpus)
    out.symlink_to((job.corpora / LAYOUTS[corpus].folder).resolve())


MAKERS: dict[str, Callable[[Preparation, Path], None]] = {
    **{name: partial(_set, name) for name in SETS},
    "noise": partial(_folders, ("ambient", "appliances", "esc10")),
    "responses": partial(_folders, ("loudspeaker", "room")),
    "music": partial(_folders, ("frozen-bubble", "xmoto")),
    "timings": partial(_folders, ("ami", "voxconverse")),
    "meetings/ES2005a": _vbx_example,
    "meetings/ami-clips": _ami_clips,
    **{corpus: partial(_link, corpus) for corpus in ("LibriSpeech", "an4", "speechocean762")},
}
