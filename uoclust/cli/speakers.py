"""Rename, merge or forget speakers of a stored result, in the order given. Later updates respect the corrections."""

import argparse
from pathlib import Path
from typing import Any

from uoclust.cli import inputs
from uoclust.cli.values import token
from uoclust.pipelines.speakers import Forget, Merge, Rename, edit_speakers


class _InOrder(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        namespace.edits = [*namespace.edits, self.const(*values)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD_OUT", help="a result with a model.npz; it is left as it is")
    parser.add_argument("out", type=Path, metavar="OUT", help="the directory for the corrected result")
    parser.set_defaults(edits=[])
    for edit, operands, text in (
        (Rename, ("OLD", "NEW"), "give a speaker another name"),
        (Merge, ("FROM", "INTO"), "make two speakers one"),
        (Forget, ("NAME",), "remove a speaker with all their utterances"),
    ):
        parser.add_argument(
            f"--{edit.kind}", nargs=len(operands), metavar=operands, const=edit, type=token, action=_InOrder, help=text
        )
    inputs.add_rttm_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    result = edit_speakers(arguments.old, arguments.out, arguments.edits, rttm_channel=arguments.rttm_channel)
    print(f"{len(result.names)} speakers in {len(result.keys)} utterances: {arguments.out}")
