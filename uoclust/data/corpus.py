"""INPUT, whether a Kaldi data directory, a folder of audio or files, as a list of utterances and where they lie."""

import contextlib
import copy
import hashlib
import mmap
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from uoclust.core.arrays import Array
from uoclust.core.errors import InputError, some
from uoclust.core.paths import exists
from uoclust.core.text import read_lines
from uoclust.core.texts import Keyed, Texts
from uoclust.data import folder
from uoclust.io.archives import ArchiveIndex, release, split_entry
from uoclust.io.audio import Recording, Source
from uoclust.io.keyed import Durations, Segments, read_columns
from uoclust.io.matrices import RowIndex, is_numpy_name, open_vectors
from uoclust.io.tables import UTT2SPK_FORM, Segment, check_not_empty, parse_number, read_table

DATA_DIRECTORY_TABLES = ("wav.scp", "feats.scp", "segments", "utt2spk")


@dataclass
class Corpus:
    """`segments` lists every utterance, in recording order. Only the sources that will be read are kept."""

    directory: Path
    segments: Segments = field(default_factory=lambda: Segments.whole(()))
    audio: Mapping[str, Source] = field(default_factory=dict)
    feats: ArchiveIndex | None = None
    vad: ArchiveIndex | None = None
    vectors: ArchiveIndex | None = None
    durations: Durations = field(default_factory=Durations.none)
    frame_shift: float = 0.01
    is_folder: bool = False
    is_segmented: bool = False
    channel: str = "mix"
    skipped: dict[str, str] = field(default_factory=dict)
    skipped_files: dict[str, str] = field(default_factory=dict)
    name: str = ""  # for messages, if the input is not all of `directory`
    fixed_fingerprint: str = ""  # in a step, that of the input as its first job read it
    mapped: mmap.mmap | None = None  # in its later jobs, what holds the tables

    def __str__(self) -> str:
        return self.name or str(self.directory)

    def archives(self) -> dict[str, ArchiveIndex]:
        """Those that it has, by field."""
        return {name: each for name in ("feats", "vad", "vectors") if (each := getattr(self, name))}

    def part(self, listed: Texts, rows: slice | Array) -> Corpus:
        """Of the utterances `listed[rows]`. A table whose ids are `listed` itself is cut without a search."""
        keys = listed[rows]

        def cut[Table: Keyed](table: Table) -> Table:
            return table.at(rows) if table.ids is listed else table.among(keys)

        if self.mapped:
            release(self.mapped)
        part = replace(self, segments=cut(self.segments), durations=cut(self.durations))
        if isinstance(self.audio, Keyed):
            part.audio = self.audio.among(dict.fromkeys(part.segments.recordings))
        for name, archive in self.archives().items():
            setattr(part, name, own := copy.copy(archive))
            own.entries = cut(archive.entries)
        return part

    def rename(self, ids: Mapping[str, str], by_recording: bool) -> None:
        """Give recordings other ids; or utterances, and with them each recording whose utterances all get one."""
        names = dict(ids)
        if not by_recording and self.is_segmented:
            kept = {segment.recording for key, segment in self.segments.items() if key not in ids}
            changed = ((key, each.recording) for key, each in self.segments.items() if each.recording not in kept)
            names = {name: f"{name}-{ids[key].rpartition('-')[2]}" for key, name in changed}
        self.audio = {names.get(name, name): source for name, source in self.audio.items()}
        if names:
            recordings = Texts.of(names.get(name, name) for name in self.segments.recordings)
            self.segments = self.segments.with_columns(self.segments.ids, [recordings, *self.segments.columns[1:]])
        if not by_recording and ids:
            self.segments, self.durations = _renamed(self.segments, ids), _renamed(self.durations, ids)
            for table in self.archives().values():
                table.entries = _renamed(table.entries, ids)

    def fingerprint(self) -> str:
        """Changes when a table, or a file that one names, does."""
        if self.fixed_fingerprint:
            return self.fixed_fingerprint
        archives, places = self.archives().values(), self.places()
        result = hashlib.sha256(ascii((self.frame_shift, self.audio, places)).encode())
        tables: list[Keyed] = [self.segments, self.durations, *(archive.entries for archive in archives)]
        for table in tables:
            for column in (table.ids, *table.columns):
                array = column.array if isinstance(column, Texts) else column
                result.update(f"{array.dtype} {len(array)}".encode())
                result.update(np.ascontiguousarray(array[: 1 if array.strides == (0,) else None]).data)
        return result.hexdigest() + self.files_digest(places)

    def places(self) -> list[str]:
        return [place for archive in self.archives().values() for place in archive.places()]

    def files_digest(self, places: list[str]) -> str:
        """Changes when the audio does, or a file that `places` name."""
        files = {source.location()[0] for source in self.audio.values()} | {*places}
        result = hashlib.sha256()
        for file in sorted(files | {split_entry(place)[0] for place in places}):
            result.update(ascii(file_states(file)).encode())
        return result.hexdigest()


def _renamed[Table: Keyed](table: Table, ids: Mapping[str, str]) -> Table:
    return table.renamed(ids.get(key, key) for key in table)


def file_states(place: str) -> list[tuple[int, int, int]]:
    """The size, and the times of modification and of change, of a file or of each that a command names."""
    states = []
    for path in _files_named(place):
        with contextlib.suppress(OSError, ValueError):
            status = os.stat(path)
            states.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return states


def _files_named(place: str) -> Iterable[str]:
    if not place.endswith("|"):
        return [place]
    try:
        words = shlex.shlex(place, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        candidates = [piece for word in words for piece in dict.fromkeys([word, *word.replace("=", ":").split(":")])]
    except ValueError:
        return []
    return filter(os.path.isfile, candidates)


def _same_keys(table: Texts, name: object, listed: Texts, listing: object) -> None:
    for keys, inside, outside in ((table.without(listed), name, listing), (listed.without(table), listing, name)):
        if keys:
            raise InputError(f"{inside} has {some(keys)}, which {outside} lacks; run utils/fix_data_dir.sh")


def read_corpus(
    directory: Path,
    source: str = "feats",
    feats: str | None = None,
    vectors: str | ArchiveIndex | None = None,
    channel: str = "mix",
    skip_bad: bool = False,
    ignore: Path | None = None,
    files: Sequence[str | Path] | None = None,
) -> Corpus:
    """Read and cross-check the tables.

    `source` says which of "audio" and "feats" to use when there are both; "vectors" reads neither. `feats` and
    `vectors` are rspecifiers. `ignore` is an output folder that may lie inside `directory`.

    With `files`, nothing else in `directory` is read. They are audio, which keeps its order and gets the ids that it
    would have in that folder; or one NumPy file of vectors. None at all give an empty corpus.
    """
    corpus = Corpus(directory, channel=channel)
    if files is not None and not files:
        return corpus
    present = set() if files else _tables_in(directory)
    if files:
        corpus.name = str(files[0]) + (f" and {len(files) - 1} more" if files[1:] else "")
    if files and any(map(is_numpy_name, files)):
        if files[1:]:
            raise InputError(f"{corpus}: a NumPy file must be the only input; beside audio, give it to --vectors")
        vectors = vectors or os.fspath(files[0])
    elif files:
        corpus.audio, strays = folder.named(directory, files, skip_bad)
        corpus.skipped_files, corpus.is_folder = {path: folder.why_unread(path) for path in strays}, True
    elif "wav.scp" in present:
        table = read_table(directory / "wav.scp", "RECORDING PATH...")
        corpus.audio = {key: Source(text, text.endswith("|")) for key, text in table.items()}
    elif not (present & {"feats.scp", "segments"} or ("utt2spk" in present and (feats or vectors))):
        corpus.audio, strays = folder.scan(directory, ignore)
        corpus.skipped_files = {path: folder.why_unread(path) for path in strays}
        corpus.is_folder, present = True, set()
    if feats or ("feats.scp" in present and not (corpus.audio and source != "feats")):
        corpus.feats = ArchiveIndex(feats or f"scp:{directory / 'feats.scp'}")
        corpus.vad = ArchiveIndex(f"scp:{directory / 'vad.scp'}") if "vad.scp" in present else None
    corpus.vectors = open_vectors(vectors) if vectors and isinstance(vectors, str) else vectors or None
    corpus.is_segmented = "segments" in present
    listing = _list_utterances(corpus, present)
    if corpus.feats:
        corpus.audio = {}
    if source == "vectors":
        corpus.audio, corpus.feats, corpus.vad = {}, None, None
    for archive in filter(None, (corpus.feats, corpus.vectors)):
        _match_archive(corpus, archive, listing, skip_bad, explicit=bool(feats) or archive is corpus.vectors)
    if not (corpus.audio or corpus.feats or corpus.vectors):
        raise InputError(f"{directory} has no wav.scp or feats.scp; add one, or give --vectors")
    if "utt2dur" in present:
        corpus.durations = Durations.read(directory / "utt2dur")
    if corpus.feats and not files and exists(directory / "frame_shift"):
        for number, line in read_lines(directory / "frame_shift"):
            corpus.frame_shift = parse_number(line, f"{directory / 'frame_shift'}:{number}")
    choose_channels(corpus, channel)
    if not files:
        corpus.segments = corpus.segments.in_recording_order()
    return corpus


def _tables_in(directory: Path) -> set[str]:
    if not directory.is_dir():
        cause = "is a file" if exists(directory) else "does not exist"
        raise InputError(f"{directory} {cause}; give a Kaldi data directory, a folder of audio or audio files")
    return {name for name in (*DATA_DIRECTORY_TABLES, "vad.scp", "utt2dur") if os.path.lexists(directory / name)}


def _list_utterances(corpus: Corpus, present: set[str]) -> object:
    """Fill `segments` from the most specific table there is, and return that table's name."""
    directory = corpus.directory
    utt2spk = read_columns(directory / "utt2spk", UTT2SPK_FORM)[0] if "utt2spk" in present else None
    if utt2spk is not None:
        check_not_empty(utt2spk, directory / "utt2spk")
    archive = corpus.feats or corpus.vectors
    listing: object
    if "segments" in present:
        listing, corpus.segments = directory / "segments", Segments.read(directory / "segments")
        recordings = set(corpus.segments.recordings) if "wav.scp" in present else set()
        if unknown := recordings - corpus.audio.keys():
            raise InputError(f"{listing} names the recordings {some(unknown)}, which wav.scp lacks; add them there")
        unused = corpus.audio.keys() - recordings
        corpus.skipped_files |= {corpus.audio[key].text: f"no segment of {key} is listed" for key in sorted(unused)}
        corpus.audio = {key: source for key, source in corpus.audio.items() if key not in unused}
    else:
        keys: Iterable[str] = ()
        listing = str(corpus)
        if corpus.audio or "wav.scp" in present:
            listing, keys = str(corpus) if corpus.is_folder else directory / "wav.scp", corpus.audio
        elif utt2spk:
            listing, keys = directory / "utt2spk", utt2spk
        elif archive:
            listing, keys = archive.name, archive.entries.ids
        corpus.segments = Segments.whole(keys)
    if not corpus.segments:
        wanted = "audio files, or a wav.scp or feats.scp" if corpus.is_folder else "one line for each utterance"
        raise InputError(f"{listing} is empty of utterances; it needs {wanted}")
    if utt2spk:
        _same_keys(utt2spk, directory / "utt2spk", corpus.segments.ids, listing)
    if isinstance(rows := corpus.vectors, RowIndex) and rows.is_numbered and listing != rows.name:
        _name_rows(rows, corpus, listing, utt2spk or Texts.of(()))
    return listing


def _name_rows(rows: RowIndex, corpus: Corpus, listing: object, utt2spk: Texts) -> None:
    """Rows without ids take those of the utterances, where only one order can be meant."""
    remedy = "give ids too, with numpy.savez(file, ids=ids, vectors=matrix)"
    if corpus.is_folder and not corpus.name:
        raise InputError(f"{rows.name} has no ids, and a folder has no order; list the files in its order, or {remedy}")
    if not corpus.is_folder and any(keys.order is not None for keys in (corpus.segments.ids, utt2spk)):
        raise InputError(
            f"{rows.name} has no ids, and the tables of {corpus} are not sorted, so its rows could follow their lines "
            f"or their ids; {remedy}"
        )
    if len(rows.entries) != len(corpus.segments):
        raise InputError(
            f"{rows.name} has {len(rows.entries)} rows for the {len(corpus.segments)} utterances of {listing}; "
            f"give one for each, or {remedy}"
        )
    rows.name_rows(corpus.segments.ids)


def _match_archive(corpus: Corpus, archive: ArchiveIndex, listing: object, skip_bad: bool, explicit: bool) -> None:
    """Kaldi's feature scripts may drop utterances, so those that a feats.scp lacks are skipped and reported."""
    if archive.damage and not skip_bad:
        raise InputError(f"{archive.damage} (--skip-bad goes on without it)")
    if archive.damage:
        corpus.skipped_files[archive.name] = archive.damage
    name = archive.name.removeprefix("scp:")
    extra = archive.entries.ids.without(corpus.segments.ids).without(corpus.skipped)
    if extra and not explicit:
        raise InputError(f"{name} has {some(extra)}, which {listing} lacks; run utils/fix_data_dir.sh")
    missing = corpus.segments.ids.without(archive.entries.ids)
    if len(missing) == len(corpus.segments):
        raise InputError(f"{name} has none of the utterances of {listing}, such as {some(missing, 2)}; check the ids")
    if missing and archive is corpus.vectors and not skip_bad:
        raise InputError(f"{name} lacks {some(missing)}, listed in {listing}; add them, or give --skip-bad")
    if extra:
        corpus.skipped_files[name] = f"{len(extra)} entries are not listed in {listing}: {some(extra)}"
    if missing:
        corpus.skipped |= dict.fromkeys(missing, f"not in {name}")
        corpus.segments = corpus.segments.among(corpus.segments.ids.without(missing))


def choose_channels(corpus: Corpus, channel: str) -> None:
    if channel == "mix":
        return
    if not corpus.audio or (channel == "each" and corpus.vectors):
        raise InputError("--channel needs audio as the source, and 'each' cannot go with --vectors")
    if channel != "each":
        corpus.segments = corpus.segments.on_channel(int(channel))
        return
    counts = dict.fromkeys(corpus.audio, 1)
    for key, source in corpus.audio.items():
        with contextlib.suppress(InputError), Recording(source) as recording:  # reported when it is read
            counts[key] = recording.channels
    segments, audio, taken = {}, {}, set(corpus.segments)
    for key, segment in corpus.segments.items():
        count = counts[segment.recording]
        for index in range(count) if segment.channel is None else [segment.channel]:
            suffix = f"-ch{index}" if count > 1 else ""
            name = key + (suffix if segment.channel is None else "")
            if name != key and name in taken:
                raise InputError(f"--channel each would give two utterances the id {name}; rename one")
            segments[name] = Segment(segment.recording + suffix, segment.start, segment.end, index)
            audio[segment.recording + suffix] = corpus.audio[segment.recording]
    corpus.segments, corpus.audio = Segments.of(segments), audio
