"""Time derivatives of features."""

import numpy as np

from uoclust.core.arrays import Array


def deltas(frames: Array) -> Array:
    """Regression over two frames on each side, with the edge frames repeated."""
    padded = np.concatenate([frames[:1], frames[:1], frames, frames[-1:], frames[-1:]])
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10
