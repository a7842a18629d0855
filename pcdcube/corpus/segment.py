"""Finding the vowels of (C)V syllables, sustained vowels and read lists, by power and F0."""

import numpy as np
import soxr

from pcdcube.kernels.periodicity import periodicity


def find_vowels(samples: np.ndarray, sample_rate: float) -> np.ndarray:
    """Return the start and end in seconds of each vowel in a recording, over (vowel, 2)."""
    low = soxr.resample(np.asarray(samples, np.float32), sample_rate, 4000)
    voiced = periodicity(low, 20, 5, range(8, 68)) > 0.6
    power = np.square(low[: len(voiced) * 20]).reshape(-1, 20).mean(axis=1)
    power = np.convolve(power, np.ones(3) / 3, "same")
    edges = np.flatnonzero(np.diff(voiced & (power > power.max() / 100), prepend=0, append=0))
    runs = edges.reshape(-1, 2) * 0.005
    return runs[runs[:, 1] - runs[:, 0] > 0.06]
