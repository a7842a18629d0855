"""From batches of tokens to a lazy cube: each chunk takes only the batches of its speakers."""

import math
import uuid
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from dask.delayed import Delayed

from pcdcube.compute.calls import Call
from pcdcube.compute.speaker_blocks import SpeakerBlocks
from pcdcube.corpus.cells.axes import Axes
from pcdcube.schema.dimensions import CELL_DIMS, CUBE_DIMS, speakers_per_chunk
from pcdcube.schema.stamps import stamp

#: How many steady frames a cell keeps on request.
CANDIDATES = 4

_VARIABLES = {
    "lpcc": (CUBE_DIMS, np.float32),
    "n_tokens": (CELL_DIMS, np.int32),
    "n_frames": (CELL_DIMS, np.int32),
    "candidates": ((*CELL_DIMS, "candidate", "coef"), np.float32),
}


class CellTokens(NamedTuple):
    """Tokens, or means of several, each with the flat index of its cell."""

    cells: np.ndarray
    lpcc: np.ndarray
    n_tokens: np.ndarray
    n_frames: np.ndarray
    candidates: np.ndarray | None = None


class PendingTokens(NamedTuple):
    """Tokens still to be computed, and the positions of the speakers among them."""

    tokens: Delayed
    speakers: np.ndarray


def assemble(
    batches: Sequence[PendingTokens],
    axes: Axes,
    attrs: Mapping[str, Any],
    *,
    candidates: bool = False,
    checks: Sequence[Delayed] = (),
) -> xr.Dataset:
    """Average tokens into their cells, lazily. No chunk is given out until the `checks` pass."""
    sizes = dict(zip(CUBE_DIMS, (*axes.shape, attrs["order"]), strict=True))
    step = speakers_per_chunk(sizes)
    firsts = range(0, sizes["speaker"], step)
    needs: list[list[Any]] = [[] for _ in firsts]
    for batch in batches:
        for block in np.unique(batch.speakers // step):
            needs[block].append(batch.tokens.key)
    calls = []
    for first, own in zip(firsts, needs, strict=True):
        shape = (min(step, sizes["speaker"] - first), *axes.shape[1:])
        # A chunk without tokens still needs one batch, to tell it their shape.
        keys = [*(own or [batches[0].tokens.key]), *(check.key for check in checks)]
        calls.append(Call(partial(_fill_block, first * math.prod(shape[1:]), shape), keys))
    inputs = [*checks, *(batch.tokens for batch in batches)]
    blocks = SpeakerBlocks(f"cells-{uuid.uuid4().hex}", calls, inputs, step)
    variables = {
        variable: blocks.variable(variable, dims, sizes | {"candidate": CANDIDATES}, dtype)
        for variable, (dims, dtype) in _VARIABLES.items()
        if candidates or variable != "candidates"
    }
    coords = {**axes.labels, "coef": np.arange(1, sizes["coef"] + 1)}
    if candidates:
        coords["candidate"] = np.arange(1, CANDIDATES + 1)
    return stamp(xr.Dataset(variables, coords), "cube", attrs)


def _fill_block(first: int, shape: tuple[int, ...], *inputs: Any) -> dict[str, np.ndarray]:
    """Make one chunk of each variable, whose cells begin at the flat index `first`."""
    size = math.prod(shape)
    batches = [_within(batch, first, size) for batch in inputs if isinstance(batch, CellTokens)]
    cells = np.concatenate([batch.cells for batch in batches]) - first
    weights = np.concatenate([batch.n_tokens for batch in batches], dtype=float)
    frames = np.concatenate([batch.n_frames for batch in batches])
    block = {
        "lpcc": np.full((size, batches[0].lpcc.shape[1]), np.nan, np.float32),
        "n_tokens": np.bincount(cells, weights, size).astype(np.int32),
        "n_frames": np.bincount(cells, frames, size).astype(np.int32),
    }
    filled = np.flatnonzero(block["n_tokens"])
    group, counts = np.searchsorted(filled, cells), block["n_tokens"][filled]
    # One coefficient at a time, so that the float64 sums take little room.
    for k, means in enumerate(block["lpcc"].T):
        values = np.concatenate([batch.lpcc[:, k] for batch in batches])
        means[filled] = np.bincount(group, values * weights) / counts
    if kept := [batch.candidates for batch in batches if batch.candidates is not None]:
        longest_first = np.argsort(-frames, kind="stable")
        leaders = longest_first[np.unique(group[longest_first], return_index=True)[1]]
        block["candidates"] = np.full((size, *kept[0].shape[1:]), np.nan, np.float32)
        block["candidates"][filled] = np.concatenate(kept)[leaders]
    return {name: values.reshape(*shape, *values.shape[1:]) for name, values in block.items()}


def _within(batch: CellTokens, first: int, size: int) -> CellTokens:
    inside = (batch.cells >= first) & (batch.cells < first + size)
    if inside.all():
        return batch
    return CellTokens._make(None if field is None else field[inside] for field in batch)
