"""Compute the papers' 39 features, or Kaldi's MFCC or fbank. OUT becomes a data directory with feats.scp."""

import argparse
from pathlib import Path

from uoclust.cli import inputs
from uoclust.cli.extraction import extract
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.data.datadir import DataDirectory
from uoclust.data.speech import Clip, FrontEnd
from uoclust.features.config import FbankConfig, MfccConfig, read_config
from uoclust.features.paper import PaperFeatures
from uoclust.features.resampling import resample


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser, ("audio",))
    parser.add_argument("out", type=Path, metavar="OUT", help="the new data directory")
    parser.set_defaults(channel=None)
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--mfcc-config", type=Path, metavar="FILE", help="options of compute-mfcc-feats; may be empty")
    kinds.add_argument("--fbank-config", type=Path, metavar="FILE", help="options of compute-fbank-feats")


def _check_audio(config: MfccConfig | FbankConfig, samples: int, rate: float) -> None:
    wanted = config.sample_frequency
    if rate != wanted and not (config.allow_downsample if rate > wanted else config.allow_upsample):
        remedy = "--allow-downsample" if rate > wanted else "--allow-upsample"
        raise InputError(f"the audio is at {rate:g} Hz and the config at {wanted:g}; change it, or add {remedy}=true")
    if samples < config.min_duration * rate:
        raise InputError("the audio is shorter than the config's --min-duration; --skip-bad leaves such ones out")


def run(arguments: argparse.Namespace) -> None:
    front_end: FrontEnd = PaperFeatures()
    config: MfccConfig | FbankConfig | None = None
    default_channel = None
    if arguments.mfcc_config or arguments.fbank_config:
        from uoclust.features.kaldi import KaldiFeatures

        if arguments.mfcc_config:
            config = read_config(arguments.mfcc_config, MfccConfig)
        else:
            config = read_config(arguments.fbank_config, FbankConfig)
        front_end = KaldiFeatures(config)
        if not arguments.channel and config.channel >= 0:
            arguments.channel = str(config.channel)
        elif not arguments.channel:
            default_channel = 0  # Kaldi never mixes down

    def compute(clip: Clip) -> Array:
        samples, rate = clip.audio()
        if config:
            _check_audio(config, len(samples), rate)
            samples, rate = resample(samples, rate, config.sample_frequency), config.sample_frequency
        return clip.computed_frames(front_end, (samples, rate))

    def finish(directory: DataDirectory, rows: dict[str, int], seconds: dict[str, float]) -> None:
        for outdated in ("vad.scp", "cmvn.scp"):
            directory.tables.pop(outdated, None)
        directory.tables["utt2num_frames"] = {key: str(count) for key, count in rows.items()}
        directory.tables["utt2dur"] = {key: f"{value:.10g}" for key, value in seconds.items()}
        directory.frame_shift = f"{front_end.frame_shift:g}"

    extract(arguments, "audio", "feats", compute, front_end, finish, default_channel)
