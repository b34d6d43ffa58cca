"""Add a pretrained network's vectors to prepared sets, as KIND.scp, by a front end that is not uoclust's."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.corpora.sets import named
from uoclust.cli import guarded
from uoclust.core.arrays import Array
from uoclust.core.errors import InputError
from uoclust.features.mel import RATE
from uoclust.io.archives import write_entry
from uoclust.io.audio import FULL_SCALE, Recording, Source, resample
from uoclust.io.destination import Destination
from uoclust.io.hub import path_of
from uoclust.io.session import Session
from uoclust.io.tables import read_table, write_table

Embedder = Callable[[Array], Array]
_LIBRARIES = {"campplus": "kaldi-native-fbank", "ge2e": "Resemblyzer"}


def campplus(model: str) -> Embedder:
    """As 3D-Speaker runs it: on Kaldi's 80 filter banks, less their mean."""
    import kaldi_native_fbank

    session, options = Session(path_of(model, "--onnx")), kaldi_native_fbank.FbankOptions()
    options.mel_opts.num_bins = 80
    options.frame_opts.dither = 0

    def embed(samples: Array) -> Array:
        filters = kaldi_native_fbank.OnlineFbank(options)
        filters.accept_waveform(RATE, samples)
        energies = np.stack([*map(filters.get_frame, range(filters.num_frames_ready))])
        return session(energies - energies.mean(axis=0))[0].ravel()

    return embed


def ge2e() -> Embedder:
    import resemblyzer

    network = resemblyzer.VoiceEncoder(device="cpu", verbose=False)

    def embed(samples: Array) -> Array:
        trimmed = resemblyzer.preprocess_wav(samples)  # which can leave next to nothing of a single word
        return network.embed_utterance(samples if len(trimmed) <= RATE // 4 else trimmed)

    return embed


def add_vectors(directory: Path, kind: str, embed: Embedder) -> None:
    paths, index, final = read_table(directory / "wav.scp"), {}, directory.resolve() / f"{kind}.ark"
    with Destination(directory).publishing() as scratch:
        with (scratch / final.name).open("wb") as archive:
            for key, path in paths.items():
                with Recording(Source(path)) as recording:
                    samples = resample(recording.read(0, recording.length, None), recording.rate, RATE)
                index[key] = f"{final}:{write_entry(archive, key, embed(samples / FULL_SCALE))}"
        write_table(scratch / f"{kind}.scp", index)


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers.embed", description=__doc__)
    parser.add_argument("kind", choices=_LIBRARIES)
    parser.add_argument("dest", type=Path, metavar="DEST", help="of benchmarks.corpora; sets with vectors keep them")
    parser.add_argument("--onnx", default="campplus", help="CAM++ as an ONNX file (default: fetched from the hub)")
    arguments = parser.parse_args(argv)
    kind = arguments.kind
    sets = [arguments.dest / name for name in named("unheard", "read", "field") if (arguments.dest / name).is_dir()]
    if not sets:
        raise InputError(f"{arguments.dest} holds no set; give the DEST of python -m benchmarks.corpora")
    try:
        embed = campplus(arguments.onnx) if kind == "campplus" else ge2e()
    except ModuleNotFoundError as error:
        raise InputError(
            f"{kind} needs {_LIBRARIES[kind]}, and {error.name} is not installed; see docs/data.md"
        ) from None
    for directory in sets:
        if not (directory / f"{kind}.scp").exists():
            add_vectors(directory, kind, embed)
        print(directory / f"{kind}.scp", flush=True)


if __name__ == "__main__":
    sys.exit(guarded("embed", lambda: run(sys.argv[1:])))
