"""A plain folder of audio, or some of its files, as recordings with ids that are valid in Kaldi tables and RTTM."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from uoclust.core.errors import InputError
from uoclust.io.audio import Source
from uoclust.io.audio_headers import HEAD_BYTES, looks_like_audio
from uoclust.io.destination import RECORD, REPORT

# Not .ts or .mts, which are also TypeScript: transport streams are known by their first bytes.
_AUDIO_NAME = re.compile(
    r"\.(3g[2ap]|3gpp|aac|adts|aif[cf]?|amr|ape|asf|au|avi|awb|caf|ds[fs]|dts|e?ac3|ec3|f4[av]|flac|flv|g722|gsm|m2ts"
    r"|m4[abrv]|mk[av]|mov|mp[234acg]|mpeg|mpga|mxf|og[agv]|opus|ra|rf64|rm|rmvb|shn|sph|spx|tta|vo[bc]|w64|wave?"
    r"|web[am]|wm[av]|wtv|wv[12]?)\Z",
    re.IGNORECASE,
)
_HEADERLESS_NAME = re.compile(r"\.([au]law|pcm|raw|sln\d*|vox)\Z", re.IGNORECASE)
_UNSAFE = re.compile(r"[^\w.+-]")


def has_audio_name(path: str | Path) -> bool:
    return bool(_AUDIO_NAME.search(os.fspath(path)))


def _is_audio(path: str) -> bool:
    if os.path.basename(path).startswith("._"):  # macOS metadata, named after the file it describes
        return False
    if has_audio_name(path):
        return True
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return looks_like_audio(file.read(HEAD_BYTES))


def why_unread(path: str) -> str:
    if _HEADERLESS_NAME.search(path):
        return "audio without a header has no rate; convert it to WAV, or name a converting command in a wav.scp"
    return "not audio"


def _unreadable(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}; make the folder readable or move it away")


def scan(folder: Path, ignore: Path | None = None) -> tuple[dict[str, Source], list[str]]:
    """The recordings below `folder` by id, and the files that are not audio."""
    root = os.path.abspath(folder)
    seen = {os.path.realpath(ignore)} if ignore else set()
    audio: list[str] = []
    strays: list[str] = []
    for directory, folders, names in os.walk(root, onerror=_unreadable, followlinks=True):
        if (real := os.path.realpath(directory)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        is_result = RECORD in names  # a report there may have copies of the audio
        for name in sorted(name for name in names if not (is_result and re.fullmatch(REPORT.made_from_it, name))):
            path = os.path.join(directory, name)
            (audio if _is_audio(path) else strays).append(path[len(root) :].lstrip(os.sep))
    return _by_id(root, audio), strays


def named(folder: Path, files: Iterable[str | Path], skip_bad: bool) -> tuple[dict[str, Source], list[str]]:
    """Like `scan`, for these files alone and in their order."""
    root, audio, strays = os.path.abspath(folder), dict[str, None](), []
    for file in files:
        path = os.path.relpath(file, root)
        if os.path.isdir(file):
            raise InputError(f"{file} is a folder among several inputs; give one folder, or only files")
        if path in audio:
            raise InputError(f"{file} is given twice; list each file once")
        if not (skip_bad or os.path.exists(file)):
            raise InputError(f"{file} does not exist; check the path")
        if _is_audio(os.fspath(file)) or not os.path.exists(file):  # reading will list a missing one as skipped
            audio[path] = None
        elif skip_bad:
            strays.append(path)
        else:
            raise InputError(f"{file}: {why_unread(path)}; give audio files, a folder of audio or a data directory")
    return _by_id(root, audio), strays


def _by_id(root: str, paths: Iterable[str]) -> dict[str, Source]:
    plain = {path: _plain_id(path) for path in paths}
    uses = Counter(plain.values())
    recordings = {}
    for path, key in plain.items():
        suffix = "-" + hashlib.sha256(os.fsencode(path)).hexdigest()[:8] if uses[key] > 1 else ""
        recordings[key + suffix] = Source(os.path.normpath(os.path.join(root, path)))
    return recordings


def _plain_id(path: str) -> str:
    stem = unicodedata.normalize("NFC", os.path.splitext(path)[0])
    return _UNSAFE.sub("_", stem.replace(os.sep, "-"))
