"""Compile the Numba kernels of every command, by running the commands on a little synthetic speech.
The kernels are cached for this release and this kind of processor. Nothing is downloaded."""

import argparse
import io
import tempfile
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import fields
from pathlib import Path

import numpy as np
import soundfile

from uoclust import cli
from uoclust.core.options import flag
from uoclust.engine.inverted_lists import InvertedLists
from uoclust.evidence.embedding import adoption, inference
from uoclust.io.tables import write_table
from uoclust.methods import METHODS
from uoclust.pipelines.synthesis import RATE, Voice
from uoclust.runtime.runner import Runner

_VOICES, _TAKES = 2, 3
# For the methods that have these options: every kind of move, and little of each.
_BRIEF = {"num_speakers": _VOICES, "sweeps": 2, "iterations": 2, "split_merge": 2, "components": 2}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def _write_inputs() -> None:
    rng = np.random.default_rng(0)
    voices = [Voice.nth(index, _VOICES, rng) for index in range(_VOICES)]
    speech = {f"v{index}-{take}": voice.utterance(rng) for index, voice in enumerate(voices) for take in range(_TAKES)}
    Path("clips").mkdir()
    for key, samples in speech.items():
        soundfile.write(f"clips/{key}.wav", samples, RATE)
    write_table(Path("utt2spk"), {key: key.partition("-")[0] for key in speech})
    soundfile.write("talk.wav", np.concatenate(list(speech.values())), RATE)
    Path("kaldi.conf").touch()
    centres, many = (
        rng.normal(size=(2 * adoption.FEWEST_SPEAKERS, 32)),
        inference.DENSE + 1,
    )  # enough to be clustered in shards
    for name, count in (("many", many), ("few", 20)):
        noise = rng.normal(size=(count, centres.shape[1])) * rng.choice([0.3, 9], (count, 1), p=[0.95, 0.05])
        np.save(name, centres[rng.integers(len(centres), size=count)] + noise)


def _commands() -> Iterator[str]:
    yield "features clips feats --mfcc-config kaldi.conf"
    yield "ubm feats ubm --components 2"
    for name, method in METHODS.items():
        brief = [f"{flag(each.name)} {_BRIEF[each.name]}" for each in fields(method.options) if each.name in _BRIEF]
        yield f"cluster feats {name} --method {name} {' '.join(brief)}"
    yield "cluster clips supervectors --background shipped"
    yield "cluster many.npy vectors"
    yield "update vectors few.npy"
    yield "diarize talk.wav turns --activity detector --link"
    yield "audit clips audit --speakers utt2spk"
    yield "find auto talk.wav"
    yield "report auto"


def run(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        _write_inputs()
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):  # results and doubts of no interest
            for command in _commands():
                cli.run(command.split())
    InvertedLists(np.eye(32, dtype=np.float32), Runner(1))  # a command reaches these only with thousands of speakers
