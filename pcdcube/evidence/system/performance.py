"""What a system's trials say about it, gathered chunk by chunk."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from pcdcube.analysis.resampling import speaker_draws
from pcdcube.evidence.sweep.evaluation import performance
from pcdcube.evidence.trials.bounds import THRESHOLDS, count_above, elub, speaker_limits
from pcdcube.evidence.trials.chunks import constant, sum_chunks
from pcdcube.evidence.trials.metrics import cllr_cost
from pcdcube.evidence.trials.tiles import Trials, split_classes
from pcdcube.schema.dimensions import TRIAL_DIMS


def bounds_and_curves(log10_lr: xr.DataArray, speakers: int) -> xr.Dataset:
    """Return the bounds, Tippett curves and Cllr of unbounded trials between the same speakers."""
    counts, metrics = dask.compute(_total(_counts_above, log10_lr), performance(log10_lr))
    same_above, different_above = counts.item()
    n_same, n_different = int(metrics.n_same), int(metrics.n_different)
    bounds = elub(same_above, different_above, n_same, n_different)
    lower, upper = np.clip(bounds, *speaker_limits(speakers))
    variables = {
        "cllr_unbounded": float(metrics.cllr),
        "log10_lr_lower": lower,
        "log10_lr_upper": upper,
        "tippett_same": ("threshold", same_above / n_same),
        "tippett_different": ("threshold", different_above / n_different),
    }
    return xr.Dataset(variables, {"threshold": THRESHOLDS})


def reported_figures(log10_lr: xr.DataArray) -> xr.Dataset:
    """Return the metrics of the LRs as reported, an interval for Cllr, and speakers' results.

    Both sides have the same speakers and repeats. The interval is the 95% percentile interval of
    a bootstrap over speakers.
    """
    draws = constant(speaker_draws(log10_lr.known_speaker.values))
    summarise = partial(_speaker_sums, repeats=log10_lr.sizes["known_repeat"])
    total, metrics = dask.compute(_total(summarise, log10_lr, draws), performance(log10_lr))
    sums = total.item()
    # Cllr = (mean cost of the same-speaker trials + mean cost of the others) / 2
    resampled_cllr = (sums.resampled_cost / sums.resampled_n).mean("trial_kind", skipna=False)
    low, high = np.nanquantile(resampled_cllr, [0.025, 0.975])
    misleading_same, misleading_different = sums.misleading.sum("speaker") / sums.n.sum("speaker")
    mean_same, mean_different = sums.log10_lr / sums.n
    return metrics[["cllr", "cllr_min", "cllr_cal", "eer", "n_same", "n_different"]].assign(
        cllr_low=low,
        cllr_high=high,
        misleading_same=misleading_same,
        misleading_different=misleading_different,
        speaker_cllr=(sums.cost / sums.n).mean("trial_kind", skipna=False),
        speaker_log10_lr_same=mean_same,
        speaker_log10_lr_different=mean_different,
    )


def fractions_above(system: xr.Dataset, log10_lr: float) -> dict[str, float]:
    """Place a result among a system's unbounded trials, even beyond its Tippett curves' ends."""
    same, different = _total(_counts_true, system.log10_lr_unbounded > log10_lr).compute().item()
    return {
        "same_above": int(same) / int(system.n_same),
        "different_above": int(different) / int(system.n_different),
    }


def _total(summarise: Callable[..., Any], values: xr.DataArray, *constants: da.Array) -> da.Array:
    one_slice = da.asarray(values.transpose(*TRIAL_DIMS).data)[None]
    return sum_chunks(summarise, one_slice, Trials.between(values), *constants)


def _counts_above(chunk: np.ndarray, trials: Trials) -> np.ndarray:
    return np.array([count_above(kind) for kind in split_classes(chunk[0], trials.is_same)])


def _counts_true(chunk: np.ndarray, trials: Trials) -> np.ndarray:
    same = np.count_nonzero(chunk[0][trials.same])
    return np.array([same, np.count_nonzero(chunk) - same])


def _speaker_sums(chunk: np.ndarray, trials: Trials, draws: np.ndarray, repeats: int) -> xr.Dataset:
    """Sum the same- and the different-speaker trials of each speaker, and of each resample.

    A resample counts a same-speaker trial as often as it draws the speaker, and a
    different-speaker trial by the product of its two speakers' counts.
    """
    scored, log10_lr, is_same = ~np.isnan(chunk[0]), np.nan_to_num(chunk[0]), trials.is_same
    terms = {
        "n": scored,
        "cost": cllr_cost(log10_lr, is_same) * scored,
        "log10_lr": log10_lr,
        "misleading": np.where(is_same, log10_lr < 0, log10_lr > 0),
    }
    pairs = trials.take(slice(None, None, repeats), slice(None, None, repeats))
    known, questioned = pairs.row_speaker, pairs.column_speaker
    known_draws, questioned_draws = (draws[:, s].astype(np.float32) for s in (known, questioned))
    sums: dict[str, Any] = {}
    for name, term in terms.items():
        by_repeat = term.reshape(len(known), repeats, len(questioned), repeats)
        by_pair = np.einsum("arbq->ab", by_repeat, dtype=np.float32)
        own, others = (by_pair * pairs.is_same).sum(axis=1), by_pair * ~pairs.is_same
        same, different = np.zeros((2, len(trials.speakers)))
        same[known] = own
        different[known] += others.sum(axis=1)
        different[questioned] += others.sum(axis=0)
        sums[name] = ("trial_kind", "speaker"), [same, different]
        if name in ("n", "cost"):
            resampled = [known_draws @ own, np.vecdot(known_draws @ others, questioned_draws)]
            sums[f"resampled_{name}"] = ("trial_kind", "resample"), np.array(resampled, float)
    return xr.Dataset(sums)
