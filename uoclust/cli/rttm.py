"""Write OUT/rttm, with one line for each utterance of INPUT, from any utt2spk or labels file."""

import argparse
from pathlib import Path

import numpy as np

from uoclust.cli import inputs
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError, some, warn
from uoclust.core.texts import Texts
from uoclust.data.roster import Roster
from uoclust.data.speech import Clip, CorpusSpeech
from uoclust.io.destination import ADDITION
from uoclust.io.rttm import NO_SPEECH
from uoclust.io.tables import read_utt2spk
from uoclust.pipelines import outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser)
    parser.add_argument("speakers", type=Path, metavar="UTT2SPK", help="each utterance's speaker")
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the file")
    inputs.add_rttm_argument(parser)


def _measure(clip: Clip) -> Array:
    if clip.stored_frames() is None:
        clip.audio()
    return np.zeros(1)


def run(arguments: argparse.Namespace) -> None:
    corpus, speakers = inputs.open_corpus(arguments, "feats"), read_utt2spk(arguments.speakers)
    destination = inputs.destination(arguments, ADDITION)
    if strangers := speakers.keys() - corpus.segments.keys():
        raise InputError(f"{arguments.speakers} names {some(strangers)}, which {corpus} lacks; check the ids")
    if (missing := set(corpus.segments) - speakers.keys()) and not arguments.skip_bad:
        raise InputError(f"{arguments.speakers} lacks {some(missing)}; add them, or give --skip-bad")
    corpus.segments = corpus.segments.among(corpus.segments.ids.without(missing))
    work = inputs.execution_of(arguments).runner(
        arguments.out / ".work-rttm", lambda: (corpus.fingerprint(), sorted(missing))
    )
    speech = CorpusSpeech(corpus, work, arguments.skip_bad)
    with inputs.doing_share(work):
        if np.isnan(speech.stated_seconds()).any():
            speech.reduce("durations", _measure)
        with destination.publishing() as scratch:
            names = [speakers[key] for key in speech.keys]
            outputs.write_turns(
                scratch, Roster.of_speech(speech), Texts.of(names), np.arange(len(names)), arguments.rttm_channel
            )
        if left_out := missing | speech.skipped.keys():
            warn(f"no line for {some(left_out)}")
        print(f"{len(names) - names.count(NO_SPEECH)} turns: {arguments.out / 'rttm'}")
