"""A clustering as the files of OUT."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from uoclust.arrays import Array
from uoclust.errors import InputError
from uoclust.io.rttm import Turn, write_rttm
from uoclust.io.tables import Segment, write_lines, write_speaker_tables, write_table
from uoclust.results import Clustering
from uoclust.speech import CorpusSpeech

FILES = ("utt2spk", "spk2utt", "labels", "rttm", "summary.json", "trace.tsv", "reco2file")
UNKNOWN_DURATION = 1.0  # seconds; vectors may come with no times at all


def check_destination(out: Path, *inputs: Path | None) -> None:
    """Refuse an OUT where the results would replace something that is not an earlier result."""
    is_data = any((out / name).exists() for name in ("wav.scp", "feats.scp"))
    if is_data or ((out / "utt2spk").exists() and not (out / "labels").exists()):
        raise InputError(f"{out} is a data directory, whose utt2spk would be lost; choose another OUT")
    for path in filter(None, inputs):
        if path.resolve() in [(out / name).resolve() for name in FILES]:
            raise InputError(f"{path} is an input, and the results would replace it; copy it elsewhere first")


def fresh_names(taken: Collection[str], first: int = 1) -> Iterator[str]:
    return (name for number in itertools.count(first) if (name := f"spk{number:04d}") not in taken)


def speaker_names(labels: Array, keys: list[str], known: Mapping[str, str]) -> list[str]:
    """A name for each label: that of the known speaker in it, or the next free number."""
    given = {label: known[key] for key, label in zip(keys, labels.tolist(), strict=True) if key in known}
    fresh = fresh_names(set(known.values()))
    return [given.get(label) or next(fresh) for label in range(labels.max() + 1)]


def timed_segments(speech: CorpusSpeech) -> dict[str, Segment]:
    """The utterances that were read, each with an end time from the best source there is."""
    corpus, result = speech.corpus, {}
    for key, seconds in zip(speech.keys, speech.seconds.tolist(), strict=True):
        recording, start, end, channel = corpus.segments[key]
        measured = not math.isnan(seconds)
        if measured and speech.has_audio:
            end = start + seconds
        elif end is None:
            end = start + corpus.durations.get(key, seconds if measured else UNKNOWN_DURATION)
        result[key] = Segment(recording, start, end, channel)
    return result


def turns(segments: Mapping[str, Segment], speakers: Mapping[str, str], channel: str) -> Iterator[Turn]:
    return (Turn(name, start, end or start, speakers[key], channel) for key, (name, start, end, _) in segments.items())


def write_result(directory: Path, speech: CorpusSpeech, result: Clustering, names: list[str], channel: str) -> None:
    labels = dict(zip(speech.keys, result.labels.tolist(), strict=True))
    speakers = {key: names[label] for key, label in labels.items()}
    write_speaker_tables(directory, speakers)
    write_table(directory / "labels", {key: label + 1 for key, label in labels.items()})
    write_rttm(directory / "rttm", turns(timed_segments(speech), speakers, channel))
    if speech.corpus.is_folder:
        paths = {key: source.text for key, source in speech.corpus.audio.items()}
        escapes = str.maketrans({"\n": "\\n", "\r": "\\r"})
        write_table(directory / "reco2file", {key: path.translate(escapes) for key, path in paths.items()})
    if result.runs:
        rows = (
            f"{chain}\t{sweep}\t{objective:.3f}\t{clusters:.0f}"
            for chain, run in enumerate(result.runs, 1)
            for sweep, (objective, clusters, _) in enumerate(run.trace.tolist(), 1)
        )
        write_lines(directory / "trace.tsv", ["chain\tsweep\tlog_joint\tclusters", *rows])
