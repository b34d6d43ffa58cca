"""Types of command-line values."""

import argparse


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not '{text}'")
    return int(text)


def channel_choice(text: str) -> str:
    if text not in ("mix", "each") and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected mix, each or a number from 0, not '{text}'")
    return text


def token(text: str) -> str:
    if text.split() != [text]:
        raise argparse.ArgumentTypeError(f"expected one word, not '{text}'")
    return text
