"""How large a likelihood ratio the validation data can support."""

import math

import numpy as np

_STEPS_PER_UNIT = 100
#: The log10 LRs at which trials are counted, for bounds and for Tippett curves.
THRESHOLDS = np.arange(-1000, 1001) / _STEPS_PER_UNIT

_NEUTRAL = len(THRESHOLDS) // 2
_UPPER_QUANTILE = 0.05


def count_above(log10_lr: np.ndarray) -> np.ndarray:
    """Count the log10 LRs (none NaN) above each of `THRESHOLDS`. Counts add across blocks."""
    ordered = np.sort(log10_lr)
    return len(ordered) - np.searchsorted(ordered, THRESHOLDS.astype(ordered.dtype), side="right")


def elub(
    same_above: np.ndarray, different_above: np.ndarray, n_same: float, n_different: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the empirical lower and upper bounds on log10 LR (Vergeer et al. 2016).

    Takes each class's `count_above`, over (..., threshold), and its number of trials. The bounds
    enclose the unbroken run of thresholds t around LR = 1 at which deciding by these LRs costs no
    more than ignoring them::

        P(LR <= t | same) + t P(LR > t | different) <= min(1, t)
    """

    def last_useful(direction: int, trials: float) -> np.ndarray:
        # Each class gains one trial that misleads at every threshold, which limits the run.
        steps = min(_NEUTRAL, math.ceil(_STEPS_PER_UNIT * math.log10(trials + 1)))
        outward = _NEUTRAL + direction * np.arange(steps + 1)
        misses = 1 - same_above[..., outward] / (n_same + 1)
        false_alarms = (different_above[..., outward] + 1) / (n_different + 1)
        t = 10.0 ** THRESHOLDS[outward]
        unbroken = np.logical_and.accumulate(misses + t * false_alarms <= np.minimum(1, t), axis=-1)
        return THRESHOLDS[outward][np.maximum(unbroken.sum(axis=-1) - 1, 0)]

    return last_useful(-1, n_same), last_useful(1, n_different)


def bounds_for_speakers(
    above: np.ndarray, resampled_different_above: np.ndarray, speakers: int, pairs: float
) -> tuple[float, float]:
    """Return the ELUB that so many speakers, and pairs of them, can vouch for.

    `above` holds the fractions of the same- and of the different-speaker trials above each
    threshold. Repeats add trials but no speakers, so the added misleading trials weigh one speaker
    and one pair. Pairs share their speakers, so the upper bound is also one that nearly all
    resamples of the speakers reach.
    """
    same, different = above
    pairs = min(pairs, math.comb(speakers, 2))
    lower, upper = elub(same * speakers, different * pairs, speakers, pairs)
    _, resampled = elub(same * speakers, resampled_different_above * pairs, speakers, pairs)
    reached = float(np.quantile(resampled, _UPPER_QUANTILE, method="lower"))
    most = min(float(upper), reached, math.log10(max(pairs, 1)))
    return max(float(lower), -math.log10(speakers)), most
