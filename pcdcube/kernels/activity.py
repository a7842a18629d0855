"""Speech, pauses and peaks of a recording, in blocks of equal length."""

import numpy as np
from numba import uint64

from pcdcube.kernels.jit import brief_kernel, kernel

#: In blocks: how far from a token speech and pauses are looked for.
SPEECH_REACH, PAUSE_REACH = 50, 100

# A level is the mean power of 5 blocks. The noise floor is the 5th percentile of the levels, and
# a pause stays within 3 dB of it.
_LEVEL_BLOCKS, _FLOOR_QUANTILE, _PAUSE_RISE = 5, 0.05, 10**0.3
# Speech is 6 dB above the floor, and at most 30 dB below the tokens.
_SPEECH_RISE, _SPEECH_FALL = 10**0.6, 10**-3.0
# The ceiling is a quantile of the peaks, so that a click cannot hide it.
_CEILING_QUANTILE = 0.98
# Peaks are held as the bits of float32. This many steps are 0.1-0.2%, which allows for dither.
_SAME_PEAK = 2**14


@brief_kernel
def nearest_spans(spans: np.ndarray, seconds: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the span nearest to each of `count` blocks of `seconds`, and how many blocks away.

    >>> span, distance = nearest_spans(np.array([[1.0, 3.0], [6.0, 7.0]]), 1.0, 7)
    >>> span.tolist(), distance.tolist()
    ([0, 0, 0, 0, 0, 1, 1], [1, 0, 0, 1, 2, 1, 0])
    """
    span, distance = np.zeros(count, np.int32), np.full(count, 2**30, np.int32)
    for at in np.argsort(spans[:, 0]):
        first, stop = max(round(spans[at, 0] / seconds), 0), max(round(spans[at, 1] / seconds), 0)
        span[first:stop], distance[first:stop] = at, 0
    for block in range(1, count):
        if distance[block - 1] + 1 < distance[block]:
            span[block], distance[block] = span[block - 1], distance[block - 1] + 1
    for block in range(count - 2, -1, -1):
        if distance[block + 1] + 1 < distance[block]:
            span[block], distance[block] = span[block + 1], distance[block + 1] + 1
    return span, distance


@brief_kernel
def blocks_around(
    spans: np.ndarray,
    owners: np.ndarray,
    owner: int,
    silences: np.ndarray,
    seconds: float,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the blocks whose nearest token is `owner`'s, and how many blocks away it is.

    Those that are out of reach, or in or beside digital silence, are left out.
    """
    token, distance = nearest_spans(spans, seconds, count)
    # Shorter runs are flat tops, or the steps of a coarse quantiser.
    long = silences[silences[:, 1] - silences[:, 0] >= seconds]
    _, from_silence = nearest_spans(long, seconds, count)
    is_own = (owners[token] == owner) & (distance <= PAUSE_REACH) & (from_silence > 1)
    return np.flatnonzero(is_own), distance[is_own]


@kernel
def speech_and_pauses(
    samples: np.ndarray, blocks: np.ndarray, distance: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Sort the result of `blocks_around`, for blocks of `size` samples.

    Return the speech, the pauses, the tokens' mean power, and the pauses' summed power.
    """
    powers, is_token = _block_powers(samples, blocks, size), distance == 0
    power = powers[0]
    token_power = power[is_token].sum() / max(is_token.sum(), 1)
    is_pause, floor = _pauses(powers, blocks, ~is_token & (power > 0))
    is_loud = power > max(_SPEECH_RISE * floor, _SPEECH_FALL * token_power)
    is_speech = is_token | (is_loud & ~is_pause & (distance <= SPEECH_REACH))
    return blocks[is_speech], blocks[is_pause], token_power, power[is_pause].sum()


@kernel
def _block_powers(samples: np.ndarray, blocks: np.ndarray, size: int) -> np.ndarray:
    """Return each block's variance and the mean square of its first difference, over (2, block).

    The first shows voicing, and the second shows fricatives that a rumble would hide.
    """
    powers = np.empty((2, len(blocks)))
    for at, block in enumerate(blocks):
        start = block * size
        total = squares = steps = np.float64(0)
        for n in range(1, size):
            # Taken from the first sample, so that an offset costs no precision.
            value = np.float64(samples[uint64(start + n)] - samples[uint64(start)])
            step = np.float64(samples[uint64(start + n)] - samples[uint64(start + n - 1)])
            total, squares, steps = total + value, squares + value * value, steps + step * step
        powers[0, at], powers[1, at] = squares / size - (total / size) ** 2, steps / size
    return powers


@kernel
def _pauses(powers: np.ndarray, blocks: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, float]:
    """Return which blocks are pauses, and the noise floor of the first power (0 if it has none).

    Only adjacent `free` blocks make a level. A block is quiet if each of its levels is near its
    floor, and a pause if its neighbours are quiet too.
    """
    half = _LEVEL_BLOCKS // 2
    has_level, levels = np.zeros(len(blocks), np.bool_), np.zeros_like(powers)
    run = 0
    for last in range(len(blocks)):
        follows = last > 0 and blocks[last] == blocks[last - 1] + 1
        run = (run + 1 if follows else 1) if free[last] else 0
        if run >= _LEVEL_BLOCKS:
            has_level[last - half] = True
            for kind in range(len(powers)):
                for at in range(last + 1 - _LEVEL_BLOCKS, last + 1):
                    levels[kind, last - half] += powers[kind, at] / _LEVEL_BLOCKS
    is_pause = np.zeros(len(blocks), np.bool_)
    if not has_level.any():
        return is_pause, 0.0
    is_quiet, floors = has_level.copy(), np.empty(len(powers))
    for kind in range(len(powers)):
        floors[kind] = _quantile(levels[kind][has_level], _FLOOR_QUANTILE)
        is_quiet &= levels[kind] <= _PAUSE_RISE * floors[kind]
    for at in range(1, len(blocks) - 1):
        is_pause[at] = is_quiet[at - 1] and is_quiet[at] and is_quiet[at + 1]
    return is_pause, floors[0]


@kernel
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
def clipped_fraction(
    peaks: np.ndarray, counts: np.ndarray, blocks: np.ndarray, size: float
) -> float:
    """Return the fraction of some blocks' samples that `note_peaks` found at either ceiling.

    One sample is at each ceiling in any sound, and is not counted.
    """
    blocks, total = blocks[blocks < len(peaks)], 0
    if not len(blocks):
        return 0.0
    for sign in range(2):
        ceiling = _quantile(peaks[:, sign][blocks].astype(np.float64), _CEILING_QUANTILE)
        if ceiling > 0:
            total -= 1
            for block in blocks:
                if abs(peaks[block, sign] - ceiling) <= _SAME_PEAK:
                    total += counts[block, sign]
    return total / (len(blocks) * size)
