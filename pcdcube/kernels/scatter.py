"""Between- and within-speaker scatter, as sums that add across chunks of speakers."""

import numpy as np

from pcdcube.kernels.jit import contiguous, kernel

# Not a power of two, which would put a block's rows in the same few cache sets.
_SPEAKERS_AT_ONCE = 72


def scatter_sums(tokens: np.ndarray) -> np.ndarray:
    """Reduce (speaker, token, group, feature) to (group, 2, 1 + feature, 1 + feature).

    The first matrix sums n [1, m][1, m]' over speakers with n tokens of mean m. The second holds
    the within-speaker scatter, with the number of speakers in its corner.
    A token with any NaN is absent.
    """
    return _scatter_sums(
        contiguous(tokens, np.float32 if tokens.dtype == np.float32 else np.float64)
    )


@kernel
def _scatter_sums(tokens: np.ndarray) -> np.ndarray:
    speakers, count, groups, width = tokens.shape
    sums = np.zeros((groups, 2, width + 1, width + 1))
    # Speakers are the last axis, so that every loop below runs along them.
    block = np.empty((width + 1, count, _SPEAKERS_AT_ONCE))
    means = np.empty((width + 1, _SPEAKERS_AT_ONCE))
    for start in range(0, speakers, _SPEAKERS_AT_ONCE):
        for group in range(groups):
            _gather(tokens[start : start + _SPEAKERS_AT_ONCE], group, block)
            sums[group, 1, 0, 0] += _centre(block, means)
            _add_products(means, sums[group, 0])
            _add_products(block[1:].reshape(width, -1), sums[group, 1, 1:, 1:])
    return sums


@kernel
def _gather(tokens: np.ndarray, group: int, block: np.ndarray) -> None:
    """Lay out one group's tokens below a row that is 1 where a token is present, and else 0."""
    speakers, count, _, width = tokens.shape
    for token in range(count):
        for k in range(width):
            for speaker in range(speakers):
                block[k + 1, token, speaker] = tokens[speaker, token, np.uintp(group), k]
    for token in range(count):
        for speaker in range(_SPEAKERS_AT_ONCE):
            block[0, token, speaker] = speaker < speakers
        for k in range(width):
            for speaker in range(_SPEAKERS_AT_ONCE):
                absent = np.isnan(block[k + 1, token, speaker])
                block[0, token, speaker] = 0.0 if absent else block[0, token, speaker]


@kernel
def _centre(block: np.ndarray, means: np.ndarray) -> int:
    """Centre each speaker's tokens, record sqrt(n) [1, mean], and count the speakers present."""
    rows, count, _ = block.shape
    means[:] = 0
    for k in range(rows):
        for token in range(count):
            for at in range(_SPEAKERS_AT_ONCE):
                means[k, at] += block[k, token, at] if block[0, token, at] else 0.0
    shares, roots = 1 / np.maximum(means[0], 1), np.sqrt(means[0])
    for k in range(1, rows):
        for token in range(count):
            for at in range(_SPEAKERS_AT_ONCE):
                deviation = block[k, token, at] - means[k, at] * shares[at]
                block[k, token, at] = deviation if block[0, token, at] else 0.0
    for k in range(rows):
        for at in range(_SPEAKERS_AT_ONCE):
            means[k, at] *= shares[at] * roots[at]
    return int(np.count_nonzero(roots))


@kernel
def _add_products(rows: np.ndarray, total: np.ndarray) -> None:
    for a in range(len(rows)):
        for b in range(a + 1):
            product = 0.0
            for column in range(rows.shape[1]):
                product += rows[a, column] * rows[b, column]
            total[a, b] += product
            total[b, a] = total[a, b]
