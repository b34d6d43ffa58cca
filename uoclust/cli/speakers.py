"""Rename, merge or forget speakers of a stored result, in the order given. Later updates respect the corrections."""

import argparse
import shutil
from pathlib import Path
from typing import Any

from uoclust.cli import inputs
from uoclust.cli.values import token
from uoclust.errors import InputError, some
from uoclust.io.destination import RESULT
from uoclust.io.summary import write_summary
from uoclust.io.tables import write_lines
from uoclust.registry import editing
from uoclust.registry.model import Registry
from uoclust.registry.writing import write_registry


class _InOrder(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        namespace.edits = [*namespace.edits, (self.dest, *values)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD_OUT", help="a result with a model.npz; it is left as it is")
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the corrected result")
    parser.set_defaults(edits=[])
    for name, operands, text in (
        ("--rename", ("OLD", "NEW"), "give a speaker another name"),
        ("--merge", ("FROM", "INTO"), "make two speakers one"),
        ("--forget", ("NAME",), "remove a speaker with all their utterances"),
    ):
        parser.add_argument(name, nargs=len(operands), metavar=operands, type=token, action=_InOrder, help=text)
    inputs.add_rttm_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    if not arguments.edits:
        raise InputError("nothing to do: give --rename, --merge or --forget")
    registry = Registry.load(arguments.old)
    destination = inputs.destination(arguments, RESULT)
    forgets = any(edit[0] == "forget" for edit in arguments.edits)
    if forgets and (kept := destination.lasting()):
        raise InputError(f"{arguments.out} would keep {some(kept)}, which may name whom you forget; choose another OUT")
    for name, *operands in arguments.edits:
        registry = getattr(editing, name)(registry, *operands)
    counts = {"utterances": len(registry.item_of), "speakers": len(registry.names)}
    with destination.publishing() as scratch:
        write_registry(scratch, registry, arguments.rttm_channel, None, arguments.old)
        write_lines(scratch / "changes", editing.changes(arguments.edits))
        write_summary(
            scratch,
            registry.origins[-1],
            method="speakers",
            previous=arguments.old.absolute(),
            inputs=registry.origins,
            counts=counts,
        )
    if forgets and (arguments.out / ".work").exists():
        shutil.rmtree(arguments.out / ".work")  # a killed run leaves embeddings there
    print(f"{counts['speakers']} speakers in {counts['utterances']} utterances: {arguments.out}")
