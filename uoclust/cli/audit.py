"""List what is doubtful in a labelled corpus, the likeliest fault first, in OUT/suspects.tsv.

The labels are a data directory's utt2spk or, for a folder of audio, the names of the folders in it.
"""

import argparse
from collections import Counter
from pathlib import Path

from uoclust.cli import inputs
from uoclust.core.errors import InputError
from uoclust.core.options import AutoOptions
from uoclust.pipelines.audit import audit
from uoclust.pipelines.job import Input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_input_arguments(parser, ("audio", "feats", "vectors"))
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the results")
    parser.add_argument("--speakers", type=Path, metavar="UTT2SPK", help="the labels, in place of INPUT's own")
    parser.add_argument("--onnx", type=Path, help="a network in place of the shipped one: campplus, or an ONNX file")
    group = parser.add_argument_group("speakers who leak between two sets")
    group.add_argument("--against", type=Path, metavar="OTHER", help="the other set, like INPUT")
    group.add_argument("--against-speakers", type=Path, metavar="UTT2SPK", help="as --speakers, for OTHER")
    group.add_argument("--against-vectors", metavar="SCP", help="as --vectors, for OTHER")


def run(arguments: argparse.Namespace) -> None:
    data, against = inputs.input_of(arguments), None
    if arguments.against:
        shared = {name: getattr(data, name) for name in ("source", "channel", "skip_bad")}
        against = Input.of([arguments.against], vectors=arguments.against_vectors, **shared)
    elif arguments.against_speakers or arguments.against_vectors:
        raise InputError("--against-speakers and --against-vectors need --against")
    with inputs.doing_share():
        suspects = audit(
            data,
            arguments.out,
            AutoOptions(onnx=arguments.onnx),
            speakers=arguments.speakers,
            against=against,
            against_speakers=arguments.against_speakers,
            execution=inputs.execution_of(arguments),
        )
        likely = Counter(suspect.kind for suspect in suspects if suspect.probability >= 0.5)
        kinds = f" ({', '.join(f'{kind} {count}' for kind, count in likely.items())})" * bool(likely)
        print(f"likely faults {likely.total()}{kinds}, suspects {len(suspects)}: {arguments.out / 'suspects.tsv'}")
