"""The stages of egs/encoder/run.sh."""

import argparse
import sys
from pathlib import Path

from uoclust.cli import guarded


def run(arguments: argparse.Namespace) -> None:
    from egs.encoder.local.pool import write_pool
    from egs.encoder.local.rendering import Renderer, read_sounds
    from egs.encoder.local.settings import Settings
    from egs.encoder.local.store import Store, write_store
    from uoclust.features.config import read_config
    from uoclust.runtime.atomic import publishing

    exp = arguments.exp
    if arguments.stage == "store":
        with publishing(exp / "store") as scratch:
            write_store(arguments.data, scratch)
        return
    settings = read_config(arguments.config, Settings)
    renderer = Renderer(Store(exp / "store"), read_sounds(arguments.noises), read_sounds(arguments.responses), settings)
    if arguments.stage == "pool":
        with publishing(exp / "pool") as scratch:
            write_pool(renderer, scratch)
        return
    from egs.encoder.local import tasks, training

    makers = {
        "pairs": lambda: tasks.Voices(renderer, exp / "pool"),
        "speaker": lambda: tasks.Refinement(renderer, exp / "pool", exp / "pairs.checkpoint.npz"),
        "detector": lambda: tasks.Detection(renderer),
    }
    training.train(makers[arguments.stage](), exp / arguments.stage, arguments.init)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=("store", "pool", "pairs", "speaker", "detector"))
    parser.add_argument("exp", type=Path)
    for name in ("data", "config", "noises", "responses", "init"):
        parser.add_argument(f"--{name}", type=lambda text: Path(text) if text else None)
    sys.exit(guarded("encoder", lambda: run(parser.parse_args())))
