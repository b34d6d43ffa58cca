"""Print senko's turns for each WAV file as RTTM. It imports nothing of uoclust, so that its time is senko's alone."""

import argparse
import os
from pathlib import Path


def main(paths: list[Path]) -> None:
    import senko
    import torch

    pipeline = senko.Diarizer("cpu", warmup=False)
    # After senko has loaded its networks, which may change the number.
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    for path in paths:
        if not (result := pipeline.diarize(str(path))):  # it found no speech
            continue
        # Its merged segments close pauses and drop short turns, which DER would count against it.
        for segment in result["raw_segments"]:
            times = (f"{seconds:.3f}" for seconds in (segment["start"], segment["end"] - segment["start"]))
            print("SPEAKER", path.stem, 1, *times, "<NA> <NA>", segment["speaker"], "<NA> <NA>")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="WAV")
    main(parser.parse_args().paths)
