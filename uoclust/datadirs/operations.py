"""New data directories from old ones."""

import re
from collections import Counter
from collections.abc import Mapping

from uoclust.datadirs.validation import must_be_complete
from uoclust.errors import InputError, some, warn
from uoclust.io.datadir import DataDirectory
from uoclust.io.tables import byte_order, keyed_by


def incomplete(data: DataDirectory) -> dict[str, str]:
    """The utterances that some table lacks, each with the first such table."""
    found: dict[str, str] = {}
    key_of = {"utterance": str, "speaker": data.utt2spk.get, "recording": data.recording_of}
    for name in sorted(filter(must_be_complete, data.tables), key=lambda name: keyed_by(name) != "utterance"):
        table, key = data.tables[name], key_of[str(keyed_by(name))]
        found = {utterance: name for utterance in data.utt2spk if key(utterance) not in table} | found  # type: ignore[operator]
    return found


def _with_segments(data: DataDirectory, name: object) -> DataDirectory:
    if "segments" in data.tables or "wav.scp" not in data.tables:
        return data
    ends = data.tables.get("utt2dur", {})
    if not ends:
        warn(f"{name} has no segments or utt2dur, so its segments end at -1, which Kaldi's validation refuses")
    segments = {key: f"{key} 0 {ends.get(key, -1)}" for key in data.utt2spk}
    return DataDirectory(data.tables | {"segments": segments}, data.frame_shift)


def combine(parts: Mapping[object, DataDirectory]) -> DataDirectory:
    if any("segments" in data.tables for data in parts.values()):
        parts = {name: _with_segments(data, name) for name, data in parts.items()}
    if len(shifts := {data.frame_shift for data in parts.values() if data.frame_shift}) > 1:
        raise InputError(f"the directories have the frame shifts {some(shifts)}; compute their features alike")
    names = [set(data.tables) for data in parts.values()]
    shared = set.intersection(*names)
    if partial := set.union(*names) - shared:
        warn(f"left out, since not every directory has them: {some(partial, 20)}")
    tables: dict[str, dict[str, str]] = {name: {} for name in shared}
    for origin, data in parts.items():
        for name in sorted(tables):
            clashes = [key for key, value in data.tables[name].items() if tables[name].setdefault(key, value) != value]
            if clashes and name == "cmvn.scp":
                warn(f"cmvn.scp is left out, since {some(clashes)} speak in several directories; compute it again")
                del tables[name]
            elif clashes:
                raise InputError(
                    f"{origin}/{name} gives {some(clashes)} other values than an earlier directory; rename them"
                )
    return DataDirectory(tables, next(iter(shifts), None))


def split(data: DataDirectory, count: int, per_utterance: bool) -> list[DataDirectory]:
    """Up to `count` parts of like size, none empty. Speakers stay whole if there are enough of them."""
    groups: dict[str, list[str]] = {}
    per_utterance = per_utterance or len(set(data.utt2spk.values())) < count
    for key in sorted(data.utt2spk, key=byte_order):
        groups.setdefault(key if per_utterance else data.utt2spk[key], []).append(key)
    count, placed, parts = min(count, len(groups)), 0, list[list[str]]()
    for index, keys in enumerate(groups.values()):
        is_full = placed + len(keys) / 2 > len(parts) * len(data.utt2spk) / count
        if not parts or (len(parts) < count and (is_full or len(groups) - index <= count - len(parts))):
            parts.append([])
        parts[-1] += keys
        placed += len(keys)
    return [data.subset(keys) for keys in parts]


def relabel(data: DataDirectory, speakers: Mapping[str, str]) -> DataDirectory:
    """The utterances of `speakers`, renamed SPEAKER-ID so that they sort by speaker too. utt2orig leads back."""
    # Were one name another plus a character up to '-', names and ids would sort differently.
    safe = {name: re.sub(r"[\x00-\x2d]", "_", name) for name in set(speakers.values())}
    uses = Counter(safe.values())
    if alike := [name for name in safe if uses[safe[name]] > 1]:
        raise InputError(f"the speakers {some(alike)} differ only in punctuation that ids cannot keep; rename one")
    data = data.subset(speakers)
    new_ids = {key: f"{safe[name]}-{key}" for key, name in speakers.items()}
    renamed = {"utterance"} if "segments" in data.tables else {"utterance", "recording"}
    tables = {
        name: {new_ids[key]: value for key, value in table.items()} if keyed_by(name) in renamed else table
        for name, table in data.tables.items()
        if keyed_by(name) != "speaker"
    }
    tables["utt2spk"] = {new_ids[key]: safe[name] for key, name in speakers.items()}
    tables["utt2orig"] = {new: old for old, new in new_ids.items()}
    genders = data.tables.get("spk2gender", {})
    if genders.keys() >= set(data.utt2spk.values()):
        votes = Counter((safe[name], genders[data.utt2spk[key]]) for key, name in speakers.items())
        tables["spk2gender"] = dict(pair for pair, _ in reversed(votes.most_common()))
    return DataDirectory(tables, data.frame_shift)
