"""The corpora as they are published: where each is got, and which of its files are used."""

import re
from pathlib import Path
from typing import NamedTuple

from local.sets import Utterance, files_below
from uoclust.core.errors import InputError
from uoclust.core.text import read_lines


class Layout(NamedTuple):
    folder: str
    files: str  # a pattern of paths below it, whose first group is the speaker; empty where files are read by name
    source: str


_LIBRISPEECH = r"(\d+)/\d+/[\d-]+\.flac"
_OPENSLR, _GITHUB = "https://www.openslr.org/", "https://github.com/"
_ARABIC = "arabic-speech-commands-dataset"
_ADVENTURE_KID = "https://www.adventurekid.se/akrt/free-reverb-impulse-responses/"
_DEBIAN = "https://packages.debian.org/stable/"
_ESC_10 = "0|1|10|11|12|20|21|38|40|41"  # its classes, as ESC-50 numbers them
LAYOUTS = {
    "speechocean762": Layout("speechocean762", r"WAVE/(SPEAKER\d+)/\d+\.WAV", _OPENSLR + "101"),
    "an4": Layout("an4", r"wav/\w+/(\w+)/[^/]+\.(?:sph|wav)", "http://www.speech.cs.cmu.edu/databases/an4/"),
    "LibriSpeech": Layout("LibriSpeech", f"[^/]+/{_LIBRISPEECH}", _OPENSLR + "12"),
    "test-clean": Layout("LibriSpeech/test-clean", _LIBRISPEECH, _OPENSLR + "12"),
    "train-clean-100": Layout("LibriSpeech/train-clean-100", _LIBRISPEECH, _OPENSLR + "12"),
    "train-clean-5": Layout("LibriSpeech/train-clean-5", _LIBRISPEECH, _OPENSLR + "31"),
    "commonvoice": Layout("commonvoice", "", "https://commonvoice.mozilla.org/datasets"),
    "voxforge": Layout(
        "voxforge",
        r"(?!anonymous)([^/\s]+?)-\d{8,10}[^/]*/(?:wav|flac)/[^/]+\.(?:wav|flac)",
        "http://www.repository.voxforge1.org/downloads/SpeechCorpus/Trunk/Audio/Main/16kHz_16bit/",
    ),
    # The letters are anger, happiness, neutral and sadness.
    "emodb": Layout("emodb", r"wav/(\d\d)[ab]\d\d[WFNT][a-z]\.wav", "http://emodb.bilderbar.info/"),
    # These two parts hold the sentences that all twelve speakers read.
    "vcc2018": Layout(
        "vcc2018",
        r"vcc2018_(?:evaluation|reference)/(VCC2[ST][FM]\d)/\d+\.wav",
        "https://datashare.ed.ac.uk/handle/10283/3061",
    ),
    "digits": Layout(
        "free-spoken-digit-dataset",
        r"recordings/\d_([a-z]+)_\d+\.wav",
        _GITHUB + "Jakobovski/free-spoken-digit-dataset",
    ),
    "words": Layout(_ARABIC, r"dataset/[^/]+/(\d+)_NO_\d+\.wav", f"{_GITHUB}abdulkaderghandoura/{_ARABIC}"),
    "appliances": Layout(_ARABIC, r"background_noise/\w+\.wav", f"{_GITHUB}abdulkaderghandoura/{_ARABIC}"),
    "ambient": Layout(
        "blanket", r"data/resources/sounds/(?:city|coffee-shop|train)\.ogg", _GITHUB + "rafaelmardojai/blanket"
    ),
    "esc10": Layout("ESC-50", rf"audio/\d-\d+-[A-Z]-(?:{_ESC_10})\.wav", _GITHUB + "karolpiczak/ESC-50"),
    "loudspeaker": Layout("AK-SPKRS", r"(?:.*/)?AK-SPKRS[^/]*\.wav", _ADVENTURE_KID),
    "room": Layout("AK-SROOMS", r"(?:.*/)?AK-SROOMS_+0(?:01|06|07|16)\.wav", _ADVENTURE_KID),
    # Of this game's sounds, only these three are music.
    "frozen-bubble": Layout(
        "frozen-bubble-data",
        r"usr/share/games/frozen-bubble/snd/(?:frozen-mainzik-[12]p|introzik)\.ogg",
        _DEBIAN + "frozen-bubble-data",
    ),
    "xmoto": Layout("xmoto-data", r"usr/share/games/xmoto/Textures/Musics/\w+\.ogg", _DEBIAN + "xmoto-data"),
    "voxconverse": Layout("voxconverse", r"dev/\w+\.rttm", _GITHUB + "joonson/voxconverse"),
    "ami": Layout(
        "AMI-diarization-setup", r"only_words/rttms/dev/\w+\.rttm", _GITHUB + "BUTSpeechFIT/AMI-diarization-setup"
    ),
    "vbx": Layout("VBx", "", _GITHUB + "BUTSpeechFIT/VBx"),
    "ami-clips": Layout("pyannote-audio", r"tests/data/trn0[3-9]\.wav", _GITHUB + "pyannote/pyannote-audio"),
}
# The one language of Common Voice of which the shipped networks are known to have heard no clip.
UNHEARD_LANGUAGE = "ja"
_CLIPS_OF_AN_ACCOUNT = 30  # no set takes more, and some accounts have thousands


def missing(root: Path, corpus: str, what: str) -> InputError:
    folder, _, source = LAYOUTS[corpus]
    return InputError(f"{root / folder} lacks {what}; get it from {source}, and lay it out as docs/data.md shows")


def _is_usable(path: Path) -> bool:
    """The corpora that volunteers uploaded have some empty files."""
    return path.is_file() and path.stat().st_size > 0


def _matches(root: Path, corpus: str) -> dict[Path, re.Match[str]]:
    folder, pattern = (root / LAYOUTS[corpus].folder).absolute(), re.compile(LAYOUTS[corpus].files)
    tried = ((path, pattern.fullmatch(path.relative_to(folder).as_posix())) for path in files_below(folder))
    if found := {path: match for path, match in tried if match and _is_usable(path)}:
        return found
    raise missing(root, corpus, "the corpus")


def files_of(root: Path, corpus: str) -> list[Path]:
    return list(_matches(root, corpus))


def utterances_of(root: Path, corpus: str) -> list[Utterance]:
    return [Utterance(match[1], path.stem, path) for path, match in _matches(root, corpus).items()]


def _accounts(table: Path) -> dict[str, list[str]]:
    """The names of each account's first clips."""
    lines, accounts = read_lines(table), dict[str, list[str]]()
    if next(lines, (0, ""))[1].split("\t")[:2] != ["client_id", "path"]:
        raise InputError(f"{table}: expected the columns client_id and path first; unpack the language again")
    for number, line in lines:
        if len(fields := line.split("\t", 2)) < 2:
            raise InputError(f"{table}:{number}: expected a client_id and a path; unpack the language again")
        if len(own := accounts.setdefault(fields[0], [])) < _CLIPS_OF_AN_ACCOUNT:
            own.append(fields[1])
    return accounts


def common_voice(root: Path, unheard: bool) -> list[Utterance]:
    """Of the unheard language, or of all the others. An account with clips on both sides is on neither."""
    tables = sorted((root / LAYOUTS["commonvoice"].folder).absolute().glob("*/validated.tsv"))
    wanted = [table for table in tables if (table.parent.name == UNHEARD_LANGUAGE) == unheard]
    if not wanted:
        what = f"{UNHEARD_LANGUAGE}/validated.tsv" if unheard else f"a language other than {UNHEARD_LANGUAGE}"
        raise missing(root, "commonvoice", what)
    others = {account for table in tables if table not in wanted for account in _accounts(table)}
    return [
        Utterance(f"commonvoice-{account[:12]}", path.stem, path)
        for table in wanted
        for account, clips in _accounts(table).items()
        if account not in others
        for clip in clips
        if _is_usable(path := table.parent / "clips" / clip)
    ]
