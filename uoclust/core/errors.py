"""Errors and warnings that users are meant to read."""

import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_FLAG = re.compile(r"(?<![^\s(])--([a-z][a-z\d-]*)(?![\w=/-]|\.\w)")  # not a part of a path
_keywords = ContextVar[Collection[str]]("keywords", default=())


class InputError(ValueError):
    """Input or options that cannot be used. The message names the place, the cause and the remedy."""


def refuse(problem: str) -> None:
    raise InputError(problem)


def _reworded(message: str) -> str:
    def keyword(match: re.Match[str]) -> str:
        return f"{name}=" if (name := match[1].replace("-", "_")) in _keywords.get() else match[0]

    return _FLAG.sub(keyword, message)


@contextmanager
def flags_as(keywords: Collection[str]) -> Iterator[None]:
    """Messages are written with the command's flags. In this block, --num-speakers reads num_speakers= and so on."""
    token = _keywords.set(keywords)
    try:
        yield
    except InputError as error:
        error.args = (_reworded(str(error)),)
        raise
    finally:
        _keywords.reset(token)


def warn(message: str) -> None:
    print(f"uoclust: warning: {_reworded(message)}", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def some(keys: Collection[str], shown: int = 5) -> str:
    """The first few keys, for a message."""
    rest = f" and {len(keys) - shown} more" if len(keys) > shown else ""
    return ", ".join(sorted(keys)[:shown]) + rest
