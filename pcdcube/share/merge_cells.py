"""The arrays of a merged cube: each block of speakers takes only the input chunks that it needs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from dask.tokenize import tokenize

from pcdcube.compute.calls import Call, chunk_key
from pcdcube.compute.speaker_blocks import SpeakerBlocks
from pcdcube.errors import PcdcubeError
from pcdcube.schema.dimensions import CELL_DIMS, label_array, speakers_per_chunk
from pcdcube.schema.samples import blank_like

LabelIndexes = dict[str, pd.Index]


@dataclass(frozen=True)
class _Piece:
    """The rows of one input chunk that fall in one output block, and where they go."""

    cube: str
    chunk: int
    rows: slice
    #: For each cell dimension, the place of each label in the block.
    places: tuple[np.ndarray, ...]


def merged_variables(cubes: dict[str, xr.Dataset], labels: LabelIndexes) -> dict[Any, xr.Variable]:
    """Spread the named cubes' variables over `labels`, lazily."""
    cubes = {name: _in_order(cube, labels["speaker"]) for name, cube in cubes.items()}
    first = next(iter(cubes.values()))
    names = list(first)
    sizes = dict(first.sizes) | {dim: len(index) for dim, index in labels.items()}
    step = speakers_per_chunk(sizes)
    firsts = range(0, sizes["speaker"], step)
    pieces: list[list[_Piece]] = [[] for _ in firsts]
    for name, cube in cubes.items():
        for block, piece in _pieces(name, cube, labels, step):
            pieces[block].append(piece)
    calls = []
    for start, own in zip(firsts, pieces, strict=True):
        own_labels = labels | {"speaker": labels["speaker"][start : start + step]}
        keys = [chunk_key(cubes[x.cube][name].data, x.chunk) for x in own for name in names]
        calls.append(Call(partial(_merge_block, names, own_labels, own), keys))
    arrays = [variable.data for cube in cubes.values() for variable in cube.values()]
    token = tokenize([array.name for array in arrays], labels, pieces)
    blocks = SpeakerBlocks(f"merge-{token}", calls, arrays, step)
    return {name: blocks.variable(name, x.dims, sizes, x.dtype) for name, x in first.items()}


def _in_order(cube: xr.Dataset, speakers: pd.Index) -> xr.Dataset:
    """Sort a cube's speakers as the output's, so that a block needs only neighbouring chunks."""
    places = speakers.get_indexer(label_array(cube.speaker.values))
    if np.any(np.diff(places) < 0):
        cube = cube.isel(speaker=np.argsort(places))
    chunks = dict.fromkeys(cube.dims, -1) | {"speaker": speakers_per_chunk(cube.sizes)}
    return cube.reset_coords(drop=True).chunk(chunks)


def _pieces(
    name: str, cube: xr.Dataset, labels: LabelIndexes, step: int
) -> Iterator[tuple[int, _Piece]]:
    speakers, *others = (labels[dim].get_indexer(label_array(cube[dim].values)) for dim in labels)
    for chunk, places in enumerate(np.split(speakers, np.cumsum(cube.chunks["speaker"])[:-1])):
        for block in np.unique(places // step):
            rows = slice(*np.searchsorted(places, [block * step, (block + 1) * step]))
            yield block, _Piece(name, chunk, rows, (places[rows] - block * step, *others))


def _merge_block(
    names: list[Any], labels: LabelIndexes, pieces: list[_Piece], *arrays: np.ndarray
) -> dict[Any, np.ndarray]:
    """Fill one block. `arrays` holds each piece's chunk of each named variable, piece by piece."""
    remaining = iter(arrays)
    chunks = [{name: next(remaining) for name in names} for _ in pieces]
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
    return np.full((count, *like.shape[len(CELL_DIMS) :]), blank_like(like.dtype), like.dtype)


def _differ(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    unequal = (old != new) & ~(np.isnan(old) & np.isnan(new))
    return unequal.any(axis=tuple(range(1, unequal.ndim)))


def _conflict(first: str, second: str, labels: LabelIndexes, cell: int) -> PcdcubeError:
    places = np.unravel_index(cell, tuple(map(len, labels.values())))
    where = ", ".join(f"{dim} {labels[dim][at]}" for dim, at in zip(labels, places, strict=True))
    return PcdcubeError(
        f"The cubes conflict: {first} and {second} both fill the cell {where}, with different "
        "values. If these are different recordings, give one cube other speaker, session or "
        "channel labels."
    )
