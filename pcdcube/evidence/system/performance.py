"""What a system's trials say about it, gathered block by block."""

from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import delayed

from pcdcube.evidence.sweep.evaluation import performance
from pcdcube.evidence.trials.bounds import THRESHOLDS, count_above, elub_of_counts, speaker_limits
from pcdcube.evidence.trials.metrics import LN10
from pcdcube.features.population import SIDES

RESAMPLES = 1000


def bounds_and_curves(log10_lr: xr.DataArray, speakers: int) -> xr.Dataset:
    """Return the bounds, Tippett curves and Cllr of unbounded trials between the same speakers."""
    counts, cllr = dask.compute(_sum_of_blocks(_counts, log10_lr.data), performance(log10_lr).cllr)
    above, totals = counts[:, :-1], counts[:, -1]
    lower, upper = np.clip(elub_of_counts(*above, *totals), *speaker_limits(speakers))
    variables = {
        "cllr_unbounded": float(cllr),
        "log10_lr_lower": lower,
        "log10_lr_upper": upper,
        "tippett_same": ("threshold", above[0] / totals[0]),
        "tippett_different": ("threshold", above[1] / totals[1]),
    }
    return xr.Dataset(variables, {"threshold": THRESHOLDS})


def reported_figures(log10_lr: xr.DataArray) -> xr.Dataset:
    """Return the metrics of the LRs as reported, an interval for Cllr, and speakers' results."""
    speakers = log10_lr.sizes["known_speaker"]
    draws = np.random.default_rng(0).multinomial(speakers, [1 / speakers] * speakers, RESAMPLES)
    sums = _sum_of_blocks(_speaker_sums, log10_lr.data, delayed(draws.astype(np.float32)))
    sums, metrics = dask.compute(sums, performance(log10_lr))
    trials, cost, total, misleading = sums.swapaxes(0, 1)
    counts = np.where(trials > 0, trials, np.nan)
    cllr = (cost / counts).mean(axis=0)
    low, high = np.nanquantile(cllr[speakers:], [0.025, 0.975])
    rates = misleading[:, :speakers].sum(axis=1) / trials[:, :speakers].sum(axis=1)
    return metrics[["cllr", "cllr_min", "cllr_cal", "eer", "n_same", "n_different"]].assign(
        cllr_low=low,
        cllr_high=high,
        misleading_same=rates[0],
        misleading_different=rates[1],
        speaker_cllr=("speaker", cllr[:speakers]),
        speaker_log10_lr_same=("speaker", (total / counts)[0, :speakers]),
        speaker_log10_lr_different=("speaker", (total / counts)[1, :speakers]),
    )


def fractions_above(system: xr.Dataset, log10_lr: float) -> dict[str, float]:
    """Place a result among a system's unbounded trials, even beyond its Tippett curves' ends."""
    rows, columns = (system.indexes[f"{side}_speaker"] for side in SIDES)
    known = xr.DataArray(columns.get_indexer(rows), dims="known_speaker").chunk()
    own = known == xr.DataArray(np.arange(len(columns)), dims="questioned_speaker").chunk()
    above = system.log10_lr_unbounded > log10_lr
    same, every = map(int, dask.compute((above & own).sum(), above.sum()))
    return {
        "same_above": same / int(system.n_same),
        "different_above": (every - same) / int(system.n_different),
    }


def _sum_of_blocks(function: Callable[..., np.ndarray], trials: da.Array, *more: Any) -> Any:
    """Add up function(block, its known speakers, its questioned speakers, *more)."""
    rows, columns = (np.cumsum([0, *trials.chunks[axis]]) for axis in (0, 2))
    parts = [
        delayed(function)(block, np.arange(*rows[i : i + 2]), np.arange(*columns[j : j + 2]), *more)
        for (i, _, j, _), block in np.ndenumerate(trials.to_delayed(optimize_graph=False))
    ]
    while len(parts) > 1:
        parts = [delayed(sum)(parts[start : start + 8]) for start in range(0, len(parts), 8)]
    return parts[0]


def _counts(block: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Count each class's trials above every threshold, then all of them."""
    same = block.swapaxes(1, 2)[rows[:, None] == columns]
    own, every = (np.append(count_above(x), np.count_nonzero(x == x)) for x in (same, block))
    return np.stack([own, every - own])


def _speaker_sums(
    block: np.ndarray, rows: np.ndarray, columns: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    """Sum trials, bits of cost, log10 LRs and misleading LRs, as (class, sum, speaker and draw).

    A draw holds how often each speaker is resampled. A same-speaker trial counts that often, and
    a different-speaker trial the product of its two speakers' counts.
    """
    same = rows[:, None] == columns
    scored = ~np.isnan(block)
    values = np.nan_to_num(block)
    against = values * np.where(same, -1, 1).astype(np.float32)[:, None, :, None]
    cost = np.log2(1 + np.exp(against * np.float32(LN10))) * scored
    terms = (scored, cost, values, against > 0)
    pairs = np.array([np.einsum("arbq->ab", term, dtype=np.float32) for term in terms])
    own, others = (pairs * same).sum(axis=2), pairs * ~same
    sums = np.zeros((2, len(terms), draws.shape[1] + len(draws)))
    sums[0][:, rows] = own
    sums[1][:, rows] = others.sum(axis=2)
    sums[1][:, columns] += others.sum(axis=1)
    sums[0, :2, draws.shape[1] :] = own[:2] @ draws[:, rows].T
    sums[1, :2, draws.shape[1] :] = np.vecdot(draws[:, rows] @ others[:2], draws[:, columns])
    return sums
