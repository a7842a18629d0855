"""Speech, pauses and peaks of a recording, in blocks of equal length."""

import numpy as np
from numba import uint64

from pcdcube.kernels.jit import brief_kernel, kernel

# Peaks are held as the bits of float32. This many steps are 0.1-0.2%, which allows for dither.
_SAME_PEAK = 2**14


@brief_kernel
def nearest_tokens(
    first: np.ndarray, stop: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the token nearest to each of `count` blocks, and how many blocks away it is.

    Token t holds the blocks from first[t] up to stop[t].

    >>> token, distance = nearest_tokens(np.array([1, 6]), np.array([3, 7]), 7)
    >>> token.tolist(), distance.tolist()
    ([0, 0, 0, 0, 0, 1, 1], [1, 0, 0, 1, 2, 1, 0])
    """
    token, distance = np.zeros(count, np.int32), np.full(count, 2**30, np.int32)
    for at in np.argsort(first):
        token[first[at] : stop[at]] = at
        distance[first[at] : stop[at]] = 0
    for block in range(1, count):
        if distance[block - 1] + 1 < distance[block]:
            token[block], distance[block] = token[block - 1], distance[block - 1] + 1
    for block in range(count - 2, -1, -1):
        if distance[block + 1] + 1 < distance[block]:
            token[block], distance[block] = token[block + 1], distance[block + 1] + 1
    return token, distance


@kernel
def block_powers(samples: np.ndarray, blocks: np.ndarray, size: int) -> np.ndarray:
    """Return each block's variance and the mean square of its first difference, over (2, block).

    The first shows voicing, and the second shows fricatives that a rumble would hide.
    """
    powers = np.empty((2, len(blocks)))
    for at, block in enumerate(blocks):
        start = block * size
        total = squares = steps = 0.0
        for n in range(1, size):
            # Taken from the first sample, so that an offset costs no precision.
            value = np.float64(samples[uint64(start + n)] - samples[uint64(start)])
            step = np.float64(samples[uint64(start + n)] - samples[uint64(start + n - 1)])
            total, squares, steps = total + value, squares + value * value, steps + step * step
        powers[0, at], powers[1, at] = squares / size - (total / size) ** 2, steps / size
    return powers


@brief_kernel
def quiet_blocks(
    powers: np.ndarray, blocks: np.ndarray, free: np.ndarray, width: int, low: float, rise: float
) -> tuple[np.ndarray, float]:
    """Return which blocks are pauses, and the noise floor of the first power (0 if it has none).

    A level is the mean power of `width` adjacent `free` blocks, and the floor is the quantile
    `low` of the levels. A block is quiet if each of its levels is within `rise` times the floor,
    and a pause if its neighbours are quiet too.
    """
    half = width // 2
    has_level, levels = np.zeros(len(blocks), np.bool_), np.zeros_like(powers)
    run = 0
    for last in range(len(blocks)):
        follows = last > 0 and blocks[last] == blocks[last - 1] + 1
        run = (run + 1 if follows else 1) if free[last] else 0
        if run >= width:
            has_level[last - half] = True
            for kind in range(len(powers)):
                for at in range(last + 1 - width, last + 1):
                    levels[kind, last - half] += powers[kind, at] / width
    is_pause = np.zeros(len(blocks), np.bool_)
    if not has_level.any():
        return is_pause, 0.0
    is_quiet, floors = has_level.copy(), np.empty(len(powers))
    for kind in range(len(powers)):
        floors[kind] = _quantile(levels[kind][has_level], low)
        is_quiet &= levels[kind] <= rise * floors[kind]
    for at in range(1, len(blocks) - 1):
        is_pause[at] = is_quiet[at - 1] and is_quiet[at] and is_quiet[at + 1]
    return is_pause, floors[0]


@brief_kernel
def _quantile(values: np.ndarray, fraction: float) -> float:
    return np.sort(values)[round(fraction * (len(values) - 1))]


@kernel
def note_peaks(
    samples: np.ndarray,
    offset: int,
    size: float,
    wanted: np.ndarray,
    peaks: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Note the peak of each wanted block, and how many samples reach it, over (block, sign).

    `samples` begin at `offset` in the recording, and may hold part of a block. A block's `size`
    need not be whole.
    """
    for block in range(
        int(offset / size), min(int((offset + len(samples)) / size) + 1, len(peaks))
    ):
        if not wanted[block]:
            continue
        start = max(round(block * size) - offset, 0)
        stop = min(round((block + 1) * size) - offset, len(samples))
        # Positive floats sort as their bits do, and the maximum of integers is vectorised.
        bits = samples[start : max(start, stop)].view(np.int32)
        for sign in range(2):
            flip = np.int32(-sign * 2**31)
            peak = np.int32(0)
            for n in range(len(bits)):
                peak = max(peak, np.int32(bits[n] ^ flip))
            if peak > peaks[block, sign] + _SAME_PEAK:
                counts[block, sign] = 0
            peak = peaks[block, sign] = max(peak, peaks[block, sign])
            least, count = np.int32(peak - _SAME_PEAK), np.int32(0)
            for n in range(len(bits)):
                count = np.int32(count + (np.int32(bits[n] ^ flip) >= least))
            counts[block, sign] += count


@brief_kernel
def count_at_ceiling(peaks: np.ndarray, counts: np.ndarray, high: float) -> int:
    """Count the samples of `note_peaks` at each sign's ceiling, beyond the one that must be.

    The ceiling is the quantile `high` of the peaks, so that a click cannot hide it.
    """
    total = 0
    for sign in range(2):
        ceiling = _quantile(peaks[:, sign].astype(np.float64), high)
        if ceiling > 0:
            total += counts[:, sign][np.abs(peaks[:, sign] - ceiling) <= _SAME_PEAK].sum() - 1
    return total


@brief_kernel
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
    """Return the mean squared magnitude of spectra over (frame, bin)."""
    total = np.zeros(spectra.shape[1])
    for row in range(len(spectra)):
        for k in range(len(total)):
            total[k] += (
                np.float64(spectra[row, k].real) ** 2 + np.float64(spectra[row, k].imag) ** 2
            )
    return total / len(spectra)
