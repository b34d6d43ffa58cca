"""Everything about a data directory that Kaldi's scripts would refuse."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from uoclust.core.errors import InputError, some
from uoclust.data.datadir import DataDirectory
from uoclust.io.tables import byte_order, keyed_by, parse_number, parse_segment, read_table

_SHOWN = 10  # bad entries named for each kind of check; the rest are counted
# Kaldi's fix and validate scripts ignore these or do not know them, so they may cover only some keys.
_COMPLETE = (
    "wav.scp segments feats.scp vad.scp cmvn.scp text utt2dur utt2num_frames utt2lang utt2uniq utt2warp reco2dur "
    "reco2file_and_channel spk2gender spk2warp"
)

_RESERVED_WORD = re.compile(r"(?<!\w)(</?s>|#0)(?!\w)", re.ASCII)  # whole words, as Kaldi's `grep -w` finds them
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]|[^\S \t]")


def must_be_complete(name: str) -> bool:
    return name in _COMPLETE.split()


def _layout_problems(path: Path) -> Iterator[str]:
    data = path.read_bytes()
    lines = data.splitlines()
    keys = [fields[0] for line in lines if (fields := line.split(None, 1))]
    for found, what in (
        (not data, "is empty"),
        (data.startswith(b"\xef\xbb\xbf"), "starts with a byte-order mark"),
        (b"\r" in data, "has carriage returns (Windows line ends)"),
        (len(keys) < len(lines), "has blank lines"),
        (data and not data.endswith(b"\n"), "does not end in a newline"),
    ):
        if found:
            yield f"{path} {what}"
    if late := next((second for first, second in itertools.pairwise(keys) if second < first), None):
        yield f"{path} is not sorted as by LC_ALL=C sort, from {late.decode(errors='replace')} on"


def _text_problems(path: Path) -> Iterator[str]:
    for number, data in enumerate(path.read_bytes().splitlines(), 1):
        line = data.decode(errors="surrogateescape")
        if match := _RESERVED_WORD.search(line):
            yield f"{path}:{number}: Kaldi reserves the word {match[0]}; remove it"
        if match := _UNPRINTABLE.search(line):
            yield f"{path}:{number}: Kaldi refuses the control character or space U+{ord(match[0]):04X}; replace it"


def _check_value(name: str, value: str, where: str) -> None:
    if name == "segments":
        segment = parse_segment(value, where)
        if segment.end is None or segment.channel is not None:
            raise InputError(f"{where}: uoclust reads an end of -1 or a channel, but Kaldi's validation refuses them")
    elif name in ("utt2dur", "reco2dur") and parse_number(value, where) <= 0:
        raise InputError(f"{where}: the duration must be positive")
    elif name == "utt2num_frames" and not (value.isdecimal() and int(value)):
        raise InputError(f"{where}: '{value}' must be a whole number from 1")
    elif name == "spk2gender" and value not in ("m", "f"):
        raise InputError(f"{where}: '{value}' must be m or f")
    elif name == "reco2file_and_channel" and value.split()[1] not in ("A", "B", "1"):
        raise InputError(f"{where}: the channel must be A or B")
    elif name == "wav.scp" and value.startswith("~"):
        raise InputError(f"{where}: Kaldi does not expand ~; write the path out")


def speaker_order_problem(utt2spk: dict[str, str]) -> str | None:
    for first, second in itertools.pairwise(sorted(utt2spk, key=byte_order)):
        if byte_order(utt2spk[second]) < byte_order(utt2spk[first]):
            return (
                f"utt2spk cannot be sorted by utterance and by speaker at once (see {first} and {second}); start each "
                "id with its speaker, as `uoclust relabel` does"
            )
    return None


def _capped(problems: list[str]) -> list[str]:
    return problems[:_SHOWN] + [f"... and {len(problems) - _SHOWN} more like it"] * (len(problems) > _SHOWN)


def problems_of(directory: Path) -> list[str]:
    names, malformed = DataDirectory.table_names(directory), list[str]()
    data = DataDirectory.read(directory, malformed.append)
    problems = [f"{directory / name} is missing" for name in ("utt2spk", "spk2utt") if name not in names]
    problems += [problem for name in names if keyed_by(name) for problem in _layout_problems(directory / name)]
    problems += _capped(malformed)
    if "text" in names:
        problems += _capped(list(_text_problems(directory / "text")))
    if "segments" in names and "wav.scp" not in names:
        problems.append(f"{directory / 'segments'} needs a wav.scp")
    if problem := speaker_order_problem(data.utt2spk):
        problems.append(problem)
    if "spk2utt" in names:
        members = read_table(directory / "spk2utt", "SPEAKER UTTERANCE...", problems.append)
        pairs = [(key, speaker) for speaker, keys in members.items() for key in keys.split()]
        if odd := {key for key, _ in set(pairs) ^ set(data.utt2spk.items())}:
            problems.append(f"spk2utt and utt2spk disagree about {some(odd)}")
        elif pairs != list(data.utt2spk.items()):
            problems.append("spk2utt does not list the utterances once each in the order of utt2spk")
    wanted = data.keys(data.utt2spk)
    for name, table in data.tables.items():
        kind, bad_values = keyed_by(name), []
        if must_be_complete(name):
            if missing := [key for key in wanted[kind] if key not in table]:
                problems.append(f"{directory / name} lacks {some(missing)}")
            if extra := [key for key in table if key not in wanted[kind]]:
                problems.append(f"{directory / name} has {some(extra)}, which is no {kind} of utt2spk")
        for key, value in table.items():
            try:
                _check_value(name, value, f"{name}: {key}")
            except InputError as error:
                bad_values.append(str(error))
        problems += _capped(bad_values)
    return problems
