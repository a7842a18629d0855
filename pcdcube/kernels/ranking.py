"""The best monotonic calibration of two classes of scores, and the metrics that follow from it."""

import math

import numpy as np

from pcdcube.kernels.jit import kernel


@kernel
def pool_violators(
    same: np.ndarray, different: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pool adjacent violators: give each block's same and different counts, from low scores up.

    `same` is sorted, NaN last. Each different score has a count; any order is right, and a few
    sorted runs are fast. Tied scores share a block.
    """
    n_same = np.searchsorted(same, np.float32(np.inf), side="right")
    above = np.zeros(n_same + 1)  # different trials, by how many same scores they reach
    rank, pending, lowest, beyond = 0, 0.0, np.float32(np.inf), np.float32(np.inf)
    for point in range(len(different)):
        score = different[point]
        if not lowest <= score < beyond:
            if score != score:
                continue
            above[rank] += pending
            while rank < n_same and same[np.uintp(rank)] <= score:
                rank += 1
            while rank > 0 and same[np.uintp(rank - 1)] > score:
                rank -= 1
            pending = 0.0
            lowest = same[np.uintp(rank - 1)] if rank else np.float32(-np.inf)
            beyond = same[np.uintp(rank)] if rank < n_same else np.float32(np.inf)
        pending += counts[point]
    above[rank] += pending
    return _merge_blocks(above)


@kernel
def _merge_blocks(differents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merge every block that is no richer in same trials than the last, in passes until none is.

    Each block but the first starts with one same trial. The passes have no branch to mispredict.
    """
    sames = np.ones(len(differents))
    sames[0] = 0
    blocks, before = len(differents), 0
    while blocks != before:
        before, top = blocks, np.uintp(0)
        last_s, last_d = sames[0], differents[0]
        total_s, total_d = last_s, last_d
        for block in range(np.uintp(1), np.uintp(before)):
            s, d = sames[block], differents[block]
            rises = (last_s * d < s * last_d) | (last_s == 0)  # last_s / last_d < s / d
            top += np.uintp(rises)
            total_s, total_d = total_s * (not rises) + s, total_d * (not rises) + d
            sames[top], differents[top], last_s, last_d = total_s, total_d, s, d
        blocks = int(top) + 1
    return sames[:blocks], differents[:blocks]


@kernel
def discrimination(same: np.ndarray, different: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return Cllr_min and the ROC convex hull's EER for each row of `pool_violators` input.

    One row of counts may serve all.
    """
    result = np.full((len(same), 2), np.nan)
    for row in range(len(same)):
        sames, differents = pool_violators(same[row], different[row], counts[row % len(counts)])
        n_same, n_different = sames.sum(), differents.sum()
        if n_same == 0 or n_different == 0:
            continue
        cost, miss, false_alarm = 0.0, 0.0, 1.0
        for block in range(len(sames)):
            s, d = sames[block] / n_same, differents[block] / n_different
            if s > 0 and d > 0:  # the Cllr cost of the block's trials at its own LR, s / d
                cost += s * math.log2(1 + d / s) + d * math.log2(1 + s / d)
            if miss <= false_alarm and s + d > 0:  # where the hull meets miss = false alarm
                result[row, 1] = miss + s * (false_alarm - miss) / (s + d)
            miss, false_alarm = miss + s, false_alarm - d
        result[row, 0] = cost / 2
    return result
