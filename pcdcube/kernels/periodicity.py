"""How periodic a signal is, step by step: the evidence for an F0."""

import numpy as np

from pcdcube.kernels.jit import kernel, plain


def periodicity(signal: np.ndarray, step: int, span: int, lags: range) -> np.ndarray:
    """Return the greatest normalised correlation over `lags`, for each whole step of samples.

    Each lag compares two stretches of `span` steps (an odd number) that lie evenly about the
    step. Only a peak counts: a slow drift correlates best at the shortest lag, but has no period.
    """
    steps = len(signal) // step
    padded = np.pad(signal[: steps * step], span * step + lags.stop)
    return _periodicity(plain(padded, np.float32), steps, step, span, lags.start, lags.stop)


@kernel
def _periodicity(
    padded: np.ndarray, steps: int, step: int, span: int, shortest: int, stop: int
) -> np.ndarray:
    best = np.zeros(steps, np.float32)
    scores = np.empty(stop, np.float32)
    length = span * step
    for index in range(steps):
        start = length + stop + (index - span // 2) * step
        for lag in range(shortest - 1, stop):
            early = padded[start - lag // 2 :][:length]
            late = padded[start - lag // 2 + lag :][:length]
            cross = first = second = np.float32(0)
            for n in range(length):
                cross += early[n] * late[n]
                first += early[n] * early[n]
                second += late[n] * late[n]
            scores[lag] = cross / (np.sqrt(first) * np.sqrt(second) + np.float32(1e-30))
        for lag in range(shortest, stop - 1):
            if scores[lag - 1] <= scores[lag] >= scores[lag + 1]:
                best[index] = max(best[index], scores[lag])
    return best
