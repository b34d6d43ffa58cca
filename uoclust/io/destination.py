"""The guard on every OUT: uoclust keeps a record of the files that it wrote there, and replaces no others."""

import filecmp
import itertools
import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from uoclust.core.cores import usable_cores
from uoclust.core.errors import InputError, some, warn
from uoclust.core.paths import exists
from uoclust.io.hashing import digest_of
from uoclust.io.summary import read_summary
from uoclust.io.tables import DATA_FILES
from uoclust.runtime.atomic import finish_moving, move_in, publishing, remove_abandoned, staging

RECORD = ".made_by_uoclust"
FORMAT = 1


class Layout(NamedTuple):
    """A kind of output. Each field but the first is a pattern of file names."""

    kind: str | None  # None: files that are added to a directory of any kind
    files: str = ""  # what readers take for a part of it
    never_beside: str = ""  # a directory with one of these is refused, whoever wrote it
    made_from_it: str = ""  # added later, and outdated by a new output
    computed_from_it: str = ""  # the same, but by Kaldi's scripts; these go to a backup


ADDITION = Layout(None)
REPORT = Layout(None, made_from_it=r"report-audio-\d+\.flac")
RESULT = Layout(
    "result",
    r"utt2spk|spk2utt|labels|rttm|summary\.json|trace\.tsv|reco2file|confidence|count_posterior|model\.npz|changes"
    r"|segments|names|flags|suspects\.tsv",
    never_beside=r"wav\.scp|feats\.scp",
    made_from_it=rf"report\.html|{REPORT.made_from_it}|score",
)
IDENTIFICATION = RESULT._replace(never_beside=rf"{RESULT.never_beside}|model\.npz")
UBM = Layout("UBM", r"ubm\.npz|summary\.json")
DATA_DIRECTORY = Layout(
    "data directory",
    rf"{DATA_FILES}|summary\.json",
    computed_from_it=r"(feats|vad|cmvn)\.scp|utt2dur|utt2num_frames|reco2dur|frame_shift",
)


class _Entry(NamedTuple):
    kind: str | None
    sha256: str


def _matching(pattern: str, names: Iterable[str]) -> set[str]:
    return set(filter(re.compile(pattern).fullmatch, names))


def _read_record(directory: Path, names: Collection[str]) -> dict[str, _Entry]:
    """The entries for those of `names` that are files."""
    path, files = directory / RECORD, [name for name in names if (directory / name).is_file()]
    if RECORD not in names or not (text := path.read_bytes()):
        return _inferred_record(directory, files)
    try:
        record = json.loads(text)
        if (version := record["format"]) == FORMAT:
            return {name: _Entry(**record["files"][name]) for name in files if name in record["files"]}
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path} is damaged; delete it, or choose another OUT") from None
    raise InputError(f"{path} has format {version}, and this release reads {FORMAT}; upgrade uoclust")


def _inferred_record(directory: Path, files: list[str]) -> dict[str, _Entry]:
    """Release 0.1.0 left an empty record in data directories, and only its summary.json elsewhere."""
    if RECORD in files:  # any table may have been added since, so none gets a digest, and all are backed up
        return dict.fromkeys(_matching(DATA_DIRECTORY.files, files), _Entry(DATA_DIRECTORY.kind, ""))
    try:
        summary = read_summary(directory)
    except InputError:
        return {}
    layout = RESULT if "method" in summary else UBM if "ubm.npz" in files else ADDITION
    written = _matching(f"{layout.files}|{layout.made_from_it}", files) - {"names", "flags", "suspects.tsv"}
    written -= _matching(REPORT.made_from_it, files)
    if summary.get("method") not in ("diarize", "update", "identify", "speakers"):
        written -= {"segments", "changes"}
    if not exists(directory / "log/score.log"):
        written -= {"score"}
    return {name: _Entry(layout.kind, digest_of(directory / name)) for name in written}


def _digests(paths: list[Path]) -> list[str]:
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(digest_of, paths))


def _holds_anything(path: Path) -> bool:
    return any(each.is_file() and each.stat().st_size for each in itertools.chain([path], path.rglob("*")))


def back_up(directory: Path, names: Iterable[str]) -> Path:
    """Copy files to a new folder in .backup, and return it."""
    backup = next(path for n in itertools.count(1) if not exists(path := directory / ".backup" / str(n)))
    with publishing(backup) as scratch:
        for name in names:
            shutil.copy2(directory / name, scratch)
    return backup


class Destination:
    """A directory that an output may go to. Making one checks that, so make it before the work begins."""

    def __init__(
        self, directory: Path, layout: Layout = ADDITION, inputs: Iterable[Path] = (), operand: str = "OUT"
    ) -> None:
        self.directory, self._layout, self._operand = directory, layout, operand
        self._inputs = {os.path.realpath(path): path for path in inputs}
        if exists(directory) and not directory.is_dir():
            raise InputError(
                f"{directory} is a file, and is left as it is; if you forgot OUT, add a directory after it"
            )
        if path := self._inputs.get(os.path.realpath(directory)):
            raise InputError(f"{path} is an input, which is never modified; choose another {self._operand}")
        finish_moving(directory)
        self._survey(())

    def _survey(self, new: Collection[str]) -> tuple[dict[str, _Entry], set[str]]:
        """The record, and the files that give way to an output of the files `new`."""
        directory, layout = self.directory, self._layout
        names = os.listdir(directory) if exists(directory) else []
        record = _read_record(directory, names)
        own = {name for name, entry in record.items() if layout.kind and entry.kind == layout.kind}
        outgoing = own | _matching(layout.files, names) | _matching(layout.made_from_it, record) | {*new} & {*names}
        for name in outgoing:
            if path := self._inputs.get(os.path.realpath(directory / name)):
                raise InputError(f"{path} is an input, and the output would replace it; choose another {self._operand}")
        if taken := _matching(layout.never_beside, names):
            held = "a stored model" if "model.npz" in taken else "a data directory"
            raise InputError(f"{directory} is {held}, with {some(taken)}; choose another {self._operand}")
        if foreign := outgoing - record.keys() - _matching(layout.computed_from_it, names if own else ()):
            raise InputError(
                f"{directory} holds {some(foreign)}, which uoclust did not write; choose another {self._operand}"
            )
        kinds = {str(record[name].kind) for name in outgoing & record.keys() - own if record[name].kind}
        if layout.kind and kinds:
            raise InputError(
                f"{directory} is a {some(kinds)}, which a {layout.kind} would spoil; choose another {self._operand}"
            )
        return record, outgoing

    def _edited(self, record: dict[str, _Entry], names: Collection[str]) -> list[str]:
        known = [name for name in names if name in record]
        digests = dict(zip(known, _digests([self.directory / name for name in known]), strict=True))
        return [name for name in names if name not in record or record[name].sha256 != digests[name]]

    def edited(self) -> list[str]:
        """The files that a new output would back up."""
        return self._edited(*self._survey(()))

    def others(self) -> list[str]:
        """What a new output would leave, besides empty files and folders."""
        kept = set(os.listdir(self.directory)) - self._survey(())[1] - {RECORD}
        return [name for name in kept if _holds_anything(self.directory / name)]

    def lasting(self) -> list[str]:
        """What would be left of earlier outputs after a new one: edited files, which are backed up, and logs."""
        folders = [name for name in (".backup", "log") if exists(self.directory / name)]
        return self.edited() + folders

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """A scratch folder whose files take the place of the earlier output together, once all are written."""
        directory, kind = self.directory, self._layout.kind
        with staging(directory) as scratch:
            yield scratch
            renewed = _matching(self._layout.made_from_it, os.listdir(scratch))
            for path in [path for path in scratch.iterdir() if path.name not in renewed] if not kind else ():
                if (directory / path.name).is_file() and filecmp.cmp(path, directory / path.name, shallow=False):
                    path.unlink()  # it is there already, whoever wrote it
            paths = list(scratch.iterdir())
            new = {path.name: _Entry(kind, digest) for path, digest in zip(paths, _digests(paths), strict=True)}
            record, outgoing = self._survey(new)
            if changed := self._edited(record, outgoing):
                warn(f"kept {some(changed)} in {back_up(directory, changed)}: they may hold work of yours")
            entries = {name: entry for name, entry in record.items() if name not in outgoing} | new
            if entries:
                files = {name: entries[name]._asdict() for name in sorted(entries)}
                (scratch / RECORD).write_text(json.dumps({"format": FORMAT, "files": files}, indent=2) + "\n")
            move_in(scratch, directory, outgoing | {RECORD})
            if kind:
                remove_abandoned(directory)

    def remove(self) -> None:
        """Delete the earlier output, and the directory if nothing else is in it."""
        with self.publishing():
            pass
        with suppress(OSError):
            self.directory.rmdir()
