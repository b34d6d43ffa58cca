"""SRT and WebVTT. Both are held as WebVTT, whose library reads and writes either."""

import re
from collections.abc import Iterable
from pathlib import Path

import webvtt

from uoclust.core.errors import InputError, warn
from uoclust.io.cues import Cue
from uoclust.io.naming import one_line
from uoclust.io.transcripts import Transcript, transcript_of

_VOICE_TAG = re.compile(r"</?v(?:[.\s][^>]*)?>")
_EXAMPLES = {"srt": "00:01:02,500 --> 00:01:04,000", "vtt": "00:01:02.500 --> 00:01:04.000"}


def parse_subtitles(text: str, path: Path, kind: str) -> webvtt.WebVTT:
    """`kind` is "srt" or "vtt"."""
    remedy = f"a cue has times like '{_EXAMPLES[kind]}', and then its text"
    try:
        subtitles = webvtt.from_string(text, format=kind)
    except webvtt.WebVTTError as error:
        beginning = "start with WEBVTT" if kind == "vtt" else "start with a cue"
        raise InputError(f"{path}: not {kind.upper()} ({error}); it must {beginning}, and {remedy}") from None
    for issue in subtitles.parse_issues:
        if not issue.message.startswith("Cue without text"):
            raise InputError(f"{path}:{issue.line}: this block is not a cue; {remedy}")
    if issues := subtitles.parse_issues:
        warn(f"left out {len(issues)} cues without text, the first at {path}:{issues[0].line}")
    return subtitles


def as_transcript(subtitles: webvtt.WebVTT, path: Path) -> Transcript:
    segments = []
    for caption in subtitles.captions:
        start, end = caption.start_in_milliseconds / 1000, caption.end_in_milliseconds / 1000
        if end < start:
            raise InputError(f"{path}: the cue at {caption.start} ends before it starts; correct its times")
        segments.append(
            {"start": start, "end": end, "text": caption.text, "speaker": min(caption.voices, default=None)}
        )
    return transcript_of({"segments": segments}, str(path))


def subtitles_of(cues: Iterable[Cue]) -> webvtt.WebVTT:
    """With no speakers yet."""
    captions = []
    for cue in cues:
        lines = [one_line(line).strip() for line in cue.text.splitlines() if line.strip()]  # a blank one ends a cue
        captions.append(webvtt.Caption(max(cue.start, 0), max(cue.end, 0), webvtt.escape("\n".join(lines))))
    return webvtt.WebVTT(captions=captions)


def write_subtitles(path: Path, kind: str, subtitles: webvtt.WebVTT, speakers: Iterable[str | None]) -> None:
    """WebVTT gets voice spans, in place of any that it had. SRT has none, so its cues start with the name."""
    for caption, speaker in zip(subtitles.captions, speakers, strict=True):
        if caption.text.strip():
            name = webvtt.escape(one_line(speaker or ""))
            opening = "" if not speaker else f"<v {name}>" if kind == "vtt" else f"{name}: "
            lines = _VOICE_TAG.sub("", caption.raw_text).split("\n")
            caption.raw_text = opening + "\n".join(filter(None, lines))
    path.write_bytes(subtitles.to_string(kind, keep_formatting=kind == "srt").encode())
