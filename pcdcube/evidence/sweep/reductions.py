"""Dask graphs that reduce slices of trials to metrics.

Scores that are still a plan are made, used and dropped tile by tile, one task for a few slices.
Any other scores are reduced chunk by chunk: partial summaries, their sum, then the metrics.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.system import CPU_COUNT

from pcdcube.analysis.distance import Plan, Tokens
from pcdcube.compute.calls import box
from pcdcube.compute.second_pass import again_after
from pcdcube.evidence.models.density_ratios import Pooled, ScoreModel
from pcdcube.evidence.trials.chunks import REPEAT_AXES, constant, map_chunks, sum_chunks
from pcdcube.evidence.trials.metrics import LN10, METRICS, tally_metrics
from pcdcube.evidence.trials.tally import tally
from pcdcube.evidence.trials.tiles import Batch, Tile, Trials, by_fold, stored_batch
from pcdcube.kernels.jit import contiguous

_TRIALS_PER_TASK = 2**25
_MOST_TASKS = 5_000
#: What a slice costs beyond its trials, in trials.
_SLICE_OVERHEAD = 2**16
#: A stored result has a chunk for each part, so an interrupted job keeps the finished ones.
_TRIALS_PER_PART = 2**31
_SLICES_PER_BATCH = 32
#: A slice up to this size is gathered into one chunk, and so read once.
WHOLE_SLICE_BYTES = 64 * 2**20


def bands_per_task(vowels: int, bands: int, trials: Trials) -> int:
    """Choose tasks long enough to hide Dask's overhead, and few enough for its scheduler."""
    wanted = max(_TRIALS_PER_TASK // _slice_cost(trials), -(-vowels * bands // _MOST_TASKS), 1)
    tasks = -(-bands // wanted)
    if tasks > 1:  # leave no core idle in the last round
        tasks += -tasks % min(CPU_COUNT, tasks)
    return -(-bands // tasks)


def in_parts(metrics: da.Array, trials: Trials) -> da.Array:
    """Join the small chunks of metrics (..., metric): each costs a task for every variable."""
    slices = max(_TRIALS_PER_PART // _slice_cost(trials), metrics.size * 10 // _MOST_TASKS, 1)
    chunks = []
    for size, chunk in zip(metrics.shape[-2::-1], metrics.chunksize[-2::-1], strict=True):
        chunks.append(min(size, max(1, slices // chunk) * chunk))
        slices //= chunks[-1]
    return metrics.rechunk((*chunks[::-1], -1), method="tasks")


def planned_metrics(plan: Plan, trials: Trials, model: ScoreModel) -> da.Array:
    """Return METRICS over (vowel, band, metric) without ever storing a distance."""
    axes = plan.axes(bands_per_task(len(plan.tokens), plan.lo.shape[-1], trials))
    return da.blockwise(
        _planned_block,
        "vbm",
        *(plan.tokens, "v", axes, "vbak", constant(trials), ""),
        model=model,
        new_axes={"m": len(METRICS)},
        align_arrays=False,
        concatenate=True,
        meta=np.empty((0,) * 3),
    )


def stored_metrics(scores: da.Array, trials: Trials, model: ScoreModel | None) -> da.Array:
    """Reduce the last four axes to METRICS. With no model, `scores` are already log10 LRs."""
    if scores.ndim == 4:
        return stored_metrics(scores[None], trials, model)[0]
    scores = _whole_slices(scores)
    if isinstance(model, Pooled):
        summaries = _summed(model.summarise, scores, trials)
        return _finish(partial(_pooled_metrics, model, trials), summaries, scores)
    if model is None:
        return _finish(tally_metrics, _summed(_tally_log10, scores, trials), scores)
    scores, curves = _fitted(scores, trials, model)
    tallies = _summed(partial(_tally_scored, model), scores, trials, curves)
    return _finish(tally_metrics, tallies, scores)


def stored_log10_lr(scores: da.Array, trials: Trials, model: ScoreModel) -> da.Array:
    """Turn distances into log10 LRs of the same shape."""
    if scores.ndim == 4:
        return stored_log10_lr(scores[None], trials, model)[0]
    scores, curves = _fitted(_whole_slices(scores), trials, model)
    return map_chunks(partial(_log10_lr_block, model), scores, trials, curves, dtype=np.float32)


def _slice_cost(trials: Trials) -> int:
    return math.prod(trials.shape) + _SLICE_OVERHEAD


def _planned_block(
    boxed_tokens: np.ndarray, axes: np.ndarray, boxed_trials: np.ndarray, model: ScoreModel
) -> np.ndarray:
    tokens, trials = boxed_tokens.item(), boxed_trials.item()
    rows = by_fold(trials.row_fold, ~np.isnan(tokens.known[0]))
    columns = by_fold(trials.column_fold, ~np.isnan(tokens.questioned[0]))
    tokens, trials = tokens.take(rows, columns), trials.take(rows, columns)
    parts = np.array_split(contiguous(axes[0], float), -(-axes.shape[1] // _SLICES_PER_BATCH))
    batches = (Batch(len(part), trials, partial(_fill, tokens, part)) for part in parts)
    return np.concatenate([_batch_metrics(batch, model) for batch in batches])[None]


def _fill(tokens: Tokens, axes: np.ndarray, tile: Tile) -> None:
    tokens.fill(axes[tile.slices], tile.rows, tile.columns, tile.scores)


def _batch_metrics(batch: Batch, model: ScoreModel) -> np.ndarray:
    summary: Any = model.summarise(batch)
    if isinstance(model, Pooled):
        return _pooled_metrics(model, batch.trials, summary)
    return tally_metrics(_tally_scored(model, batch, model.fit(summary, batch.trials)))


def _pooled_metrics(model: Pooled, trials: Trials, summary: Any) -> np.ndarray:
    """One curve serves every trial, so the tally of distances stands for that of the LRs."""
    return tally_metrics(summary, partial(model.log_lr, curves=model.fit(summary, trials)))


def _scored(model: ScoreModel, batch: Batch, curves: np.ndarray) -> Batch:
    return batch.then(partial(model.apply, curves=curves, trials=batch.trials))


def _tally_scored(model: ScoreModel, batch: Batch, curves: np.ndarray) -> Any:
    return tally(_scored(model, batch, curves))


def _tally_log10(batch: Batch) -> Any:
    return tally(batch.then(lambda tile: np.multiply(tile.scores, LN10, out=tile.scores)))


def _whole_slices(scores: da.Array) -> da.Array:
    """Keep repeats together, and whole slices if they are small; bound the slices in a chunk."""
    outer, chunks = scores.ndim - 4, list(scores.chunksize)
    for repeats in REPEAT_AXES:
        chunks[repeats] = scores.shape[repeats]
    if scores.itemsize * math.prod(scores.shape[outer:]) <= WHOLE_SLICE_BYTES:
        chunks[outer:] = scores.shape[outer:]
    slices = min(1024, WHOLE_SLICE_BYTES // (scores.itemsize * math.prod(chunks[outer:])))
    for axis in reversed(range(outer)):
        chunks[axis] = max(1, min(chunks[axis], slices))
        slices //= chunks[axis]
    changed = {axis: size for axis, size in enumerate(chunks) if size != scores.chunksize[axis]}
    return scores.rechunk(changed, method="tasks")


def _fitted(scores: da.Array, trials: Trials, model: ScoreModel) -> tuple[da.Array, da.Array]:
    """Return the scores for a second pass, and the curves fitted in the first."""
    summaries = _summed(model.summarise, scores, trials)
    fit = partial(_unboxed, partial(model.fit, trials=trials))
    curves = summaries.map_blocks(fit, meta=summaries._meta)
    if math.prod(scores.numblocks[-4:]) > 1:
        # Read the chunks again after the fit: waiting for it would keep them all in memory.
        scores = again_after(scores, curves)
    return scores, curves


def _unboxed(function: Callable[[Any], Any], chunk: np.ndarray) -> np.ndarray:
    return box(function(chunk.item()), chunk.ndim)


def _summed(
    summarise: Callable[..., Any], scores: da.Array, trials: Trials, *curves: da.Array
) -> da.Array:
    """Add up summarise(batch, its curves) over each slice's chunks."""
    return sum_chunks(partial(_on_batch, summarise), scores, trials, *curves)


def _on_batch(
    summarise: Callable[..., Any], matrices: np.ndarray, trials: Trials, *curves: np.ndarray
) -> Any:
    return summarise(stored_batch(matrices, trials), *curves)


def _log10_lr_block(
    model: ScoreModel, matrices: np.ndarray, trials: Trials, curves: np.ndarray
) -> np.ndarray:
    log10_lr, order = np.empty(matrices.shape, np.float32), by_fold(trials.row_fold)
    for tile in _scored(model, stored_batch(matrices, trials), curves).tiles():
        log10_lr[tile.slices, order[tile.rows], tile.columns] = tile.scores / LN10
    return log10_lr


def _finish(
    metrics: Callable[[Any], np.ndarray], summaries: da.Array, scores: da.Array
) -> da.Array:
    return summaries.map_blocks(
        partial(_metrics_block, metrics),
        chunks=(*scores.chunks[:-4], (len(METRICS),)),
        new_axis=summaries.ndim,
        meta=np.empty((0,) * (summaries.ndim + 1)),
    )


def _metrics_block(
    metrics: Callable[[Any], np.ndarray], summary: np.ndarray, block_info: Any
) -> np.ndarray:
    return metrics(summary.item()).reshape(block_info[None]["chunk-shape"])
