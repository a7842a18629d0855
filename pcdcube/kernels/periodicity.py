"""How periodic a signal is, step by step: the evidence for an F0."""

import numpy as np

from pcdcube.kernels.jit import contiguous, kernel


def periodicity(signal: np.ndarray, centres: np.ndarray, length: int, lags: range) -> np.ndarray:
    """Return the greatest normalised correlation over `lags` at each of the `centres`.

    Each lag compares two stretches of `length` samples that lie evenly about the centre.
    """
    margin = length + lags.stop
    padded = np.zeros(len(signal) + 2 * margin, np.float32)
    padded[margin:-margin] = signal
    starts = contiguous(centres + margin - length // 2, np.int64)
    return _periodicity(padded, starts, length, lags.start, lags.stop)


@kernel
def _periodicity(
    signal: np.ndarray, starts: np.ndarray, length: int, shortest: int, stop: int
) -> np.ndarray:
    best = np.zeros(len(starts))
    for index, start in enumerate(starts):
        for lag in range(shortest, stop):
            # Unsigned indices cannot wrap round, which lets the loop vectorise.
            early, late = np.uintp(start - lag // 2), np.uintp(start - lag // 2 + lag)
            cross = first = second = np.float32(0)
            for n in range(np.uintp(length)):
                cross += signal[early + n] * signal[late + n]
                first += signal[early + n] * signal[early + n]
                second += signal[late + n] * signal[late + n]
            best[index] = max(best[index], cross / np.sqrt(float(first) * second + 1e-60))
    return best
