"""The stages of egs/calibration/run.sh that fit diarization."""

import argparse
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from egs.calibration.local import diarization, talks
from egs.calibration.local.files import read_calibration, read_json, write_json
from egs.encoder.local.rendering import read_sounds
from uoclust.activity.segmentation import Decision, Segmentation
from uoclust.cli import guarded, inputs, values
from uoclust.core.arrays import ArrayDict
from uoclust.diarization.calibration import SOURCES, Numbers
from uoclust.io.hashing import digest_of
from uoclust.io.hub import fetch
from uoclust.pipelines.job import one_blas_thread
from uoclust.runtime.atomic import replacing

music = cache(read_sounds)


@one_blas_thread()
def run(arguments: argparse.Namespace) -> None:
    exp, corpus, count, generations = arguments.exp, arguments.corpus, arguments.conversations, arguments.generations
    decision, turns = exp / "activity/calibration.json", exp / "diarization/calibration.json"
    stored = [exp / "conversations" / f"{index}.npz" for index in range(count)]

    def spread(
        parts: int, compute: Callable[[int], ArrayDict], then: Callable[[list[ArrayDict]], object], *given: Path
    ) -> None:
        work = inputs.execution_of(arguments).runner(
            exp / ".work", lambda: (corpus, generations, *map(digest_of, given))
        )
        with inputs.doing_share(work):
            then(work.phase(arguments.stage, parts, compute))

    def speech_errors(index: int) -> ArrayDict:
        talk = talks.with_music(talks.simulate(corpus, index), music(corpus / "music"), index)
        return {"errors": diarization.speech_errors(talk, Segmentation(fetch("segmentation")))}

    def decide(parts: list[ArrayDict]) -> None:
        write_json(
            decision, diarization.DECISIONS[np.sum([part["errors"] for part in parts], axis=0).argmin()]._asdict()
        )

    def hear(index: int) -> ArrayDict:
        arrays = talks.hear(corpus, index, Segmentation(fetch("segmentation"), Decision(**read_json(decision))))
        with replacing(stored[index]) as file:
            np.savez(file, allow_pickle=False, **arrays)
        return {}

    def search(index: int) -> ArrayDict:
        heard, base = talks.load(stored, SOURCES[index]).values(), read_calibration(exp / "calibration.json")
        return {
            name: np.array(x) for name, x in diarization.fit_turns(SOURCES[index], heard, base, generations).items()
        }

    def conclude(parts: list[ArrayDict]) -> None:
        fits = {
            source: {name: float(x) for name, x in part.items()} for source, part in zip(SOURCES, parts, strict=True)
        }
        base = read_calibration(exp / "calibration.json")
        numbers = Numbers.of(fits["segmentation"], base)
        write_json(turns, fits)
        write_json(
            exp / "voices.json", diarization.fit_linking(talks.load(stored, "voices"), numbers, base, generations)
        )

    if arguments.stage == "activity":
        spread(count, speech_errors, decide)
    elif arguments.stage == "hear":
        spread(count, hear, len, decision)
    else:
        spread(len(SOURCES), search, conclude, exp / "calibration.json", diarization.START, *stored)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=("activity", "hear", "turns"))
    parser.add_argument("exp", type=Path)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--conversations", type=values.positive, required=True)
    parser.add_argument("--generations", type=values.positive)
    inputs.add_job_arguments(parser)
    sys.exit(guarded("calibration", lambda: run(parser.parse_args())))
