"""New data directories from old ones."""

import hashlib
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from uoclust.core.errors import InputError, some, warn
from uoclust.data.datadir import DataDirectory
from uoclust.data.validation import must_be_complete
from uoclust.io.tables import Segment, byte_order, format_segment, keyed_by

_AUTOMATIC_NAME = re.compile(r"spk\d{4,}")  # such a name means someone only within its result


def _has_no_length(name: str, value: str) -> bool:
    try:
        if name == "segments":
            start, end = map(float, value.split()[1:3])
            return start >= end != -1
        return name in ("utt2dur", "utt2num_frames", "reco2dur") and float(value) <= 0
    except ValueError:  # validation names these
        return False


def unusable(data: DataDirectory) -> dict[str, str]:
    """The utterances that some table lacks or gives no length, each with the first such cause."""
    found: dict[str, str] = {}
    key_of: dict[str | None, Callable[[str], str | None]]
    key_of = {"utterance": str, "speaker": data.utt2spk.get, "recording": data.recording_of}
    for name in sorted(filter(must_be_complete, data.tables), key=lambda name: keyed_by(name) != "utterance"):
        table, key = data.tables[name], key_of[keyed_by(name)]
        for utterance in data.utt2spk:
            if (value := table.get(key(utterance) or "")) is None:
                found.setdefault(utterance, f"not in {name}")
            elif _has_no_length(name, value):
                found.setdefault(utterance, f"no length in {name}")
    return found


def _sorted_stm(lines: Iterable[str]) -> list[str]:
    """Comments first, and then the files in order, as sclite needs."""
    return sorted(lines, key=lambda line: b"" if line.startswith(";;") else byte_order(line.split()[0]))


def _renamed(data: DataDirectory, utterances: Mapping[str, str], speakers: Mapping[str, str]) -> DataDirectory:
    """`data` with new keys. Without segments, a recording has its utterance's id."""
    recordings = {} if "segments" in data.tables else utterances
    new_keys = {"utterance": utterances, "speaker": speakers, "recording": recordings}
    tables = {}
    for name, table in data.tables.items():
        keys = new_keys[str(keyed_by(name))]
        tables[name] = {keys.get(key, key): value for key, value in table.items()}
    tables["utt2spk"] = {key: speakers.get(name, name) for key, name in tables["utt2spk"].items()}
    files = dict(data.scoring_files)
    if "stm" in files and recordings and "reco2file_and_channel" not in tables:
        files["stm"] = _sorted_stm(
            re.sub(r"^\S+", lambda name: recordings.get(name[0], name[0]), line) for line in files["stm"]
        )
    return DataDirectory(tables, data.frame_shift, files)


def _with_segments(data: DataDirectory) -> DataDirectory:
    from uoclust.data.audio_tables import end_of

    if "segments" in data.tables or "wav.scp" not in data.tables:
        return data
    keys = data.utt2spk.keys() & data.tables["wav.scp"].keys()
    segments = {key: format_segment(Segment(key, 0, end_of(data, key, Segment(key)))) for key in keys}
    return replace(data, tables=data.tables | {"segments": segments})


def _people(data: DataDirectory, origin: object) -> dict[str, str]:
    """Who each speaker is. A relabelled directory without spk2orig is taken for a result of its own."""
    names, known = sorted(set(data.utt2spk.values())), data.tables.get("spk2orig", {})
    guessed = _identities(names, str(origin)) if "utt2orig" in data.tables else {}
    return {name: known.get(name) or guessed.get(name, name) for name in names}


def _with_distinct_speakers(parts: Mapping[object, DataDirectory]) -> Mapping[object, DataDirectory]:
    """One name for each person: a speaker whose automatic name is someone else's gets a free one."""
    people = {origin: _people(data, origin) for origin, data in parts.items()}
    pairs = [pair for own in people.values() for pair in own.items()]
    used, taken, name_of = {name for name, _ in pairs}, set(), dict[str, str]()
    free = (name for number in itertools.count(1) if (name := f"spk{number:04d}") not in used)
    for name, person in sorted(pairs, key=lambda pair: pair[0] != pair[1]):
        if person not in name_of:
            name_of[person] = next(free) if name in taken else name
            taken.add(name)
    has_origins, result = any("spk2orig" in data.tables for data in parts.values()), {}
    for origin, data in parts.items():
        if has_origins:
            data = replace(data, tables=data.tables | {"spk2orig": people[origin]})
        if names := {name: name_of[person] for name, person in people[origin].items() if name_of[person] != name}:
            warn(f"{origin} comes from another result, so it has other people under {some(names)}; they get new names")
            keys = {key: names[name] + key.removeprefix(name) for key, name in data.utt2spk.items() if name in names}
            data = _renamed(data, keys, names)
        result[origin] = data
    return result


def _joined_scoring_files(parts: list[dict[str, list[str]]]) -> dict[str, list[str]]:
    files = {}
    if all("stm" in part for part in parts):
        files["stm"] = _sorted_stm(dict.fromkeys(line for part in parts for line in part["stm"]))
    if "glm" in parts[0] and all(part.get("glm") == parts[0]["glm"] for part in parts):
        files["glm"] = parts[0]["glm"]
    if lost := {name for part in parts for name in part} - files.keys():
        warn(f"left out, since the directories do not all have the same: {some(lost)}")
    return files


def _with_text_only_if_transcribed(parts: Mapping[object, DataDirectory]) -> Mapping[object, DataDirectory]:
    """The `text` without words that `relabel` writes must not pass for transcripts beside real ones."""
    blank = {origin for origin, data in parts.items() if not any(data.tables.get("text", {}).values())}
    return {
        origin: replace(data, tables={name: table for name, table in data.tables.items() if name != "text"})
        if origin in blank and len(blank) < len(parts) and "utt2orig" in data.tables
        else data
        for origin, data in parts.items()
    }


def combine(parts: Mapping[object, DataDirectory]) -> DataDirectory:
    parts = _with_text_only_if_transcribed(_with_distinct_speakers(parts))
    if any("segments" in data.tables for data in parts.values()):
        parts = {name: _with_segments(data) for name, data in parts.items()}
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
    files = _joined_scoring_files([data.scoring_files for data in parts.values()])
    return DataDirectory(tables, next(iter(shifts), None), files)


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


def _identities(names: Iterable[str], result: str) -> dict[str, str]:
    """For spk2orig: an automatic name with a digest of its result, and any other name as it is."""
    tag = hashlib.sha256(byte_order(result)).hexdigest()[:16]
    return {name: f"{name}@{tag}" if _AUTOMATIC_NAME.fullmatch(name) else name for name in names}


def relabel(data: DataDirectory, speakers: Mapping[str, str], result: str = "") -> DataDirectory:
    """The utterances of `speakers`, renamed SPEAKER-ID so that they sort by speaker too. utt2orig leads back.

    `result` is any text that tells the result of these speakers from other results.
    """
    # Were one name another plus a character up to '-', names and ids would sort differently.
    safe = {name: re.sub(r"[\x00-\x2d]", "_", name) for name in set(speakers.values())}
    uses = Counter(safe.values())
    if alike := [name for name in safe if uses[safe[name]] > 1]:
        raise InputError(f"the speakers {some(alike)} differ only in punctuation that ids cannot keep; rename one")
    data = data.subset(speakers)
    new_ids = {key: f"{safe[name]}-{key}" for key, name in speakers.items()}
    new = _renamed(data, new_ids, {})
    tables = {name: table for name, table in new.tables.items() if keyed_by(name) != "speaker"}
    if "segments" in tables:  # lhotse needs a text beside segments, though not any words in it
        tables.setdefault("text", dict.fromkeys(new_ids.values(), ""))
    tables["spk2orig"] = _identities(safe.values(), result)
    tables["utt2spk"] = {new_ids[key]: safe[name] for key, name in speakers.items()}
    tables["utt2orig"] = {new: old for old, new in new_ids.items()}
    genders = data.tables.get("spk2gender", {})
    if genders.keys() >= set(data.utt2spk.values()):
        votes = Counter((safe[name], genders[data.utt2spk[key]]) for key, name in speakers.items())
        tables["spk2gender"] = dict(pair for pair, _ in reversed(votes.most_common()))
    return replace(new, tables=tables)
