"""The arrays of a merged cube: each block of speakers takes only the input chunks that it needs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef
from dask.tokenize import tokenize

from pcdcube.compute.speaker_blocks import SpeakerBlocks
from pcdcube.errors import PcdcubeError
from pcdcube.schema.dimensions import CELL_DIMS, label_array, speakers_per_chunk

Labels = dict[str, pd.Index]
Block = dict[Any, np.ndarray]


@dataclass(frozen=True)
class _Piece:
    """The rows of one input chunk that fall in one output block, and where they go."""

    cube: str
    chunk: int
    rows: slice
    #: For each cell dimension, the place of each label in the block.
    places: tuple[np.ndarray, ...]


def merged_variables(cubes: dict[str, xr.Dataset], labels: Labels) -> dict[Any, xr.Variable]:
    """Spread the named cubes' variables over `labels`, lazily."""
    cubes = {name: _in_order(cube, labels["speaker"]) for name, cube in cubes.items()}
    first = next(iter(cubes.values()))
    sizes = dict(first.sizes) | {dim: len(index) for dim, index in labels.items()}
    step = speakers_per_chunk(sizes)
    (lengths,) = da.core.normalize_chunks(step, (sizes["speaker"],))
    pieces: list[list[_Piece]] = [[] for _ in lengths]
    for name, cube in cubes.items():
        for block, piece in _pieces(name, cube, labels, step):
            pieces[block].append(piece)

    arrays = [variable.data for cube in cubes.values() for variable in cube.values()]
    name = f"merge-{tokenize([array.name for array in arrays], labels, pieces)}"
    layer: dict[Any, Task] = {}
    for block, own in enumerate(pieces):
        own_labels = labels | {"speaker": labels["speaker"][block * step : (block + 1) * step]}
        inputs = List(*(_chunk_of(cubes[piece.cube], piece.chunk) for piece in own))
        layer[name, block] = Task((name, block), _merge_block, list(first), own_labels, own, inputs)
    blocks = SpeakerBlocks(HighLevelGraph.from_collections(name, layer, arrays), name, lengths)
    return {key: blocks.variable(key, x.dims, sizes, x.dtype) for key, x in first.items()}


def _in_order(cube: xr.Dataset, speakers: pd.Index) -> xr.Dataset:
    """Sort a cube's speakers as the output's, so that a block needs only neighbouring chunks."""
    places = speakers.get_indexer(label_array(cube.speaker.values))
    if np.any(np.diff(places) < 0):
        cube = cube.isel(speaker=np.argsort(places))
    chunks = dict.fromkeys(cube.dims, -1) | {"speaker": speakers_per_chunk(cube.sizes)}
    return cube.reset_coords(drop=True).chunk(chunks)


def _pieces(name: str, cube: xr.Dataset, labels: Labels, step: int) -> Iterator[tuple[int, _Piece]]:
    speakers, *others = (labels[dim].get_indexer(label_array(cube[dim].values)) for dim in labels)
    for chunk, places in enumerate(np.split(speakers, np.cumsum(cube.chunks["speaker"])[:-1])):
        for block in np.unique(places // step):
            rows = slice(*np.searchsorted(places, [block * step, (block + 1) * step]))
            yield block, _Piece(name, chunk, rows, (places[rows] - block * step, *others))


def _chunk_of(cube: xr.Dataset, chunk: int) -> List:
    return List(*(TaskRef((x.data.name, chunk, *[0] * (x.ndim - 1))) for x in cube.values()))


def _merge_block(
    names: list[Any], labels: Labels, pieces: list[_Piece], inputs: list[Any]
) -> Block:
    chunks = [dict(zip(names, arrays, strict=True)) for arrays in inputs]
    shape = tuple(map(len, labels.values()))
    numbering = np.arange(math.prod(shape)).reshape(shape)
    owner = np.full(numbering.size, -1)
    merged = {name: _empty_cells(numbering.size, like) for name, like in chunks[0].items()}
    for number, (piece, chunk) in enumerate(zip(pieces, chunks, strict=True)):
        filled = chunk["n_tokens"][piece.rows] > 0
        cells = numbering[np.ix_(*piece.places)][filled]
        taken = owner[cells] >= 0
        for name, array in chunk.items():
            values = array[piece.rows][filled]
            if len(clashes := cells[taken][_differ(merged[name][cells[taken]], values[taken])]):
                raise _conflict(pieces[owner[clashes[0]]].cube, piece.cube, labels, clashes[0])
            merged[name][cells] = values
        owner[cells] = number
    return {name: array.reshape(shape + array.shape[1:]) for name, array in merged.items()}


def _empty_cells(count: int, like: np.ndarray) -> np.ndarray:
    blank = np.nan if like.dtype.kind == "f" else 0
    return np.full((count, *like.shape[len(CELL_DIMS) :]), blank, like.dtype)


def _differ(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    unequal = (old != new) & ~(np.isnan(old) & np.isnan(new))
    return unequal.any(axis=tuple(range(1, unequal.ndim)))


def _conflict(first: str, second: str, labels: Labels, cell: int) -> PcdcubeError:
    places = np.unravel_index(cell, tuple(map(len, labels.values())))
    where = ", ".join(f"{dim} {labels[dim][at]}" for dim, at in zip(labels, places, strict=True))
    return PcdcubeError(
        f"The cubes conflict: {first} and {second} both fill the cell {where}, with different "
        "values. If these are different recordings, give one cube other speaker, session or "
        "channel labels."
    )
