"""How large a likelihood ratio the validation data can support."""

import math
from typing import Any

import numpy as np

#: The log10 LRs at which trials are counted, for bounds and for Tippett curves.
THRESHOLDS = np.arange(-1000, 1001) / 100

_NEUTRAL = len(THRESHOLDS) // 2


def count_above(log10_lr: Any) -> np.ndarray:
    """Count the log10 LRs above each of `THRESHOLDS`. Counts add across blocks; NaN is skipped."""
    ordered = np.sort(log10_lr, axis=None)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    return len(ordered) - np.searchsorted(ordered, THRESHOLDS.astype(ordered.dtype), side="right")


def elub(same: Any, different: Any) -> tuple[float, float]:
    """Return the empirical lower and upper bounds on log10 LR (Vergeer et al. 2016).

    They enclose the thresholds at which deciding by these LRs costs no more than ignoring them,
    even after one badly misleading trial has been added to each class.

    >>> elub([2, 1, 0.5, -0.5], [-2, -1, -0.3, 0.7, -1.5, -3])
    (-0.25, 0.32)
    """
    same, different = np.asarray(same, np.float64), np.asarray(different, np.float64)
    sizes = (int(np.count_nonzero(~np.isnan(trials))) for trials in (same, different))
    return elub_of_counts(count_above(same), count_above(different), *sizes)


def elub_of_counts(
    same_above: np.ndarray, different_above: np.ndarray, n_same: float, n_different: float
) -> tuple[float, float]:
    """Do what `elub` does, from the results of `count_above` and the numbers of trials."""
    odds = 10.0**THRESHOLDS
    misses = 1 - same_above / (n_same + 1)
    false_alarms = (different_above + 1) / (n_different + 1)
    useful = misses + odds * false_alarms <= np.minimum(odds, 1)
    if not useful[_NEUTRAL]:
        return 0.0, 0.0
    below = np.cumprod(useful[_NEUTRAL::-1]).sum() - 1
    above = np.cumprod(useful[_NEUTRAL:]).sum() - 1
    return float(THRESHOLDS[_NEUTRAL - below]), float(THRESHOLDS[_NEUTRAL + above])


def speaker_limits(speakers: int) -> tuple[float, float]:
    """Return the log10 LRs that this many speakers can vouch for.

    Repeats add trials but no voices: N speakers give N chances to miss a speaker, and
    N (N - 1) / 2 chances to confuse two.

    >>> [round(limit, 2) for limit in speaker_limits(60)]
    [-1.78, 3.25]
    """
    return -math.log10(speakers), math.log10(math.comb(speakers, 2))
