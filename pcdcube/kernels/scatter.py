"""Between- and within-speaker scatter, as sums that add across chunks of speakers."""

import numpy as np

from pcdcube.kernels.jit import kernel, plain

_SPEAKERS_AT_ONCE = 32


def scatter_sums(tokens: np.ndarray) -> np.ndarray:
    """Reduce (speaker, token, group, feature) to (group, 2, 1 + feature, 1 + feature).

    The first matrix sums n [1, m][1, m]' over speakers with n tokens of mean m. The second holds
    the within-speaker scatter, with the number of speakers in its corner.
    A token with any NaN is absent.
    """
    return _scatter_sums(plain(tokens, np.float32 if tokens.dtype == np.float32 else np.float64))


@kernel
def _scatter_sums(tokens: np.ndarray) -> np.ndarray:
    speakers, count, groups, width = tokens.shape
    sums = np.zeros((groups, 2, width + 1, width + 1))
    # Features are rows, so that the products below run along contiguous memory.
    means = np.zeros((width + 1, _SPEAKERS_AT_ONCE))
    deviations = np.zeros((width + 1, _SPEAKERS_AT_ONCE * count))
    for start in range(0, speakers, _SPEAKERS_AT_ONCE):
        for group in range(groups):
            present, filled = 0, 0
            for speaker in range(start, min(start + _SPEAKERS_AT_ONCE, speakers)):
                first = filled
                for token in range(count):
                    check = 0.0
                    for k in range(width):
                        deviations[k + 1, filled] = tokens[speaker, token, group, k]
                        check += tokens[speaker, token, group, k]
                    filled += not np.isnan(check)
                if filled > first:
                    _centre(deviations, first, filled, means, present)
                    present += 1
            _add_products(means, present, sums[group, 0])
            _add_products(deviations, filled, sums[group, 1])
            sums[group, 1, 0, 0] += present
    return sums


@kernel
def _centre(tokens: np.ndarray, start: int, stop: int, means: np.ndarray, speaker: int) -> None:
    """Centre one speaker's columns, and record sqrt(n) [1, mean]."""
    root, share = np.sqrt(stop - start), 1 / (stop - start)
    columns = range(np.uintp(start), np.uintp(stop))
    means[0, speaker] = root
    for k in range(1, len(tokens)):
        total = 0.0
        for column in columns:
            total += tokens[k, column]
        for column in columns:
            tokens[k, column] -= total * share
        means[k, speaker] = total * share * root


@kernel
def _add_products(rows: np.ndarray, count: int, total: np.ndarray) -> None:
    for a in range(len(rows)):
        for b in range(a + 1):
            product = 0.0
            for column in range(count):
                product += rows[a, column] * rows[b, column]
            total[a, b] += product
            total[b, a] = total[a, b]
