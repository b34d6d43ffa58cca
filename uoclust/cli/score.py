"""Print the cluster count, the purities ACP and ASP, their geometric mean K, and ARI and NMI."""

import argparse
import json
from pathlib import Path

from uoclust.errors import InputError, some
from uoclust.io.tables import read_utt2spk
from uoclust.scoring import score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", type=Path, metavar="REF_UTT2SPK", help="the true speakers")
    parser.add_argument("hypothesis", type=Path, metavar="HYP_UTT2SPK", help="the clustering")
    parser.add_argument("--common", action="store_true", help="score the utterances in both, if the files differ")
    parser.add_argument("--json", action="store_true", help="print JSON, at full precision")


def run(arguments: argparse.Namespace) -> None:
    paths = arguments.reference, arguments.hypothesis
    tables = [read_utt2spk(path) for path in paths]
    for index in (0, 1):
        if (extra := tables[index].keys() - tables[1 - index].keys()) and not arguments.common:
            raise InputError(
                f"{paths[index]} has {some(extra)}, which {paths[1 - index]} lacks; --common scores the rest"
            )
    keys = [key for key in tables[0] if key in tables[1]]
    if not keys:
        raise InputError(f"{paths[0]} and {paths[1]} have no utterance in common; check the ids")
    scores = score([tables[0][key] for key in keys], [tables[1][key] for key in keys])._asdict()
    if arguments.json:
        print(json.dumps(scores))
        return
    for name, value in scores.items():
        print(f"{name.upper()} {value:.4f}" if isinstance(value, float) else f"{name} {value}")
