"""Syllable nuclei from a contour of power and a contour of voicing."""

import numpy as np

from pcdcube.kernels.jit import contiguous, kernel

_FALL = 15.0  # dB below its peak at which a nucleus ends
_CLIFF = 6.0  # dB within _CLIFF_STEPS: a closure or a release, which ends a nucleus sooner
_CLIFF_STEPS = 3
_PROMINENCE = 8.0  # dB of dip that parts a nucleus from a louder one
_UNVOICED_STEPS = 12  # a shorter break in voicing is taken for creak


def grow_nuclei(level: np.ndarray, voiced: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Grow a nucleus from each of the voiced `seeds`, loudest first, unless it belongs to another.

    `level` is in dB at steps of about 5 ms. Returns (nucleus, 3) in order of time: the first
    step, the step after the last, and the seed.
    """
    ranked = seeds[np.argsort(-level[seeds], kind="stable")]
    nuclei = _grow(
        contiguous(level, np.float64), contiguous(voiced, np.bool_), contiguous(ranked, np.int64)
    )
    return nuclei[np.argsort(nuclei[:, 0])]


@kernel
def _grow(level: np.ndarray, voiced: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    taken = np.zeros(len(level), np.bool_)
    nuclei = np.empty((len(seeds), 3), np.int64)
    count = 0
    for seed in seeds:
        if taken[seed]:
            continue
        first, apart_before = _walk(level, voiced, taken, seed, -1)
        last, apart_after = _walk(level, voiced, taken, seed, 1)
        taken[first : last + 1] = True
        if apart_before and apart_after:
            while not voiced[first]:
                first += 1
            while not voiced[last]:
                last -= 1
            nuclei[count, 0], nuclei[count, 1], nuclei[count, 2] = first, last + 1, seed
            count += 1
    return nuclei[:count]


@kernel
def _walk(
    level: np.ndarray, voiced: np.ndarray, taken: np.ndarray, seed: int, direction: int
) -> tuple[int, bool]:
    """Find one end of a nucleus, and whether it stands apart from a louder one on that side."""
    peak = level[seed]
    end = dip = last_voiced = seed
    while 0 <= end + direction < len(level) and abs(end - last_voiced) < _UNVOICED_STEPS:
        step = end + direction
        if taken[step]:
            apart = peak - level[dip] >= _PROMINENCE
            return (dip if apart else end), apart
        behind = step - direction * min(_CLIFF_STEPS, abs(step - seed))
        cliff = level[behind] - level[step] > _CLIFF and peak - level[step] > _CLIFF
        if cliff or peak - level[step] > _FALL:
            break
        end = step
        if voiced[end]:
            last_voiced = end
        if level[end] < level[dip]:
            dip = end
    return end, True
