"""Kaldi's energy VAD on the first feature. OUT becomes a data directory with vad.scp, which `cluster` obeys."""

import argparse
from pathlib import Path

from uoclust.cli import inputs
from uoclust.cli.extraction import extract
from uoclust.core.arrays import Array
from uoclust.data.speech import Clip
from uoclust.features.config import VadConfig, read_config
from uoclust.features.vad import energy_vad


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser, ("feats",))
    parser.add_argument("out", type=Path, metavar="OUT", help="the new data directory")
    parser.add_argument("--vad-config", type=Path, metavar="FILE", help="options of compute-vad")


def run(arguments: argparse.Namespace) -> None:
    config = read_config(arguments.vad_config, VadConfig)

    def compute(clip: Clip) -> Array:
        frames = clip.stored_frames()
        assert frames is not None
        return energy_vad(frames[:, 0], config)

    extract(arguments, "feats", "vad", compute, config, lambda *_: None)
