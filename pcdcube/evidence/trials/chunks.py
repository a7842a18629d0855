"""Working through a lazy array of trials chunk by chunk, and adding up what the chunks give.

The last four axes are the trial dimensions. A function gets a chunk as (slice, row, column), and
the `Trials` of those rows and columns.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from pcdcube.compute.calls import box
from pcdcube.evidence.trials.tiles import Trials

#: The known side's axis, and then the questioned side's.
SPEAKER_AXES, REPEAT_AXES = (-4, -2), (-3, -1)


def constant(value: Any) -> da.Array:
    """Put a large argument in the graph once, not in every task."""
    return da.from_array(box(value, 1), 1, name=f"constant-{da.core.tokenize(value)}").reshape(())


def sum_chunks(
    summarise: Callable[..., Any], scores: da.Array, trials: Trials, *boxed: da.Array
) -> da.Array:
    """Add up the chunks' summaries. Each chunk of slices gets one object, the sum."""
    parts = map_chunks(summarise, scores, trials, *boxed, dtype=object)
    return parts.sum(axis=SPEAKER_AXES + REPEAT_AXES, dtype=object)


def map_chunks(
    function: Callable[..., Any], scores: da.Array, trials: Trials, *boxed: da.Array, dtype: Any
) -> da.Array:
    """Call function(chunk, its trials, *boxed), which gives new scores or any one object.

    Each of `boxed` is a `constant`, or has an object for each chunk of slices.
    """
    scores = scores.rechunk(dict.fromkeys(REPEAT_AXES, -1))
    axes = tuple(range(scores.ndim))
    arguments = [scores, axes, constant(trials), ()]
    for axis in SPEAKER_AXES:
        arguments += [da.arange(scores.shape[axis], chunks=(scores.chunks[axis],)), (axes[axis],)]
    for argument in boxed:
        arguments += [argument, axes[: argument.ndim]]
    return da.blockwise(
        partial(_chunk_task, function, dtype),
        axes,
        *arguments,
        adjust_chunks=dict.fromkeys(axes, 1) if dtype is object else dict(enumerate(scores.chunks)),
        align_arrays=False,
        meta=np.empty((0,) * scores.ndim, dtype),
    )


def _chunk_task(
    function: Callable[..., Any],
    dtype: Any,
    chunk: np.ndarray,
    trials: np.ndarray,
    known: np.ndarray,
    questioned: np.ndarray,
    *boxed: np.ndarray,
) -> np.ndarray:
    rows, columns = (
        slice(speakers[0] * chunk.shape[repeats], (speakers[-1] + 1) * chunk.shape[repeats])
        for speakers, repeats in zip((known, questioned), REPEAT_AXES, strict=True)
    )
    own = trials.item().take(rows, columns)
    result = function(chunk.reshape(-1, *own.shape), own, *(part.item() for part in boxed))
    return box(result, chunk.ndim) if dtype is object else result.reshape(chunk.shape)
