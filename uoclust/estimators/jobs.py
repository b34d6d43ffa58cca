"""Auditing, finding a voice, exporting and labelling, as functions."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from uoclust.core.errors import InputError
from uoclust.core.options import AutoOptions
from uoclust.data.speech import CorpusSpeech
from uoclust.estimators.arguments import PathLike, Reading, input_of, public
from uoclust.io.destination import RESULT, Destination
from uoclust.io.suspects import Suspect
from uoclust.pipelines import export as exporting
from uoclust.pipelines import find as finding
from uoclust.pipelines import label as labelling
from uoclust.pipelines.audit import Labelled, audit_speech, speakers_of
from uoclust.pipelines.job import open_corpus
from uoclust.pipelines.outcome import Outcome
from uoclust.runtime.runner import Runner

export, label = public(exporting.export), public(labelling.label)


class Suspects(list[Suspect]):
    """The likeliest fault first. `flags` has those of each utterance that has any."""

    def __init__(self, outcome: Outcome, inputs: list[Path]) -> None:
        super().__init__(outcome.suspects or ())
        self._outcome, self._inputs, self.flags = outcome, [path.absolute() for path in inputs], outcome.flags()

    def save(self, out: PathLike) -> None:
        """Write the directory that the command would have."""
        self._outcome.publish(Destination(Path(out), RESULT, self._inputs), "1")


def _labelled(utterances: Any, speakers: Any, reading: Reading) -> Labelled:
    corpus = open_corpus(data := input_of(utterances, reading), "audio")
    if isinstance(speakers, str | os.PathLike) or (speakers is None and not data.is_in_memory):
        names: Mapping[Any, Any] = speakers_of(corpus, Path(speakers) if speakers else None)
    elif isinstance(speakers, Mapping):
        names = speakers
    elif speakers is not None and (data.is_in_memory or data.files) and len(speakers) == len(corpus.segments):
        names = dict(zip(corpus.segments, speakers, strict=True))
    else:
        raise InputError("speakers= must have a speaker for each array or file, in order, or be a dict by id")
    speech = CorpusSpeech(corpus, Runner(), data.skip_bad)
    return Labelled(data, speech, {str(key): str(name) for key, name in names.items()})


@public
def audit(
    utterances: Any,
    speakers: Sequence[Any] | Mapping[Any, Any] | PathLike | None = None,
    *,
    against: Any = None,
    against_speakers: Sequence[Any] | Mapping[Any, Any] | PathLike | None = None,
    against_vectors: Any = None,
    onnx: Path | str | None = None,
    **reading: Unpack[Reading],
) -> Suspects:
    """`uoclust audit`. A directory has its own `speakers`."""
    sets, options = [_labelled(utterances, speakers, reading)], AutoOptions(onnx=onnx)
    if against is not None:
        sets.append(_labelled(against, against_speakers, {**reading, "vectors": against_vectors, "feats": None}))
    outcome = audit_speech(sets[0], sets[1] if sets[1:] else None, options)
    return Suspects(outcome, [*options.paths(), *(path for each in sets for path in each.data.paths())])


@public
def find(
    result: PathLike, sample: Any, *, top: int = finding.TOP, onnx: Path | str | None = None, **reading: Unpack[Reading]
) -> list[finding.Match]:
    """`uoclust find`. `sample` is one or more utterances of one person."""
    return finding.find(Path(result), input_of(sample, reading), top=top, onnx=onnx)
