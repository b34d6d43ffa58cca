"""Manifests for NeMo and lhotse, which point at the audio where it lies."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from uoclust.core.errors import InputError, warn
from uoclust.data.wav_scp import pipe
from uoclust.io.audio import Recording, Source
from uoclust.io.json_text import write_json_lines
from uoclust.pipelines.formats.target import Sets, Target
from uoclust.pipelines.result import Row

Entry = dict[str, Any]
_NOT_A_FILE = "NeMo reads only plain files, and its audio is in a pipe or an archive; use --format audiofolder"


def _extras(row: Row) -> Entry:
    return {"flags": row.flags} | ({} if row.confidence is None else {"confidence": row.confidence})


def _nemo_entry(row: Row) -> Entry:
    entry = {"audio_filepath": row.path, "offset": row.start, "duration": row.duration, "label": row.name, "id": row.id}
    return entry | _extras(row) | ({} if row.channel is None else {"channel": row.channel})


def write_nemo(target: Target, sets: Sets) -> None:
    def write(path: Path, rows: Iterable[Row]) -> None:
        write_json_lines(path, map(_nemo_entry, rows))

    target.fail([row for rows in target.with_audio(sets).values() for row in rows if not row.path], _NOT_A_FILE)
    sets = target.kept(sets)
    target.write_each_set(sets, write)
    if any(row.channel is not None for rows in sets.values() for row in rows):
        warn("a NeMo manifest names whole files, not their channels; --format audiofolder cuts the channels out")


def _lhotse_recording(name: str, source: Source) -> Entry:
    with Recording(source) as recording:
        channels, rate, length = list(range(recording.channels)), recording.rate, recording.length
    text = source.text
    if is_archived := not source.is_command and source.location()[1] is not None:
        if len(channels) > 1:
            raise InputError(f"{text}: lhotse cannot read several channels from an archive; use --format audiofolder")
        text = pipe(text, None)
    kind, text = ("command", text.removesuffix("|").strip()) if source.is_command or is_archived else ("file", text)
    return {
        "id": name,
        "sources": [{"type": kind, "channels": channels, "source": text}],
        "sampling_rate": rate,
        "num_samples": length,
        "duration": length / rate,
        "channel_ids": channels,
    }


def _lhotse_supervision(row: Row, recording: Entry) -> Entry:
    (start, end), channels, length = row.span, recording["channel_ids"], recording["duration"]
    if start >= length or row.channel not in (None, *channels):
        raise InputError("its audio is shorter, or has fewer channels, than when the result was made")
    return {
        "id": row.id,
        "recording_id": recording["id"],
        "start": start,
        "duration": length if row.is_whole else round(min(end, length) - start, 8),
        "channel": row.channel if row.channel is not None else channels if len(channels) > 1 else 0,
        "speaker": row.name,
        "custom": _extras(row),
    }


def write_lhotse(target: Target, sets: Sets) -> None:
    members: dict[tuple[str, Source], list[Row]] = {}
    for row in (row for rows in target.with_audio(sets).values() for row in rows):
        assert row.source
        members.setdefault((row.recording, row.source), []).append(row)
    uses, entries_of = Counter[str](), dict[str, tuple[Entry, Entry]]()
    for (name, source), rows in members.items():
        uses[name] += 1  # two inputs of an updated result may use one id for different files
        try:
            recording = _lhotse_recording(name if uses[name] == 1 else f"{name}#{uses[name]}", source)
            entries_of |= {row.id: (recording, _lhotse_supervision(row, recording)) for row in rows}
        except InputError as error:
            target.fail(rows, str(error))
    manifests: dict[str, Iterable[Entry]] = {}
    for name, rows in target.kept(sets).items():
        pairs, ending = [entries_of[row.id] for row in rows], f"_{name}" * bool(name) + ".jsonl.gz"
        manifests["recordings" + ending] = {recording["id"]: recording for recording, _ in pairs}.values()
        manifests["supervisions" + ending] = [supervision for _, supervision in pairs]
    with target.files(manifests, may_be_file=False) as paths:
        for name, entries in manifests.items():
            write_json_lines(paths[name], entries, compressed=True)
