"""Speakers' names on a transcript."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from uoclust.core.errors import InputError, some, warn
from uoclust.diarization.attribution import Attribution
from uoclust.io.cues import cues_of
from uoclust.io.json_text import write_json
from uoclust.io.placing import publishing_file
from uoclust.io.subtitles import as_transcript, parse_subtitles, subtitles_of, write_subtitles
from uoclust.io.transcripts import Transcript, parse_transcript
from uoclust.pipelines.result import Result

MAX_GAP = 2.0  # seconds; Whisper's word times are often a second out beside a pause
_KINDS = ("json", "srt", "vtt")


@dataclass(frozen=True)
class LabelResult:
    recording: str
    segments: list[str | None]  # the speaker of each, or None where nobody is near
    words: list[str | None]  # the same, for the words that have times


def _kind_of(path: Path) -> str:
    if (kind := path.suffix[1:].lower()) not in _KINDS:
        raise InputError(f"{path}: the extension says which format it has, and must be .json, .srt or .vtt")
    return kind


def _text_of(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: the text is not UTF-8; save it as UTF-8") from None
    if not text.strip():
        raise InputError(f"{path}: the file is empty; transcribe again")
    return text


def _stems(path: Path) -> Iterator[str]:
    """talk.en.srt may be of talk.en or of talk."""
    while path.suffix:
        path = path.with_suffix("")
        yield path.name


def _recording_for(result: Result, transcript: Path, given: str | None) -> str:
    recordings = {result.whole_of(turn.recording) for turn in result.turns}
    if not recordings:
        raise InputError(f"{result.directory} has no speakers, since no speech was found; check its input")
    if given in recordings or any(turn.recording == given for turn in result.turns):
        return str(given)
    if given is None and len(recordings) == 1:
        return min(recordings)
    by_file: dict[str, set[str]] = {}
    for part, path in result.files().items():
        if (recording := result.whole_of(part)) in recordings:
            name = unicodedata.normalize("NFC", os.path.basename(path))
            for alias in (name, os.path.splitext(name)[0]):
                by_file.setdefault(alias, set()).add(recording)
    for name in _stems(transcript) if given is None else [os.path.basename(given)]:
        found = by_file.get(unicodedata.normalize("NFC", name)) or recordings & {name}
        if len(found) > 1:
            raise InputError(f"{name} may be any of the recordings {some(found)}; choose one with --recording")
        if found:
            return min(found)
    cause = f"{transcript} is not named after a recording" if given is None else f"{given} is not a recording"
    raise InputError(f"{cause} with speech in {result.directory}; give --recording, one of {some(recordings)}")


def _attribute(transcript: Transcript, attribution: Attribution) -> None:
    for segment in transcript.segments:
        segment.entry["speaker"] = speaker = attribution.speaker(segment.start, segment.end)
        for word in segment.words:
            word.entry["speaker"] = attribution.speaker(word.start, word.end, speaker)
    for word, owner in zip(transcript.loose_words, transcript.segment_of(transcript.loose_words), strict=True):
        word.entry["speaker"] = attribution.speaker(word.start, word.end, owner.speaker if owner else None)


def _warn_of_nobody(speakers: Sequence[str | None], unit: str, max_gap: float) -> None:
    if count := speakers.count(None):
        warn(f"{count} of {len(speakers)} {unit} are over {max_gap:g} s from any turn, and have no speaker")


def label(
    result: str | os.PathLike[str],
    transcript: str | os.PathLike[str],
    dest: str | os.PathLike[str],
    *,
    recording: str | None = None,
    max_gap: float = MAX_GAP,
) -> LabelResult:
    """`uoclust label`. The extensions of `transcript` and `dest` say which of JSON, SRT and VTT each is."""
    source, dest = Path(transcript), Path(dest)
    kind, wanted = _kind_of(source), _kind_of(dest)
    if not max_gap >= 0:
        raise InputError(f"--max-gap must be 0 or more seconds, not {max_gap:g}")
    text, read = _text_of(source), Result(Path(result))
    subtitles = None if kind == "json" else parse_subtitles(text, source, kind)
    parsed = parse_transcript(text, source) if subtitles is None else as_transcript(subtitles, source)
    words = [word for segment in parsed.segments for word in segment.words] or parsed.loose_words
    if not (parsed.segments or words):
        raise InputError(f"{source} has no segments or words with times; transcribe with timestamps")
    chosen = _recording_for(read, source, recording)
    turns = [turn for turn in read.turns if chosen in (turn.recording, read.whole_of(turn.recording))]
    if any(span.entry.get("speaker") for span in parsed.segments + words):
        warn(f"{source} names speakers already; {dest} has those of {result} in their place")
    _attribute(parsed, Attribution([turn._replace(speaker=read.names[turn.speaker]) for turn in turns], max_gap))
    done = LabelResult(chosen, [segment.speaker for segment in parsed.segments], [word.speaker for word in words])
    with publishing_file(dest, [source]) as path:
        if wanted == "json":
            write_json(path, parsed.document)
        elif subtitles is None:
            cues = cues_of(parsed)
            write_subtitles(path, wanted, subtitles_of(cues), [cue.speaker for cue in cues])
        else:
            write_subtitles(path, wanted, subtitles, done.segments)
    _warn_of_nobody(done.segments, "segments", max_gap)
    _warn_of_nobody(done.words, "words", max_gap)
    return done
