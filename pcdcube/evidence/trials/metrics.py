"""How good likelihood ratios are: Cllr (Brümmer & du Preez 2006) and its relatives."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pcdcube.evidence.trials.tally import Tally, exact_tally, once_each
from pcdcube.kernels.ranking import discrimination, pool_violators
from pcdcube.kernels.scores import cost_sums

METRICS = (
    "cllr",
    "cllr_min",
    "cllr_cal",
    "eer",
    "correct_same",
    "correct_different",
    "mean_log10_lr_same",
    "mean_log10_lr_different",
    "n_same",
    "n_different",
)
LN10 = math.log(10)


def softplus(x: np.ndarray) -> np.ndarray:
    """Return log(1 + exp(x)) without overflow, and faster than `np.logaddexp`."""
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def cllr_cost(log10_lr: np.ndarray, is_same: np.ndarray | bool) -> np.ndarray:
    """Return each trial's cost in bits: log2(1 + 1/LR) if same-speaker, else log2(1 + LR)."""
    return softplus(np.where(is_same, -log10_lr, log10_lr) * LN10) / math.log(2)


def cross_entropy(same: Any, different: Any, prior_log10_odds: np.ndarray) -> np.ndarray:
    """Return the empirical cross-entropy of log10 LRs at each prior. At even odds it is Cllr.

    ECE = P(same) mean log2(1 + 1 / (odds LR)) + P(different) mean log2(1 + odds LR).
    """

    def mean_cost(log10_lr: Any, is_same: bool) -> np.ndarray:
        # Rounding moves a cost by under 0.002 bits, and leaves few distinct values to sum.
        values, counts = np.unique(np.round(log10_lr, 3), return_counts=True)
        return cllr_cost(np.add.outer(prior_log10_odds, values), is_same) @ counts / counts.sum()

    p_same = 1 / (1 + 10**-prior_log10_odds)
    return p_same * mean_cost(same, True) + (1 - p_same) * mean_cost(different, False)


def tally_metrics(
    tally: Tally, log_lr: Callable[[np.ndarray], np.ndarray] = lambda scores: scores
) -> np.ndarray:
    """Return METRICS for each slice. `log_lr` turns the tally's scores into natural-log LRs."""
    same, different = log_lr(tally.same), log_lr(tally.different)
    ranked = np.sort(log_lr(tally.same_as_ranked))
    cllr_min, eer = discrimination(ranked, different, tally.counts).T
    found, cllr = {"eer": eer}, 0.0
    for kind, sums in (
        ("same", cost_sums(same, once_each(same), 1)),
        ("different", cost_sums(different, tally.counts, -1)),
    ):
        n, nats, correct, total_log_lr = sums.T
        divisor = np.where(n > 0, n, np.nan)
        cllr += nats / divisor / math.log(2) / 2
        found[f"n_{kind}"] = n
        found[f"correct_{kind}"] = correct / divisor
        found[f"mean_log10_lr_{kind}"] = total_log_lr / divisor / LN10
    # Ties in a histogram can lift Cllr_min a hair above the Cllr of well-calibrated LRs.
    cllr_min = np.minimum(cllr_min, cllr)
    found |= {"cllr": cllr, "cllr_min": cllr_min, "cllr_cal": cllr - cllr_min}
    return np.stack([found[name] for name in METRICS], axis=-1)


def measure(same_log10_lr: Any, different_log10_lr: Any) -> dict[str, float]:
    """Return METRICS for two arrays of log10 LRs, skipping NaN.

    Cllr = (mean log2(1 + 1/LR) over same + mean log2(1 + LR) over different) / 2.

    >>> found = measure([2, 1, 0.5, -0.5], [-2, -1, -0.3, 0.7, -1.5, -3])
    >>> [round(found[name], 4) for name in ("cllr", "cllr_min", "eer")]
    [0.6067, 0.4046, 0.2]
    """
    same, different = (_row(np.multiply(x, LN10)) for x in (same_log10_lr, different_log10_lr))
    return dict(zip(METRICS, tally_metrics(exact_tally(same, different))[0].tolist(), strict=True))


class PavBlocks(NamedTuple):
    """The steps of the best monotonic calibration, from low scores up."""

    #: The lowest score of each block.
    start: np.ndarray
    #: The share of the same-speaker, and of the different-speaker, trials in each block.
    same: np.ndarray
    different: np.ndarray

    @property
    def log10_lr(self) -> np.ndarray:
        """Each block's log10 P(block | same) / P(block | different); infinite with one class."""
        with np.errstate(divide="ignore"):
            return np.log10(self.same) - np.log10(self.different)

    def calibrate(self, scores: Any) -> np.ndarray:
        """Map scores to the log10 LRs of their blocks."""
        return self.log10_lr[np.searchsorted(self.start[1:], np.float32(scores), side="right")]

    def roc_hull(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rates of misses and of false alarms at the corners of the ROC convex hull."""
        return np.cumsum([0, *self.same]), np.cumsum([0, *self.different[::-1]])[::-1]


def fit_pav(same_scores: Any, different_scores: Any) -> PavBlocks:
    """Pool adjacent violators over two classes of scores, where higher favours the same speaker.

    >>> fit_pav([1, 3], [0, 2]).log10_lr
    array([-inf,   0.,  inf])
    """
    tally = exact_tally(np.sort(_row(same_scores)), _row(different_scores))
    same, different = pool_violators(tally.same[0], tally.different[0], tally.counts[0])
    # Each block but the first starts at a same-speaker score: the next after the blocks below it.
    start = np.array([-np.inf, *tally.same[0, np.cumsum(same[:-1]).astype(int)]])
    used = same + different > 0
    return PavBlocks(start[used], same[used] / same.sum(), different[used] / different.sum())


def _row(scores: Any) -> np.ndarray:
    return np.array(scores, dtype=np.float32, order="C").reshape(1, -1)
