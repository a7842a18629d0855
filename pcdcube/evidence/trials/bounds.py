"""How large a likelihood ratio the validation data can support."""

import math

import numpy as np

#: The log10 LRs at which trials are counted, for bounds and for Tippett curves.
THRESHOLDS = np.arange(-1000, 1001) / 100

_NEUTRAL = len(THRESHOLDS) // 2


def count_above(log10_lr: np.ndarray) -> np.ndarray:
    """Count the log10 LRs (none NaN) above each of `THRESHOLDS`. Counts add across blocks."""
    ordered = np.sort(log10_lr)
    return len(ordered) - np.searchsorted(ordered, THRESHOLDS.astype(ordered.dtype), side="right")


def elub(
    same_above: np.ndarray, different_above: np.ndarray, n_same: float, n_different: float
) -> tuple[float, float]:
    """Return the empirical lower and upper bounds on log10 LR (Vergeer et al. 2016).

    Takes each class's `count_above` and its number of trials. The bounds enclose the unbroken run
    of thresholds t around LR = 1 at which deciding by these LRs costs no more than ignoring them::

        P(LR <= t | same) + t P(LR > t | different) <= min(1, t)
    """
    # Each class gains one trial that misleads at every threshold.
    misses = 1 - same_above / (n_same + 1)
    false_alarms = (different_above + 1) / (n_different + 1)
    t = 10.0**THRESHOLDS
    useful = misses + t * false_alarms <= np.minimum(1, t)

    def last_useful(outward: slice) -> float:
        unbroken = np.logical_and.accumulate(useful[outward])
        return float(THRESHOLDS[outward][unbroken][-1]) if unbroken.any() else 0.0

    return last_useful(slice(_NEUTRAL, None, -1)), last_useful(slice(_NEUTRAL, None))


def speaker_limits(speakers: int) -> tuple[float, float]:
    """Return the log10 LRs that this many speakers can vouch for.

    Repeats add trials but no speakers: N speakers give N chances to miss a speaker, and
    N (N - 1) / 2 chances to confuse two.

    >>> [round(limit, 2) for limit in speaker_limits(60)]
    [-1.78, 3.25]
    """
    return -math.log10(speakers), math.log10(math.comb(speakers, 2))
