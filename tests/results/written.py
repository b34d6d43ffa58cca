"""Results written directly, so that a test chooses their turns and names."""

import numpy as np
import soundfile

from uoclust.data.folder import scan
from uoclust.io.rttm import Turn
from uoclust.io.rttm_writing import write_rttm
from uoclust.io.summary import write_summary
from uoclust.io.tables import write_speaker_tables, write_table
from uoclust.pipelines.job import Input

RATE = 8000
NAMES = {"a": 'Ann "A" <Lée> & co', "b": "李 明"}
# Bo speaks over the end of Ann's first turn.
TALK = [Turn("talk", 0.5, 4, "a"), Turn("talk", 3, 6, "b"), Turn("talk", 7, 9.25, "a")]
TWO_TALKS = [*TALK, Turn("other", 1, 2, "c"), Turn("other", 2, 5, "d")]


def key_of(turn):
    return f"{turn.recording}-{round(turn.start * 100):08d}-{round(turn.end * 100):08d}"


def write_noise(path, seconds=10, channels=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.random.default_rng(list(path.name.encode())).integers(-9000, 9000, (RATE * seconds, channels))
    soundfile.write(path, samples.astype(np.int16), RATE)
    return path


def write_diarization(directory, turns=TALK, names=NAMES, channel=None):
    """directory/out, for the audio in directory/in, which is made unless it is there."""
    folder, out = directory / "in", directory / "out"
    for recording in () if folder.exists() else {turn.recording for turn in turns}:
        write_noise(folder / f"{recording}.wav")
    out.mkdir()
    write_speaker_tables(out, {key_of(turn): turn.speaker for turn in turns})
    write_rttm(out / "rttm", turns)
    write_table(out / "segments", {key_of(turn): f"{turn.recording} {turn.start} {turn.end}" for turn in turns})
    write_table(out / "confidence", {key_of(turn): 0.9 - 0.1 * index % 0.5 for index, turn in enumerate(turns)})
    write_table(out / "names", names)
    if files := {key: source.text for key, source in scan(folder)[0].items()}:
        write_table(out / "reco2file", files)
    write_summary(out, Input(folder, channel=channel).origin(), method="diarize")
    return out


def samples_of(path, start=0, end=None):
    return soundfile.read(path, dtype="int16", start=round(start * RATE), stop=end and round(end * RATE))[0]
