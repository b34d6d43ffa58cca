"""A transcript that has speakers, cut into subtitle cues of one speaker each."""

import re
from typing import NamedTuple

from uoclust.io.transcripts import Span, Transcript

# Only for a transcript of bare words, which has no segments to go by.
_LONGEST_PAUSE, _LONGEST_CUE = 1.0, 7.0
_UNSPACED = r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"  # Thai, Lao, Japanese and Chinese
_NEEDLESS_SPACE = re.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str | None


def _cut_at_changes(segment: Span, words: list[Span]) -> list[Cue]:
    """The segment's own text is what is cut, since its words may lack the punctuation."""
    text, cues = segment.text, []
    folded = "".join(letter.lower()[0] for letter in text)  # of the same length
    speaker = next((word.speaker for word in words if word.speaker), segment.speaker)
    start, first, searched, heard = segment.start, 0, 0, segment.start
    for word in words:
        wanted = "".join(letter.lower()[0] for letter in word.text.strip())
        if not wanted or (found := folded.find(wanted, searched)) < 0:
            continue
        if word.speaker not in (None, speaker):
            # An opening quote or bracket goes with the word after it.
            cut = max((index + 1 for index in range(searched, found) if text[index].isspace()), default=found)
            if text[first:cut].strip():
                change = min(max(word.start, start), segment.end)
                cues.append(Cue(start, min(max(heard, start), change), text[first:cut], speaker))
                start, first = change, cut
            speaker = word.speaker
        searched, heard = found + len(wanted), word.end
    is_edited = bool(words) and not searched
    return [*cues, Cue(start, segment.end, text[first:], segment.speaker if is_edited else speaker)]


def _of_words(words: list[Span]) -> list[Cue]:
    runs: list[list[Span]] = []
    for word in words:
        run = runs[-1] if runs else None
        if (
            run
            and word.speaker == run[0].speaker
            and word.start - run[-1].end <= _LONGEST_PAUSE
            and word.end - run[0].start <= _LONGEST_CUE
        ):
            run.append(word)
        else:
            runs.append([word])
    texts = (_NEEDLESS_SPACE.sub("", " ".join(word.text.strip() for word in run)) for run in runs)
    return [Cue(run[0].start, run[-1].end, text, run[0].speaker) for run, text in zip(runs, texts, strict=True)]


def cues_of(transcript: Transcript) -> list[Cue]:
    if not transcript.segments:
        return _of_words(transcript.loose_words)
    loose: dict[int, list[Span]] = {}
    for word, segment in zip(transcript.loose_words, transcript.segment_of(transcript.loose_words), strict=True):
        loose.setdefault(id(segment), []).append(word)
    cues = []
    for segment in transcript.segments:
        words = segment.words or loose.get(id(segment), [])
        cues += _of_words(words) if words and not segment.text.strip() else _cut_at_changes(segment, words)
    return cues
