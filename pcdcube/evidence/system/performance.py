"""What a set of trials says about a system, gathered chunk by chunk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import dask.array as da
import numpy as np
import xarray as xr

from pcdcube.analysis.resampling import speaker_draws
from pcdcube.evidence.trials.bounds import THRESHOLDS, bounds_for_speakers, count_above
from pcdcube.evidence.trials.chunks import constant, sum_chunks
from pcdcube.evidence.trials.metrics import LN10, METRICS, cllr_cost, tally_metrics
from pcdcube.evidence.trials.tally import Tally, tally
from pcdcube.evidence.trials.tiles import Trials, split_classes, stored_batch

#: The scalars that sum up a validation.
VALIDATION_FIGURES = (
    *("n_speakers", "n_same", "n_different"),
    *("cllr", "cllr_low", "cllr_high", "cllr_unbounded", "cllr_min", "eer"),
    *("misleading_same", "misleading_different"),
)
BOUNDS = ("log10_lr_lower", "log10_lr_upper")
CURVES = ("tippett_same", "tippett_different")

#: The resamples that the upper bound is taken over, and the log10 LR from which trials count.
_BOUND_RESAMPLES = 200
_RESAMPLED_FROM = 1.0

#: Sums summarise(chunk, its trials, draws) over all chunks.
Total = Callable[[Callable[..., Any]], Any]


class Performance(NamedTuple):
    """The figures of one set of trials."""

    #: `VALIDATION_FIGURES`, `BOUNDS`, `CURVES` and `cllr_cal`.
    figures: dict[str, Any]
    #: Results over speaker, by the name of their variable.
    by_speaker: dict[str, np.ndarray]
    #: Pairs of speakers, as positions, who are taken for one.
    one_voice: list[tuple[int, int]]


def assess(
    log10_lr: np.ndarray | da.Array, speakers: np.ndarray, draws: np.ndarray | None = None
) -> Performance:
    """Bound unbounded trials (speaker, repeat, speaker, repeat), and measure them as reported.

    `draws` are the `speaker_draws` of these speakers, if they are at hand.
    """
    known_repeats, questioned_repeats = repeats = log10_lr.shape[1::2]
    numbers = np.arange(len(speakers))
    rows, columns = numbers.repeat(known_repeats), numbers.repeat(questioned_repeats)
    trials = Trials.in_one_fold(speakers, rows, columns)
    total = _totaller(log10_lr, trials, speaker_draws(speakers) if draws is None else draws)

    unbounded = total(partial(_UnboundedSums.of, repeats=repeats))
    if not unbounded.n.all():
        return Performance(_NO_TRIALS, {}, [])
    one_voice = _one_voice(unbounded)
    voices = int(np.count_nonzero(unbounded.same_trials)) - len({b for _, b in one_voice})
    pairs = max(1, unbounded.ordered_pairs / 2)
    lower, upper = bounds_for_speakers(
        unbounded.above / unbounded.n[:, None],
        unbounded.resampled_above / unbounded.n[1],
        voices,
        pairs,
    )
    reported = total(partial(_ReportedSums.of, repeats=repeats, bounds=(lower, upper)))

    metrics = dict(zip(METRICS, tally_metrics(reported.tally)[0], strict=True))
    figures = {name: metrics[name] for name in ("cllr", "cllr_min", "cllr_cal", "eer")}
    figures |= {"n_speakers": voices, "cllr_unbounded": (unbounded.cost / unbounded.n).mean()}
    figures |= dict(zip(("n_same", "n_different"), unbounded.n, strict=True))
    figures |= dict(zip(("cllr_low", "cllr_high"), _interval(reported, voices, lower), strict=True))
    misleading = reported.misleading.sum(axis=1) / reported.n.sum(axis=1)
    figures |= dict(zip(("misleading_same", "misleading_different"), misleading, strict=True))
    figures |= dict(zip(BOUNDS, (lower, upper), strict=True))
    figures |= dict(zip(CURVES, unbounded.above / unbounded.n[:, None], strict=True))
    n = np.where(reported.n > 0, reported.n, np.nan)
    mean_same, mean_different = reported.log10_lr / n
    by_speaker = {
        "speaker_cllr": (reported.cost / n).mean(axis=0),
        "speaker_log10_lr_same": mean_same,
        "speaker_log10_lr_different": mean_different,
    }
    return Performance(figures, by_speaker, one_voice)


def figure_variables(figures: dict[str, Any]) -> dict[str, xr.Variable]:
    """Label the `figures` of a `Performance`."""
    return {
        name: xr.Variable("threshold" if name in CURVES else (), value)
        for name, value in figures.items()
    }


_NO_TRIALS = {
    **dict.fromkeys((*VALIDATION_FIGURES, "cllr_cal"), np.nan),
    **dict.fromkeys(("n_speakers", "n_same", "n_different"), 0),
    **dict.fromkeys(BOUNDS, 0.0),
    **dict.fromkeys(CURVES, np.full(len(THRESHOLDS), np.nan)),
}


def _totaller(log10_lr: np.ndarray | da.Array, trials: Trials, draws: np.ndarray) -> Total:
    if isinstance(log10_lr, np.ndarray):
        return lambda summarise: summarise(log10_lr.reshape(1, *trials.shape), trials, draws)
    return lambda summarise: (
        sum_chunks(summarise, log10_lr[None], trials, constant(draws)).compute().item()
    )


class _Sums:
    """A dataclass whose fields all add across chunks."""

    def __add__(self, other: Self) -> Self:
        return type(self)(
            *(
                mine + theirs
                for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
            )
        )


@dataclass
class _UnboundedSums(_Sums):
    #: Over the same- and the different-speaker trials; `above` also over `THRESHOLDS`.
    n: np.ndarray
    cost: np.ndarray
    above: np.ndarray
    #: (resample, threshold): the different-speaker trials above.
    resampled_above: np.ndarray
    #: (speaker,)
    same_trials: np.ndarray
    #: Of different speakers that have a trial, known speaker first.
    ordered_pairs: int
    #: Those pairs whose mean LR exceeds the number of pairs of speakers.
    alike_pairs: list[tuple[int, int]]

    @classmethod
    def of(
        cls, chunk: np.ndarray, trials: Trials, draws: np.ndarray, repeats: tuple[int, ...]
    ) -> Self:
        (log10_lr,), is_same = chunk, trials.is_same
        classes = split_classes(log10_lr, is_same)
        costs = [
            cllr_cost(x, own).sum(dtype=float)
            for x, own in zip(classes, (True, False), strict=True)
        ]
        above = np.array([count_above(x) for x in classes])
        pairs = trials.take(*(slice(None, None, step) for step in repeats))
        n, summed = (
            _by_pair(term, repeats) for term in (~np.isnan(log10_lr), np.nan_to_num(log10_lr))
        )
        speakers = len(trials.speakers)
        rows, columns = np.nonzero(
            (summed > n * np.log10(speakers * (speakers - 1) / 2)) & ~pairs.is_same
        )
        return cls(
            n=np.array([len(x) for x in classes]),
            cost=np.array(costs),
            above=above,
            resampled_above=_resampled_above(log10_lr, trials, draws[:_BOUND_RESAMPLES], above[1]),
            same_trials=np.bincount(pairs.row_speaker, (n * pairs.is_same).sum(axis=1), speakers),
            ordered_pairs=int(np.count_nonzero(n * ~pairs.is_same)),
            alike_pairs=list(
                zip(
                    pairs.row_speaker[rows].tolist(),
                    pairs.column_speaker[columns].tolist(),
                    strict=True,
                )
            ),
        )


def _resampled_above(
    log10_lr: np.ndarray, trials: Trials, draws: np.ndarray, observed: np.ndarray
) -> np.ndarray:
    """Count different-speaker trials above each threshold, by the product of their speakers' draws.

    Low thresholds keep the `observed` counts, which are large and steady.
    """
    rows, columns = np.nonzero((log10_lr > _RESAMPLED_FROM) & ~trials.is_same)
    highest_first = np.argsort(-log10_lr[rows, columns])
    known, questioned = (
        trials.row_speaker[rows[highest_first]],
        trials.column_speaker[columns[highest_first]],
    )
    running = np.zeros((len(draws), len(rows) + 1), np.int32)
    np.cumsum(draws[:, known] * draws[:, questioned], axis=1, out=running[:, 1:])
    counts = np.tile(observed, (len(draws), 1))
    high = THRESHOLDS >= _RESAMPLED_FROM
    counts[:, high] = running[:, observed[high]]
    return counts


def _one_voice(sums: _UnboundedSums) -> list[tuple[int, int]]:
    """Find the pairs that are alike whichever of the two is the known speaker."""
    alike = set(sums.alike_pairs)
    return sorted((a, b) for a, b in alike if a < b and (b, a) in alike)


@dataclass
class _ReportedSums(_Sums):
    tally: Tally
    #: (same or different, speaker): over the trials that involve the speaker.
    n: np.ndarray
    cost: np.ndarray
    log10_lr: np.ndarray
    misleading: np.ndarray
    #: (same or different, resample)
    resampled_n: np.ndarray
    resampled_cost: np.ndarray

    @classmethod
    def of(
        cls,
        chunk: np.ndarray,
        trials: Trials,
        draws: np.ndarray,
        repeats: tuple[int, ...],
        bounds: tuple[float, float],
    ) -> Self:
        """A resample counts a same-speaker trial as often as it draws the speaker, and a
        different-speaker trial by the product of its two speakers' counts.
        """
        bounded = chunk.clip(*bounds)
        scored, log10_lr, is_same = ~np.isnan(bounded[0]), np.nan_to_num(bounded[0]), trials.is_same
        terms = {
            "n": scored,
            "cost": cllr_cost(log10_lr, is_same) * scored,
            "log10_lr": log10_lr,
            "misleading": np.where(is_same, log10_lr < 0, log10_lr > 0),
        }
        pairs = trials.take(*(slice(None, None, step) for step in repeats))
        known, questioned = pairs.row_speaker, pairs.column_speaker
        known_draws, questioned_draws = (
            draws[:, s].astype(np.float32) for s in (known, questioned)
        )
        sums = {}
        for name, term in terms.items():
            by_pair = _by_pair(term, repeats)
            own, others = (by_pair * pairs.is_same).sum(axis=1), by_pair * ~pairs.is_same
            same, different = sums[name] = np.zeros((2, len(trials.speakers)))
            same[known] = own
            different[known] += others.sum(axis=1)
            different[questioned] += others.sum(axis=0)
            if name in ("n", "cost"):
                resampled = [known_draws @ own, np.vecdot(known_draws @ others, questioned_draws)]
                sums[f"resampled_{name}"] = np.array(resampled, float)
        return cls(tally(stored_batch(bounded * np.float32(LN10), trials)), **sums)


def _by_pair(term: np.ndarray, repeats: tuple[int, ...]) -> np.ndarray:
    """Add up the trials (row, column) of each known and questioned speaker."""
    by_repeat = term.reshape(-1, repeats[0], term.shape[1] // repeats[1], repeats[1])
    return np.einsum("arbq->ab", by_repeat, dtype=np.float32)


def _interval(sums: _ReportedSums, speakers: int, lower_bound: float) -> tuple[float, float]:
    """Return the 95% percentile interval of Cllr over resampled speakers, widened upwards.

    A resample cannot hold a miss that the speakers did not, and few speakers often hold none. So
    the upper end counts one more speaker, whose own trials all lie at the lower bound.
    """
    same, different = sums.resampled_cost / np.where(sums.resampled_n > 0, sums.resampled_n, np.nan)
    with_miss = (speakers * same + cllr_cost(np.array(lower_bound), True)) / (speakers + 1)
    return np.nanquantile(same + different, 0.025) / 2, np.nanquantile(
        with_miss + different, 0.975
    ) / 2
