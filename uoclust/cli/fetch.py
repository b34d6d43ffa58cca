"""Download a published network into the Hugging Face cache unless it is there, and print the path of its file."""

import argparse

from uoclust.io.hub import NETWORKS, path_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=" or ".join(NETWORKS))


def run(arguments: argparse.Namespace) -> None:
    print(path_of(arguments.name))
