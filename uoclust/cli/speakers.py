"""Apply a report's corrections, or rename, merge or forget speakers. Later updates respect the corrections.

--apply takes any result. The other edits need a model.npz, and are made in the order given. A speaker is given by id
or by name. Names may have spaces, and be in any script.
"""

import argparse
from pathlib import Path
from typing import Any

from uoclust.cli import inputs
from uoclust.cli.results import add_input_argument
from uoclust.core.errors import InputError, counted
from uoclust.pipelines.speakers import Forget, Merge, Rename, apply_corrections, edit_speakers


class _InOrder(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        namespace.edits = [*namespace.edits, self.const(*values)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD_OUT", help="the result to correct")
    inputs.add_optional_out(parser)
    parser.add_argument("--apply", type=Path, metavar="FILE", help="the corrections that the result's report saved")
    parser.set_defaults(edits=[])
    for edit, operands, text in (
        (Rename, ("OLD", "NEW"), "give a speaker another name"),
        (Merge, ("FROM", "INTO"), "make two speakers one"),
        (Forget, ("NAME",), "remove a speaker with all their utterances"),
    ):
        parser.add_argument(
            f"--{edit.kind}", nargs=len(operands), metavar=operands, const=edit, action=_InOrder, help=text
        )
    add_input_argument(parser)
    inputs.add_rttm_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    old, out, channel = arguments.old, arguments.out or arguments.old, arguments.rttm_channel
    if arguments.apply and arguments.edits:
        raise InputError("--apply knows the speakers as the report showed them; make the other edits in a later run")
    if arguments.apply:
        result = apply_corrections(old, out, arguments.apply, inputs=arguments.input, rttm_channel=channel)
    else:
        result = edit_speakers(old, out, arguments.edits, rttm_channel=channel)
    found = f"{counted(len(result.names), 'speaker')} in {counted(len(result.keys), 'utterance')}"
    print(f"{found}: {out}")
