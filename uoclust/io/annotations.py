"""One recording's turns, for Praat, Audacity and ELAN."""

import mimetypes
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from uoclust.io.naming import one_line
from uoclust.io.rttm import Turn
from uoclust.io.tables import write_lines

Span = tuple[int, int]  # in milliseconds


def _span(turn: Turn) -> Span:
    return (start := round(turn.start * 1000)), max(round(turn.end * 1000), start + 1)


def _tiers(turns: Sequence[Turn]) -> dict[str, list[Span]]:
    """A tier for each speaker. A tier cannot hold overlaps, so those within one speaker are joined."""
    tiers: dict[str, list[Span]] = {}
    for (start, end), speaker in sorted((_span(turn), turn.speaker) for turn in turns):
        spans = tiers.setdefault(one_line(speaker), [])
        if spans and start < spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return tiers


def write_audacity(path: Path, turns: Sequence[Turn]) -> None:
    ordered = sorted(turns, key=_span)
    write_lines(path, (f"{turn.start:.6f}\t{turn.end:.6f}\t{one_line(turn.speaker)}" for turn in ordered))


def _textgrid_lines(tiers: dict[str, list[Span]]) -> Iterator[str]:
    last = max(spans[-1][1] for spans in tiers.values())
    yield from ('File type = "ooTextFile"', 'Object class = "TextGrid"', "")
    yield from ("xmin = 0", f"xmax = {last / 1000:.3f}", "tiers? <exists>", f"size = {len(tiers)}", "item []:")
    for number, (name, spans) in enumerate(tiers.items(), 1):
        quoted, edges = name.replace('"', '""'), [0, *(time for span in spans for time in span), last]
        pieces = [(edges[index], edges[index + 1], quoted * (index % 2)) for index in range(len(edges) - 1)]
        intervals = [piece for piece in pieces if piece[0] < piece[1]]  # Praat needs the gaps filled
        yield f"    item [{number}]:"
        heading = 'class = "IntervalTier"', f'name = "{quoted}"', "xmin = 0", f"xmax = {last / 1000:.3f}"
        yield from (f"        {line}" for line in (*heading, f"intervals: size = {len(intervals)}"))
        for index, (start, end, text) in enumerate(intervals, 1):
            yield f"        intervals [{index}]:"
            fields = f"xmin = {start / 1000:.3f}", f"xmax = {end / 1000:.3f}", f'text = "{text}"'
            yield from (f"            {line}" for line in fields)


def write_textgrid(path: Path, turns: Sequence[Turn]) -> None:
    write_lines(path, _textgrid_lines(_tiers(turns)))


def write_elan(path: Path, turns: Sequence[Turn], audio: str | None) -> None:
    """`audio` is an absolute path, for ELAN to open with the file."""
    schema = {
        "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
        "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
    }
    now = datetime.now(UTC).isoformat(timespec="seconds")
    document = Element("ANNOTATION_DOCUMENT", schema, AUTHOR="uoclust", DATE=now, FORMAT="2.8", VERSION="2.8")
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if audio:
        kind = mimetypes.guess_type(audio)[0] or "audio/*"
        SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=Path(audio).as_uri(), MIME_TYPE=kind)
    order, slots, count = SubElement(document, "TIME_ORDER"), list[tuple[int, Element, str]](), 0
    for name, spans in _tiers(turns).items():
        tier = SubElement(document, "TIER", LINGUISTIC_TYPE_REF="speech", PARTICIPANT=name, TIER_ID=name)
        for start, end in spans:
            count += 1
            annotation = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", ANNOTATION_ID=f"a{count}")
            SubElement(annotation, "ANNOTATION_VALUE").text = name
            slots += [(start, annotation, "TIME_SLOT_REF1"), (end, annotation, "TIME_SLOT_REF2")]
    for number, (time, annotation, side) in enumerate(sorted(slots, key=lambda slot: slot[0]), 1):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))
        annotation.set(side, f"ts{number}")
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(count)
    SubElement(
        document, "LINGUISTIC_TYPE", GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID="speech", TIME_ALIGNABLE="true"
    )
    indent(document)
    ElementTree(document).write(path, "UTF-8", xml_declaration=True)
