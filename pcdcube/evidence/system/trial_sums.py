"""Sums over a chunk of trials, which add up across chunks to all that `assess` needs.

A chunk holds log10 LRs over (1, known sample, questioned sample), with whole speakers on both
sides. A resample counts a same-speaker trial as often as it draws the speaker, and a
different-speaker trial by the product of its two speakers' counts.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pcdcube.evidence.trials.bounds import THRESHOLDS, count_above
from pcdcube.evidence.trials.metrics import LN10, cllr_cost
from pcdcube.evidence.trials.tally import Tally, tally
from pcdcube.evidence.trials.tiles import Trials, split_classes, stored_batch

#: The positions of the same- and the different-speaker trials on any axis of classes.
SAME, DIFFERENT = range(2)

#: The resamples that the upper bound is taken over, and the log10 LR from which trials count.
_BOUND_RESAMPLES = 200
_RESAMPLED_FROM = 1.0


class Repeats(NamedTuple):
    """The samples that each speaker has on each side."""

    known: int
    questioned: int

    def speaker_pairs(self, trials: Trials) -> Trials:
        """Keep one row and one column for each speaker."""
        return trials.take(slice(None, None, self.known), slice(None, None, self.questioned))

    def sum_by_pair(self, term: np.ndarray) -> np.ndarray:
        """Add up the trials (row, column) of each known and questioned speaker."""
        by_repeat = term.reshape(-1, self.known, term.shape[1] // self.questioned, self.questioned)
        return np.einsum("arbq->ab", by_repeat, dtype=np.float32)


class _Sums:
    """A dataclass whose fields all add across chunks."""

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: own + vars(other)[name] for name, own in vars(self).items()})


@dataclass
class UnboundedSums(_Sums):
    """What the bounds, the Tippett curves and the count of voices come from."""

    #: (class,), and `above` (class, threshold).
    n: np.ndarray
    cost: np.ndarray
    above: np.ndarray
    #: (resample, threshold): the different-speaker trials above.
    resampled_above: np.ndarray
    #: (speaker,)
    same_trials: np.ndarray
    #: Of different speakers that have a trial, known speaker first.
    ordered_pairs: int
    #: Those pairs whose mean log LR exceeds the log of the number of pairs of speakers.
    alike_pairs: list[tuple[int, int]]

    @classmethod
    def of(cls, chunk: np.ndarray, trials: Trials, draws: np.ndarray, repeats: Repeats) -> Self:
        (log10_lr,) = chunk
        same, different = split_classes(log10_lr, trials.is_same)
        above = np.array([count_above(same), count_above(different)])
        costs = cllr_cost(same, True), cllr_cost(different, False)

        pairs, speakers = repeats.speaker_pairs(trials), len(trials.speakers)
        n = repeats.sum_by_pair(~np.isnan(log10_lr))
        summed = repeats.sum_by_pair(np.nan_to_num(log10_lr))
        is_alike = (summed > n * np.log10(math.comb(speakers, 2))) & ~pairs.is_same
        rows, columns = np.nonzero(is_alike)
        known, questioned = pairs.row_speaker[rows], pairs.column_speaker[columns]
        return cls(
            n=np.array([len(same), len(different)]),
            cost=np.array([own.sum(dtype=float) for own in costs]),
            above=above,
            resampled_above=_resampled_above(
                log10_lr, trials, draws[:_BOUND_RESAMPLES], above[DIFFERENT]
            ),
            same_trials=np.bincount(pairs.row_speaker, (n * pairs.is_same).sum(axis=1), speakers),
            ordered_pairs=int(np.count_nonzero(n * ~pairs.is_same)),
            alike_pairs=list(zip(known.tolist(), questioned.tolist(), strict=True)),
        )


@dataclass
class BoundedSums(_Sums):
    """What the figures of the LRs as they are reported come from."""

    tally: Tally
    #: (class, speaker): over the trials that involve the speaker.
    n: np.ndarray
    cost: np.ndarray
    log10_lr: np.ndarray
    misleading: np.ndarray
    #: (class, resample)
    resampled_n: np.ndarray
    resampled_cost: np.ndarray

    @classmethod
    def of(
        cls,
        chunk: np.ndarray,
        trials: Trials,
        draws: np.ndarray,
        repeats: Repeats,
        bounds: tuple[float, float],
    ) -> Self:
        bounded = chunk.clip(*bounds)
        is_scored, log10_lr = ~np.isnan(bounded[0]), np.nan_to_num(bounded[0])
        is_misleading = np.where(trials.is_same, log10_lr < 0, log10_lr > 0)
        pairs, n = repeats.speaker_pairs(trials), repeats.sum_by_pair(is_scored)
        cost = repeats.sum_by_pair(cllr_cost(log10_lr, trials.is_same) * is_scored)
        return cls(
            tally=tally(stored_batch(bounded * np.float32(LN10), trials)),
            n=_by_speaker(n, pairs),
            cost=_by_speaker(cost, pairs),
            log10_lr=_by_speaker(repeats.sum_by_pair(log10_lr), pairs),
            misleading=_by_speaker(repeats.sum_by_pair(is_misleading), pairs),
            resampled_n=_by_resample(n, pairs, draws),
            resampled_cost=_by_resample(cost, pairs, draws),
        )


def _by_speaker(by_pair: np.ndarray, pairs: Trials) -> np.ndarray:
    """Add up over (class, speaker). A different-speaker trial counts for both of its speakers."""
    sums, different = np.zeros((2, len(pairs.speakers))), by_pair * ~pairs.is_same
    sums[SAME, pairs.row_speaker] = (by_pair * pairs.is_same).sum(axis=1)
    sums[DIFFERENT, pairs.row_speaker] += different.sum(axis=1)
    sums[DIFFERENT, pairs.column_speaker] += different.sum(axis=0)
    return sums


def _by_resample(by_pair: np.ndarray, pairs: Trials, draws: np.ndarray) -> np.ndarray:
    """Add up over (class, resample)."""
    known = draws[:, pairs.row_speaker].astype(np.float32)
    questioned = draws[:, pairs.column_speaker].astype(np.float32)
    same = known @ (by_pair * pairs.is_same).sum(axis=1)
    different = np.vecdot(known @ (by_pair * ~pairs.is_same), questioned)
    return np.array([same, different], float)


def _resampled_above(
    log10_lr: np.ndarray, trials: Trials, draws: np.ndarray, observed: np.ndarray
) -> np.ndarray:
    """Count each resample's different-speaker trials above each threshold.

    Low thresholds keep the `observed` counts, which are large and steady.
    """
    rows, columns = np.nonzero((log10_lr > _RESAMPLED_FROM) & ~trials.is_same)
    highest_first = np.argsort(-log10_lr[rows, columns])
    known = trials.row_speaker[rows[highest_first]]
    questioned = trials.column_speaker[columns[highest_first]]
    # (resample, m): how often it holds the m highest trials.
    running = np.zeros((len(draws), len(rows) + 1), np.int32)
    np.cumsum(draws[:, known] * draws[:, questioned], axis=1, out=running[:, 1:])
    counts = np.tile(observed, (len(draws), 1))
    high = THRESHOLDS >= _RESAMPLED_FROM
    counts[:, high] = running[:, observed[high]]
    return counts
