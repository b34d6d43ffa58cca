"""`--method` and the methods' options, generated from their definitions."""

import argparse
from dataclasses import Field, fields
from typing import Any

from uoclust.core.errors import InputError
from uoclust.core.options import Options, flag
from uoclust.methods import DEFAULT_METHOD, METHODS


def _declarations() -> dict[str, dict[str, Field[Any]]]:
    """Each option's field in each method that has it."""
    found: dict[str, dict[str, Field[Any]]] = {}
    for name, method in METHODS.items():
        for item in fields(method.options):
            if item.metadata["help"]:
                found.setdefault(item.name, {})[name] = item
    return found


def add_method_arguments(parser: argparse.ArgumentParser) -> None:
    described = "; ".join(f"{name}: {method.description}" for name, method in METHODS.items())
    group = parser.add_argument_group("method")
    group.add_argument("--method", choices=METHODS, default=DEFAULT_METHOD, help=f"{described} (default: %(default)s)")
    for name, by_method in _declarations().items():
        item = next(iter(by_method.values()))
        if len(by_method) == len(METHODS) and len({each.default for each in by_method.values()}) == 1:
            note = "" if item.default is None else f" (default: {item.default})"
        else:
            defaults = (key if each.default is None else f"{key}: {each.default}" for key, each in by_method.items())
            note = f" ({', '.join(defaults)})"
        kind = item.metadata["type"]
        metavar = {int: "N", float: "X"}.get(kind, name.upper())
        group.add_argument(flag(name), type=kind, metavar=metavar, help=item.metadata["help"] + note)


def method_options(arguments: argparse.Namespace) -> Options:
    given = {}
    for name, by_method in _declarations().items():
        if (value := getattr(arguments, name)) is not None:
            if arguments.method not in by_method:
                raise InputError(f"{flag(name)} belongs to --method {' or '.join(by_method)}, not {arguments.method}")
            given[name] = value
    options = METHODS[arguments.method].options(**given)
    options.validate()
    return options
