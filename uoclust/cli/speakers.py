"""Rename, merge or forget speakers of a stored result, in the order given. Later updates respect the corrections.

A speaker is given by id or by name. Names may have spaces, and be in any script.
"""

import argparse
from pathlib import Path
from typing import Any

from uoclust.cli import inputs
from uoclust.pipelines.speakers import Forget, Merge, Rename, edit_speakers


class _InOrder(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        namespace.edits = [*namespace.edits, self.const(*values)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD_OUT", help="a result with a model.npz")
    inputs.add_optional_out(parser)
    parser.set_defaults(edits=[])
    for edit, operands, text in (
        (Rename, ("OLD", "NEW"), "give a speaker another name"),
        (Merge, ("FROM", "INTO"), "make two speakers one"),
        (Forget, ("NAME",), "remove a speaker with all their utterances"),
    ):
        parser.add_argument(
            f"--{edit.kind}", nargs=len(operands), metavar=operands, const=edit, action=_InOrder, help=text
        )
    inputs.add_rttm_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out or arguments.old
    result = edit_speakers(arguments.old, out, arguments.edits, rttm_channel=arguments.rttm_channel)
    print(f"{len(result.names)} speakers in {len(result.keys)} utterances: {out}")
