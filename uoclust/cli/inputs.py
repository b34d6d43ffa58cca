"""The arguments that say what to read and how to spread the work, shared by every command that reads utterances."""

import argparse
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from uoclust.arrays import Array
from uoclust.cli.values import channel_choice, positive, token
from uoclust.errors import InputError, some, warn
from uoclust.io import folder
from uoclust.io.corpus import Corpus, read_corpus
from uoclust.io.destination import Destination, Layout
from uoclust.io.rttm import NO_SPEECH
from uoclust.io.wav_scp import bypass_pipes
from uoclust.speech import CorpusSpeech
from uoclust.work import Share, Stop, Work


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=positive, metavar="N", help="threads to use (default: the cores, up to 8)")
    # How utils/step.sh spreads a run: --plan does the serial work up to a parallel phase; --share, a part of that.
    parser.add_argument("--plan", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--share", nargs=3, help=argparse.SUPPRESS)


def add_input_arguments(parser: argparse.ArgumentParser, sources: tuple[str, ...] = ("audio", "feats")) -> None:
    """`sources` are those of "audio", "feats" and "vectors" that the command can read."""
    parser.add_argument("input", type=Path, metavar="INPUT", help="a Kaldi data directory or a folder of audio")
    parser.set_defaults(vectors=None, feats=None, source=None, channel="mix", default_channel=None)
    group = parser.add_argument_group("input")
    if "vectors" in sources:
        group.add_argument("--vectors", metavar="SCP", help="embeddings: an scp file, an archive or an rspecifier")
    if "feats" in sources:
        group.add_argument("--feats", metavar="RSPECIFIER", help="features to read in place of INPUT's feats.scp")
    if len(sources) > 1:
        group.add_argument("--source", choices=sources, help="what to read if INPUT offers a choice")
    if "audio" in sources:
        group.add_argument(
            "--channel",
            type=channel_choice,
            default="mix",
            help="'mix' the channels down (default, except with a Kaldi config or a stored model), pick one by its "
            "number from 0, or treat 'each' as a recording",
        )
    group.add_argument("--skip-bad", action="store_true", help="list unreadable utterances in summary.json and go on")
    add_job_arguments(parser)


def add_rttm_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rttm-channel", type=token, default="1", metavar="C", help="RTTM's channel field (default: 1)"
    )


def destination(arguments: argparse.Namespace, layout: Layout) -> Destination:
    """OUT, checked against every other file and directory on the command line."""
    given = {name: value for name, value in vars(arguments).items() if name not in ("out", "stats_dir")}
    values = [each for value in given.values() for each in (value if isinstance(value, list) else [value])]
    tables = [Path(text.split(":", 1)[-1]) for text in map(given.get, ("feats", "vectors")) if text]
    return Destination(arguments.out, layout, [value for value in values if isinstance(value, Path)] + tables)


def _check_no_audio_in_out(directory: Path, out: Path) -> None:
    """A folder is read without OUT, which may lie inside it."""
    is_inside = any(Path(full(out)).is_relative_to(full(directory)) for full in (os.path.abspath, os.path.realpath))
    if is_inside and out.is_dir() and (audio := folder.scan(out)[0]):
        names = [os.path.relpath(source.text, out) for source in audio.values()]
        raise InputError(f"{out} holds audio of {directory}, such as {some(names, 2)}; choose another OUT")


def open_corpus(arguments: argparse.Namespace, source: str) -> Corpus:
    """Read INPUT's tables. `source` is what the command prefers."""
    if arguments.out.resolve() == arguments.input.resolve():
        raise InputError(f"OUT cannot be INPUT itself, which is never modified; try {arguments.input / 'out'}")
    corpus = read_corpus(
        arguments.input,
        arguments.source or source,
        arguments.feats,
        arguments.vectors,
        arguments.channel,
        arguments.skip_bad,
        ignore=arguments.out,
    )
    if corpus.is_folder and not arguments.share:  # jobs would meet one another's scratch files
        _check_no_audio_in_out(arguments.input, arguments.out)
    if arguments.source and not getattr(corpus, arguments.source):
        raise InputError(f"--source {arguments.source}: there is no such input here; leave the option out")
    if arguments.default_channel is not None:
        for key, segment in corpus.segments.items():
            if segment.channel is None:
                corpus.segments[key] = segment._replace(channel=arguments.default_channel)
    return bypass_pipes(corpus)


def new_work(
    arguments: argparse.Namespace, directory: Path, identity: Callable[[], object], keep: bool = False
) -> Work:
    share = Share() if arguments.plan else None
    if arguments.share:
        share = Share(arguments.share[0], int(arguments.share[1]), int(arguments.share[2]))
    return Work(directory, identity, arguments.threads, share, keep)


@contextmanager
def doing_share(*works: Work) -> Iterator[None]:
    """The block ends early in a job, or when jobs are needed first. If it runs to its end, the work is tidied."""
    try:
        yield
    except Stop as stop:
        if stop.report:
            print(stop.report)
    else:
        for work in works:
            work.tidy()


def skipped_summary(speech: CorpusSpeech) -> dict[str, dict[str, str]]:
    """What was left out and why. The user is told too."""
    utterances, files = speech.corpus.skipped | speech.skipped, speech.corpus.skipped_files
    if utterances:
        warn(f"skipped {len(utterances)} of the utterances ({some(utterances, 3)}); summary.json says why")
    if notable := [name for name, why in files.items() if why != "not audio"]:
        warn(f"left out all or part of {some(notable, 3)}; summary.json says why")
    return {"utterances": utterances, "files": files}


def no_speech(keys: list[str], labels: Array) -> dict[str, int]:
    """For a summary's counts, the utterances with the label -1, if there are any. The user is told too."""
    if not (silent := [keys[index] for index in (labels < 0).nonzero()[0]]):
        return {}
    warn(f"found no speech in {len(silent)} of the utterances ({some(silent, 3)}); their speaker is '{NO_SPEECH}'")
    return {NO_SPEECH: len(silent)}
