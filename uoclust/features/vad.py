"""Kaldi's energy-based voice activity detection."""

import numpy as np

from uoclust.core.arrays import Array
from uoclust.features.config import VadConfig


def energy_vad(log_energy: Array, config: VadConfig) -> Array:
    """1 for each frame of speech and 0 for the rest."""
    loud = log_energy > config.vad_energy_threshold + config.vad_energy_mean_scale * log_energy.mean()
    running, frame = np.concatenate([[0], np.cumsum(loud)]), np.arange(len(loud))
    first = np.maximum(frame - config.vad_frames_context, 0)
    last = np.minimum(frame + config.vad_frames_context + 1, len(loud))
    votes = (running[last] - running[first]).astype(np.float32)
    return (votes >= (last - first).astype(np.float32) * config.vad_proportion_threshold).astype(np.float32)
