"""Work on a long signal in pieces, so that no step holds more than one copy of it."""

from collections.abc import Iterator

import numpy as np

_BLOCK = 2**18


def blocks(samples: np.ndarray) -> Iterator[np.ndarray]:
    """Give views of a long signal, in order."""
    return (samples[start : start + _BLOCK] for start in range(0, len(samples), _BLOCK))


def mean_power(samples: np.ndarray) -> float:
    """Return the mean square."""
    return sum(np.square(block, dtype=float).sum() for block in blocks(samples)) / len(samples)


def convolved(samples: np.ndarray, response: np.ndarray, lead: int = 0) -> np.ndarray:
    """Filter with an impulse response whose time zero is at index `lead`. The length is kept."""
    from scipy.signal import oaconvolve

    filtered = np.zeros(len(samples) + len(response) - 1, np.float32)
    for number, block in enumerate(blocks(samples)):
        piece = oaconvolve(block, response.astype(np.float32))
        filtered[number * _BLOCK :][: len(piece)] += piece
    return filtered[lead : lead + len(samples)]
