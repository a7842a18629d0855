"""Joining cubes by label, one block of speakers at a time."""

import logging
import operator
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef
from dask.tokenize import tokenize

from pcdcube.errors import PcdcubeError, listing
from pcdcube.labels import natural_order
from pcdcube.store.location import Folder, PathLike
from pcdcube.store.merge_records import merged_attrs, merged_facts, merged_tables
from pcdcube.store.read import open_cube
from pcdcube.store.schema import (
    CELL_DIMS,
    as_cube,
    label_array,
    require_same_settings,
    speakers_per_chunk,
    stamp,
)
from pcdcube.store.side_tables import with_tables

_log = logging.getLogger(__name__)


def merge(cubes: Iterable[PathLike | xr.Dataset]) -> xr.Dataset:
    """Join cubes, or the stores at some paths, into one lazy cube over all of their labels.

    They may differ in speakers, sessions, channels or any other labels. Different analysis
    settings or speaker facts are refused at once. A cell that two cubes fill with different
    values is refused when it is computed; equal cells count once.

    Examples
    --------
    >>> import pcdcube as pc
    >>> cube = pc.simulate_cube(4)
    >>> pc.merge([cube.sel(session="2"), cube.sel(session="1")]).equals(cube)
    True
    """
    named = _opened(cubes)
    names, parts = list(named), list(named.values())
    for name, part in named.items():
        require_same_settings(parts[0].attrs, part.attrs, f"{names[0]} and {name}")
        if not np.array_equal(part.coef, parts[0].coef):
            raise PcdcubeError(f"{names[0]} and {name} hold different cepstral coefficients.")
    labels = {
        dim: pd.Index(natural_order(str(x) for part in parts for x in part[dim].values), object)
        for dim in CELL_DIMS
    }
    coords = {dim: label_array(index) for dim, index in labels.items()}
    coords |= {dim: index.values for dim, index in parts[0].indexes.items() if dim not in labels}
    variables = _merged_variables(named, labels, _shared_variables(parts))
    merged = xr.Dataset(variables, coords | merged_facts(named, labels["speaker"]))
    used = {dim for variable in merged.data_vars.values() for dim in variable.dims}
    merged = merged.drop_dims(set(merged.dims) - used)
    return with_tables(stamp(merged, "cube", merged_attrs(parts)), **merged_tables(named))


def _opened(cubes: Iterable[PathLike | xr.Dataset]) -> dict[str, xr.Dataset]:
    """Open the cubes, under the names that messages use."""
    given = [cubes] if isinstance(cubes, str | os.PathLike | xr.Dataset) else list(cubes)
    if len(given) < 2:
        raise PcdcubeError(f"Merging needs two or more cubes, but got {len(given)}.")
    opened = {}
    for number, item in enumerate(given, 1):
        if isinstance(item, xr.Dataset):
            opened[f"cube {number}"] = as_cube(item)
        else:
            opened[f"cube {number} ({Folder.at(item).name})"] = open_cube(item)
    return opened


def _shared_variables(parts: Sequence[xr.Dataset]) -> list[str]:
    """Name the variables over cells that every cube has in the same form."""
    forms = [
        {
            (str(name), variable.dims, variable.shape[len(CELL_DIMS) :])
            for name, variable in _cells_first(part).data_vars.items()
            if variable.dims[: len(CELL_DIMS)] == CELL_DIMS
        }
        for part in parts
    ]
    shared = {name for name, *_ in set.intersection(*forms)}
    if lost := {str(name) for part in parts for name in part.data_vars} - shared:
        _log.warning("Leaving out %s, which not every cube has by cell.", listing(sorted(lost)))
    return [str(name) for name in parts[0].data_vars if name in shared]


def _cells_first(cube: xr.Dataset) -> xr.Dataset:
    return cube.transpose(*CELL_DIMS, ...)


@dataclass(frozen=True)
class _Piece:
    """The rows of one input chunk that fall in one output block, and where they go."""

    cube: str
    rows: slice
    #: For each cell dimension, the output position of each label.
    places: tuple[np.ndarray, ...]


def _merged_variables(
    named: dict[str, xr.Dataset], labels: dict[str, pd.Index], names: list[str]
) -> dict[str, Any]:
    first = _cells_first(next(iter(named.values())))
    sizes = dict(first.sizes) | {dim: len(index) for dim, index in labels.items()}
    step = speakers_per_chunk(sizes)
    starts = range(0, sizes["speaker"], step)
    pieces: list[list[_Piece]] = [[] for _ in starts]
    inputs: list[list[List]] = [[] for _ in starts]
    arrays: list[da.Array] = []
    for cube_name, cube in named.items():
        places, own = _in_order(cube, labels, names)
        arrays += own
        for block, chunk, rows in _overlaps(places[0], own[0].chunks[0], step):
            speakers = places[0][sum(own[0].chunks[0][:chunk]) :][rows] - block * step
            pieces[block].append(_Piece(cube_name, rows, (speakers, *places[1:])))
            keys = [(array.name, chunk, *[0] * (array.ndim - 1)) for array in own]
            inputs[block].append(List(*map(TaskRef, keys)))

    token = tokenize([array.name for array in arrays], [list(x) for x in labels.values()], pieces)
    merging, layer = f"merge-{token}", {}
    for block, start in enumerate(starts):
        own_labels = labels | {"speaker": labels["speaker"][start : start + step]}
        arguments = (names, own_labels, pieces[block], List(*inputs[block]))
        layer[merging, block] = Task((merging, block), _merge_block, *arguments)
    graph = HighLevelGraph.from_collections(merging, layer, dependencies=arrays)
    return {
        name: (first[name].dims, _pick(graph, merging, first[name], sizes, step)) for name in names
    }


def _in_order(
    cube: xr.Dataset, labels: dict[str, pd.Index], names: list[str]
) -> tuple[list[np.ndarray], list[da.Array]]:
    """Return where a cube's labels go, and its variables with speakers in the output's order."""
    places = [labels[dim].get_indexer(label_array(cube[dim].values)) for dim in CELL_DIMS]
    cube = _cells_first(cube[names])
    chunks = dict.fromkeys(cube.dims, -1) | {"speaker": speakers_per_chunk(cube.sizes)}
    if np.any(np.diff(places[0]) < 0):
        cube = cube.isel(speaker=np.argsort(places[0]))
        places[0] = np.sort(places[0])
    return places, [variable.data for variable in cube.chunk(chunks).data_vars.values()]


def _overlaps(
    places: np.ndarray, chunks: Sequence[int], step: int
) -> Iterable[tuple[int, int, slice]]:
    """Yield each output block and input chunk that share speakers, with the chunk's rows."""
    for chunk, blocks in enumerate(np.split(places // step, np.cumsum(chunks)[:-1])):
        for block, first, count in zip(*np.unique(blocks, True, False, True), strict=True):
            yield int(block), chunk, slice(first, first + count)


def _pick(
    graph: HighLevelGraph, merging: str, like: xr.DataArray, sizes: dict[Any, int], step: int
) -> da.Array:
    """Make a Dask array of one of the variables that each merged block holds."""
    name, shape = f"{like.name}-{merging}", tuple(sizes[dim] for dim in like.dims)
    keys = {
        (name, block, *[0] * (like.ndim - 1)): (merging, block)
        for _, block in graph.layers[merging]
    }
    layer = {key: Task(key, operator.getitem, TaskRef(of), like.name) for key, of in keys.items()}
    graph = HighLevelGraph({**graph.layers, name: layer}, {**graph.dependencies, name: {merging}})
    return da.Array(graph, name, (step, *shape[1:]), shape=shape, dtype=like.dtype)


def _merge_block(
    names: list[str], labels: dict[str, pd.Index], pieces: list[_Piece], inputs: list[list[Any]]
) -> dict[str, np.ndarray]:
    cells = tuple(map(len, labels.values()))
    numbering = np.arange(np.prod(cells)).reshape(cells)
    owner = np.full(numbering.size, -1)
    merged = {
        name: np.full(
            (owner.size, *x.shape[len(cells) :]), np.nan if x.dtype.kind == "f" else 0, x.dtype
        )
        for name, x in zip(names, inputs[0], strict=True)
    }
    for number, (piece, arrays) in enumerate(zip(pieces, inputs, strict=True)):
        filled = arrays[names.index("n_tokens")][piece.rows] > 0
        targets = numbering[np.ix_(*piece.places)][filled]
        taken = owner[targets] >= 0
        for name, array in zip(names, arrays, strict=True):
            values = array[piece.rows][filled]
            if len(clashes := _clashes(merged[name], values, targets, taken)):
                cell = zip(labels.items(), np.unravel_index(clashes[0], cells), strict=True)
                where = ", ".join(f"{dim} {index[place]}" for (dim, index), place in cell)
                raise PcdcubeError(
                    f"{pieces[owner[clashes[0]]].cube} and {piece.cube} conflict: both fill the "
                    f"cell {where}, with different values. If these are different recordings, "
                    "give one cube other speaker, session or channel labels."
                )
            merged[name][targets] = values
        owner[targets] = number
    return {name: array.reshape(cells + array.shape[1:]) for name, array in merged.items()}


def _clashes(
    merged: np.ndarray, values: np.ndarray, targets: np.ndarray, taken: np.ndarray
) -> np.ndarray:
    """Return the cells that are taken already, by other values."""
    old, new = merged[targets[taken]], values[taken]
    differs = (old != new) & ~(np.isnan(old) & np.isnan(new))
    return targets[taken][differs.any(axis=tuple(range(1, differs.ndim)))]
