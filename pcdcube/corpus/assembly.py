"""From batches of tokens to a lazy cube: each chunk takes only the batches of its speakers."""

import math
import uuid
from collections.abc import Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from pcdcube.corpus.axes import Axes
from pcdcube.store.schema import CELL_DIMS, CUBE_DIMS, speakers_per_chunk, stamp

#: How many steady frames a cell keeps on request.
CANDIDATES = 4

_VARIABLES = {
    "lpcc": (CUBE_DIMS, np.float32),
    "n_tokens": (CELL_DIMS, np.int32),
    "n_frames": (CELL_DIMS, np.int32),
    "candidates": ((*CELL_DIMS, "candidate", "coef"), np.float32),
}


class Tokens(NamedTuple):
    """Tokens, or means of several, each with the flat index of its cell."""

    cells: np.ndarray
    lpcc: np.ndarray
    n_tokens: np.ndarray
    n_frames: np.ndarray
    candidates: np.ndarray | None = None


class Batch(NamedTuple):
    """Tokens still to be computed, and the positions of the speakers among them."""

    tokens: Delayed
    speakers: np.ndarray


def assemble(
    batches: Sequence[Batch],
    axes: Axes,
    attrs: Mapping[str, Any],
    *,
    candidates: bool = False,
    checks: Sequence[Delayed] = (),
) -> xr.Dataset:
    """Average tokens into their cells, lazily. No chunk is given out until the `checks` pass."""
    sizes = dict(zip(CUBE_DIMS, (*axes.shape, attrs["order"]), strict=True))
    step = speakers_per_chunk(sizes)
    (lengths,) = da.core.normalize_chunks(step, (sizes["speaker"],))
    needs: list[list[Any]] = [[] for _ in lengths]
    for batch in batches:
        for block in np.unique(batch.speakers // step):
            needs[block].append(batch.tokens.key)
    name = f"cells-{uuid.uuid4().hex}"
    layer = {}
    for block, length in enumerate(lengths):
        first = block * step * math.prod(axes.shape[1:])
        fill = partial(_fill_block, first, (length, *axes.shape[1:]))
        # A chunk without tokens still needs one batch, to tell it their shape.
        keys = [*(needs[block] or [batches[0].tokens.key]), *(check.key for check in checks)]
        layer[name, block] = Task((name, block), fill, *map(TaskRef, keys))
    inputs = [*checks, *(batch.tokens for batch in batches)]
    blocks = HighLevelGraph.from_collections(name, layer, inputs)
    chunks = {dim: (size,) for dim, size in sizes.items()}
    chunks |= {"speaker": lengths, "candidate": (CANDIDATES,)}
    variables = {
        variable: (dims, _lazy_variable(blocks, name, variable, [chunks[d] for d in dims], dtype))
        for variable, (dims, dtype) in _VARIABLES.items()
        if candidates or variable != "candidates"
    }
    coords = {**axes.labels, "coef": np.arange(1, sizes["coef"] + 1)}
    if candidates:
        coords["candidate"] = np.arange(1, CANDIDATES + 1)
    return stamp(xr.Dataset(variables, coords), "cube", attrs)


def _lazy_variable(
    blocks: HighLevelGraph, source: str, variable: str, chunks: list[tuple[int, ...]], dtype: Any
) -> da.Array:
    name = f"{variable}-{source}"
    keys = [(name, block, *[0] * (len(chunks) - 1)) for block in range(len(chunks[0]))]
    layer = {key: Task(key, itemgetter(variable), TaskRef((source, key[1]))) for key in keys}
    graph = HighLevelGraph({**blocks.layers, name: layer}, {**blocks.dependencies, name: {source}})
    return da.Array(graph, name, tuple(chunks), meta=np.empty((0,) * len(chunks), dtype))


def _fill_block(first: int, shape: tuple[int, ...], *inputs: Any) -> dict[str, np.ndarray]:
    """Make one chunk of each variable, whose cells begin at the flat index `first`."""
    size = math.prod(shape)
    tokens = _gather([batch for batch in inputs if isinstance(batch, Tokens)], first, size)
    filled, leaders, group = np.unique(tokens.cells, return_index=True, return_inverse=True)
    counts = np.bincount(group, tokens.n_tokens)
    sums = [np.bincount(group, column * tokens.n_tokens.astype(float)) for column in tokens.lpcc.T]
    values = {
        "lpcc": np.column_stack(sums) / counts[:, None],
        "n_tokens": counts,
        "n_frames": np.bincount(group, tokens.n_frames),
    }
    if tokens.candidates is not None:
        values["candidates"] = tokens.candidates[leaders]
    block = {}
    for name, value in values.items():
        dtype = _VARIABLES[name][1]
        dense = np.full((size, *value.shape[1:]), np.nan if dtype is np.float32 else 0, dtype)
        dense[filled - first] = value
        block[name] = dense.reshape(*shape, *value.shape[1:])
    return block


def _gather(batches: list[Tokens], first: int, size: int) -> Tokens:
    """Take the tokens of one chunk, the longest first, so that it leads its cell."""
    inside = [(batch.cells >= first) & (batch.cells < first + size) for batch in batches]
    fields = {
        name: np.concatenate(
            [getattr(batch, name)[mask] for batch, mask in zip(batches, inside, strict=True)]
        )
        for name in Tokens._fields
        if getattr(batches[0], name) is not None
    }
    order = np.argsort(-fields["n_frames"], kind="stable")
    return Tokens(**{name: field[order] for name, field in fields.items()})
