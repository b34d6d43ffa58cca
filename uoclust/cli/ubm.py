"""Train a diagonal GMM on a sample of INPUT's frames. OUT/ubm.npz is for `cluster --ubm`."""

import argparse
from pathlib import Path

import numpy as np

from uoclust.cli import inputs
from uoclust.core.arrays import ArrayDict, evenly_spaced
from uoclust.core.gmm import Gmm
from uoclust.core.options import MixtureOptions
from uoclust.data.speech import CorpusSpeech
from uoclust.features import ubm
from uoclust.features.paper import PaperFeatures
from uoclust.io.destination import UBM
from uoclust.io.summary import write_summary
from uoclust.pipelines.job import skipped_summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser)
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the model")
    parser.add_argument("--components", type=int, default=MixtureOptions.components, help="(default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="(default: %(default)s)")


def run(arguments: argparse.Namespace) -> None:
    options = MixtureOptions(components=arguments.components, seed=arguments.seed)
    options.validate()
    corpus, front_end = inputs.open_corpus(arguments, "feats"), PaperFeatures()
    destination = inputs.destination(arguments, UBM)
    work = inputs.execution_of(arguments).runner(arguments.out / ".work", corpus.fingerprint)
    speech = CorpusSpeech(corpus, work, arguments.skip_bad)
    each = -(-2 * ubm.TRAINING_FRAMES // len(speech.keys))
    with inputs.doing_share(work):
        frames = speech.reduce("sample", lambda clip: evenly_spaced(clip.frames(front_end), each)).rows

        def train(_: int) -> ArrayDict:
            return ubm.train(frames, options.components, np.random.default_rng(options.seed), work)._asdict()

        model = Gmm(**work.phase("training", 1, train, options)[0])
        with destination.publishing() as scratch:
            ubm.save(scratch / "ubm.npz", model)
            counts = {"utterances": len(speech.keys), "components": options.components}
            write_summary(
                scratch,
                inputs.input_of(arguments).origin(),
                seed=options.seed,
                counts=counts,
                skipped=skipped_summary(speech),
            )
        print(f"{options.components} components: {arguments.out / 'ubm.npz'}")
