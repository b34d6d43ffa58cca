"""Print one channel of a recording as 16-bit WAV. The wav.scp files that uoclust writes use this for Kaldi's sake."""

import argparse
import sys
import wave

import numpy as np

from uoclust.cli.values import channel_choice
from uoclust.core.errors import InputError
from uoclust.data.wav_scp import source_of
from uoclust.io.audio import FULL_SCALE, Recording

_BLOCK = 2**22  # samples decoded at once
_MOST_SAMPLES = 2**31 - 32  # RIFF's sizes have 32 bits


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("entry", metavar="ENTRY", help="a file or, as in wav.scp, a command ending in |")
    parser.add_argument("--channel", type=channel_choice, default="mix", help="'mix' (default) or a number from 0")


def run(arguments: argparse.Namespace) -> None:
    if arguments.channel == "each":
        raise InputError("--channel each: one channel is printed; give its number, or mix")
    channel, data = None if arguments.channel == "mix" else int(arguments.channel), bytearray()
    with Recording(source_of(arguments.entry)) as recording:
        if recording.length > _MOST_SAMPLES:
            raise InputError(f"{arguments.entry}: too long for one WAV file; cut it into parts")
        for first in range(0, recording.length, _BLOCK):
            samples = recording.read(first, min(first + _BLOCK, recording.length), channel)
            data += samples.round().clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16).tobytes()
    with wave.open(sys.stdout.buffer, "wb") as file:
        file.setparams((1, 2, recording.rate, len(data) // 2, "NONE", ""))
        file.writeframes(data)
