"""Who spoke when, as a function."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from uoclust.core.errors import InputError
from uoclust.core.options import DiarizeOptions
from uoclust.core.texts import Texts
from uoclust.data.speech import CorpusSpeech
from uoclust.estimators.arguments import PathLike, Reading, input_of, public, word
from uoclust.io.columns import side_by_side
from uoclust.io.destination import RESULT, Destination
from uoclust.io.rttm import Turn
from uoclust.io.rttm_writing import rttm_columns
from uoclust.pipelines.diarize import checked_counts, diarize_speech, open_recordings
from uoclust.pipelines.outcome import Outcome
from uoclust.runtime.atomic import replacing
from uoclust.runtime.runner import Runner


class SpeakerTurn(NamedTuple):
    start: float  # seconds
    end: float
    speaker: str
    recording: str


class Turns(Sequence[SpeakerTurn]):
    """By recording, and then by start. Turns may overlap. `skipped` says why a recording has none."""

    def __init__(self, outcome: Outcome, inputs: list[Path]) -> None:
        self._outcome, self._inputs = outcome, [path.absolute() for path in inputs]
        rows = zip(outcome.roster.times.tolist(), outcome.labels.tolist(), outcome.roster.recordings, strict=True)
        self._turns = [SpeakerTurn(start, end, outcome.names[label], name) for (start, end), label, name in rows]
        self.speakers: list[str] = list(outcome.names)
        self.skipped: dict[str, str] = outcome.facts["skipped"]["utterances"]

    def __getitem__(self, index: Any) -> Any:
        return self._turns[index]

    def __len__(self) -> int:
        return len(self._turns)

    def __repr__(self) -> str:
        return f"<{len(self)} turns of {len(self.speakers)} speakers>"

    def records(self, rttm_channel: int | str = 1) -> list[Turn]:
        """As `score_diarization` takes them."""
        channel = word(rttm_channel, "rttm_channel")
        return [Turn(turn.recording, turn.start, turn.end, turn.speaker, channel) for turn in self._turns]

    def rttm(self, rttm_channel: int | str = 1) -> str:
        roster, speakers = self._outcome.roster, Texts.of(turn.speaker for turn in self._turns)
        columns = rttm_columns(
            roster.recordings, roster.times, speakers, Texts.of([word(rttm_channel, "rttm_channel")])
        )
        return side_by_side(columns).decode("utf-8", "surrogateescape")

    def write_rttm(self, path: PathLike, rttm_channel: int | str = 1) -> None:
        inputs = {os.path.realpath(each) for each in (*map(str, self._inputs), *self._outcome.files.values())}
        if os.path.isdir(path) or os.path.realpath(path) in inputs:
            raise InputError(f"{path} is an input or a directory; name a file for the RTTM")
        with replacing(Path(path)) as file:
            file.write(self.rttm(rttm_channel).encode("utf-8", "surrogateescape"))

    def save(self, out: PathLike, *, rttm_channel: int | str = 1) -> None:
        """Write the directory that the command would have."""
        self._outcome.publish(Destination(Path(out), RESULT, self._inputs), word(rttm_channel, "rttm_channel"))


@public
def diarize(
    audio: Any,
    *,
    num_speakers: int | None = None,
    min_speakers: int | None = None,
    max_speakers: int | None = None,
    reco2num_spk: Mapping[Any, int] | None = None,
    link: bool = False,
    exclusive: bool = False,
    activity: Path | str | None = None,
    onnx: Path | str | None = None,
    background: Path | str | None = None,
    seed: int = DiarizeOptions.seed,
    **reading: Unpack[Reading],
) -> Turns:
    """`uoclust diarize`, with its options as keywords.

    `audio` is a path or a list of paths or, with `sample_rate`, a signal, or a list or a dict of signals.
    """
    options = DiarizeOptions(
        num_speakers=num_speakers,
        min_speakers=min_speakers,
        max_speakers=max_speakers,
        exclusive=exclusive,
        activity=activity,
        onnx=onnx,
        background=background,
        seed=seed,
    )
    options.validate()
    if not isinstance(reco2num_spk, Mapping | None):
        raise InputError("reco2num_spk= must be a dict from recordings' ids to their numbers of speakers")
    corpus = open_recordings(data := input_of(audio, reading, by_recording=True))
    table = {str(key): str(count) for key, count in (reco2num_spk or {}).items()}
    counts = checked_counts(table, "reco2num_spk=", corpus) if table else {}
    outcome = diarize_speech(CorpusSpeech(corpus, Runner(), data.skip_bad), data.origin(), options, link, counts)
    return Turns(outcome, [*data.paths(), *options.paths()])
