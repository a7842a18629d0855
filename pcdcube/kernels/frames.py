"""Frames of a signal: where they begin, their samples, and means over them."""

import numpy as np
from numba import uint64

from pcdcube.kernels.jit import brief_kernel, kernel


@brief_kernel
def token_frames(
    spans: np.ndarray, rate: int, length: int, frame: int, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's first sample and its count of whole frames, in a signal of `length`.

    >>> token_frames(np.array([[0.1, 0.2], [0.9, 1.5]]), 100, 92, 4, 2)
    (array([10, 90]), array([4, 0]))
    """
    first, counts = np.empty(len(spans), np.int64), np.empty(len(spans), np.int64)
    for token in range(len(spans)):
        first[token] = min(round(spans[token, 0] * rate), length)
        stop = min(round(spans[token, 1] * rate), length)
        counts[token] = max((stop - first[token] - frame) // step + 1, 0)
    return first, counts


@brief_kernel
def frame_starts(first: np.ndarray, counts: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first sample of every frame of `token_frames`, and the token that it lies in."""
    starts, tokens = np.empty(counts.sum(), np.int64), np.empty(counts.sum(), np.int64)
    frame = 0
    for token, count in enumerate(counts):
        for n in range(count):
            starts[frame], tokens[frame] = first[token] + n * step, token
            frame += 1
    return starts, tokens


@brief_kernel
def group_means(rows: np.ndarray, groups: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean row of each of `count` groups, 0 if it has none, and how many rows it has.

    A row that ends in NaN is left out.
    """
    means, sizes = np.zeros((count, rows.shape[1])), np.zeros(count, np.int64)
    for row, group in enumerate(groups):
        if np.isfinite(rows[row, -1]):
            sizes[group] += 1
            for k in range(rows.shape[1]):
                means[group, k] += rows[row, k]
    for group in range(count):
        means[group] /= max(sizes[group], 1)
    return means, sizes


@kernel
def windowed_frames(samples: np.ndarray, starts: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Return frames less their means, times the window. One that overhangs an end is moved in."""
    frames = np.empty((len(starts), len(window)), np.float32)
    for row, wanted in enumerate(starts):
        start = min(max(wanted, 0), len(samples) - len(window))
        mean = np.float32(0)
        for n in range(len(window)):
            mean += samples[uint64(start + n)]
        mean /= np.float32(len(window))
        for n in range(len(window)):
            frames[row, n] = window[n] * (samples[uint64(start + n)] - mean)
    return frames


@brief_kernel
def mean_power(spectra: np.ndarray) -> np.ndarray:
    """Return the mean squared magnitude of spectra over (frame, bin); zeros if there are none."""
    total = np.zeros(spectra.shape[1])
    for row in range(len(spectra)):
        for k in range(len(total)):
            value = spectra[row, k]
            total[k] += np.float64(value.real) ** 2 + np.float64(value.imag) ** 2
    return total / max(len(spectra), 1)
