"""Errors and warnings that users are meant to read."""

import sys
from collections.abc import Collection


class InputError(ValueError):
    """Input or options that cannot be used. The message names the place, the cause and the remedy."""


def refuse(problem: str) -> None:
    raise InputError(problem)


def warn(message: str) -> None:
    print(f"uoclust: warning: {message}", file=sys.stderr)


def some(keys: Collection[str], shown: int = 5) -> str:
    """The first few keys, for a message."""
    rest = f" and {len(keys) - shown} more" if len(keys) > shown else ""
    return ", ".join(sorted(keys)[:shown]) + rest
