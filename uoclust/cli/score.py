"""For two utt2spk files, print the cluster count, the purities ACP and ASP, their geometric mean K, ARI and NMI.
For two RTTM files, print DER with its parts, and JER, in percent."""

import argparse
import json
from pathlib import Path

from uoclust.core.errors import InputError, some
from uoclust.io.rttm import is_rttm, read_annotations, read_rttm, read_uem
from uoclust.io.tables import read_utt2spk
from uoclust.metrics.clustering import score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", type=Path, metavar="REF", help="the true speakers: utt2spk or RTTM")
    parser.add_argument("hypothesis", type=Path, metavar="HYP", help="the result, in the same form")
    parser.add_argument("--json", action="store_true", help="print JSON, at full precision")
    parser.add_argument("--common", action="store_true", help="utt2spk: score the utterances in both, if they differ")
    parser.add_argument(
        "--collar", type=float, default=0.25, help="RTTM: seconds unscored on each side of a boundary (%(default)s)"
    )
    parser.add_argument("--score-overlap", action="store_true", help="RTTM: score overlapping speech too")
    parser.add_argument("--uem", type=Path, help="RTTM: the regions to score")
    parser.add_argument("--out", type=Path, help=argparse.SUPPRESS)  # for steps/score.sh


def _of_labels(paths: tuple[Path, Path], common: bool) -> dict[str, float]:
    tables = [read_utt2spk(path) for path in paths]
    for index in (0, 1):
        if (extra := tables[index].keys() - tables[1 - index].keys()) and not common:
            raise InputError(
                f"{paths[index]} has {some(extra)}, which {paths[1 - index]} lacks; --common scores the rest"
            )
    keys = [key for key in tables[0] if key in tables[1]]
    if not keys:
        raise InputError(f"{paths[0]} and {paths[1]} have no utterance in common; check the ids")
    return score([tables[0][key] for key in keys], [tables[1][key] for key in keys])._asdict()


def run(arguments: argparse.Namespace) -> None:
    paths, digits = (arguments.reference, arguments.hypothesis), 4
    if is_rttm(paths[0]):
        from uoclust.metrics.diarization import score_diarization

        (reference, hypothesis), uem = map(read_rttm, paths), read_uem(arguments.uem) if arguments.uem else None
        annotations = read_annotations(paths[0])
        result = score_diarization(reference, hypothesis, uem, arguments.collar, arguments.score_overlap, annotations)
        overlap = "scored" if arguments.score_overlap else "ignored"
        scores, digits = {"collar": arguments.collar, "overlap": overlap, **result._asdict()}, 2
    else:
        scores = _of_labels(paths, arguments.common)
    if arguments.json:
        text = json.dumps(scores)
    else:
        shown = {name: f"{value:.{digits}f}" if isinstance(value, float) else value for name, value in scores.items()}
        text = "\n".join(f"{name.upper() if len(name) <= 3 else name} {value}" for name, value in shown.items())
    if not arguments.out:
        print(text)
        return
    from uoclust.io.destination import Destination

    with Destination(arguments.out).publishing() as scratch:
        (scratch / "score").write_text(text + "\n")
