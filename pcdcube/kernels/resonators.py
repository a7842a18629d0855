"""A cascade of resonators whose frequencies move: the filter of source-filter synthesis."""

import numpy as np

from pcdcube.kernels.jit import contiguous, kernel


def resonate(source: np.ndarray, frequencies: np.ndarray, bandwidths: np.ndarray) -> np.ndarray:
    """Filter (step, sample) through resonators of unit gain at 0 Hz, retuned at every step.

    `frequencies` and `bandwidths` broadcast to (step, resonator), in cycles per sample.
    """
    radius = np.exp(-np.pi * bandwidths)
    first, second = np.broadcast_arrays(2 * radius * np.cos(2 * np.pi * frequencies), -(radius**2))
    return _resonate(
        *(contiguous(array, np.float64) for array in (source, first.copy(), second.copy()))
    )


@kernel
def _resonate(source: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    output = np.empty_like(source)
    last = np.zeros(first.shape[1])
    before = np.zeros(first.shape[1])
    for step in range(source.shape[0]):
        for sample in range(source.shape[1]):
            value = source[step, sample] + 1e-20  # keeps a pause from decaying to slow subnormals
            for r in range(first.shape[1]):
                a, b = first[step, r], second[step, r]
                value = (1 - a - b) * value + a * last[r] + b * before[r]
                before[r] = last[r]
                last[r] = value
            output[step, sample] = value
    return output
