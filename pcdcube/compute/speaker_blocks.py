"""Lazy variables from calls that each make all variables of one block of speakers."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from pcdcube.compute.calls import Call


class SpeakerBlocks:
    """Each of `calls` gives a dict of arrays, for the next `step` speakers.

    `inputs` are the Dask collections that hold the calls' keys.
    """

    def __init__(self, name: str, calls: Sequence[Call], inputs: Sequence[Any], step: int) -> None:
        layer: dict[Any, Task] = {
            (name, block): Task((name, block), call.function, *map(TaskRef, call.keys))
            for block, call in enumerate(calls)
        }
        self._graph = HighLevelGraph.from_collections(name, layer, inputs)
        self._name, self._count, self._step = name, len(calls), step

    def variable(
        self, key: Any, dims: Sequence[Any], sizes: Mapping[Any, int], dtype: Any
    ) -> xr.Variable:
        """Take one array out of every block. `dims` begins with the speakers."""
        name, rest = f"{key}-{self._name}", [0] * (len(dims) - 1)
        layer: dict[Any, Task] = {}
        for block in range(self._count):
            chunk = (name, block, *rest)
            layer[chunk] = Task(chunk, itemgetter(key), TaskRef((self._name, block)))
        graph = HighLevelGraph(
            {**self._graph.layers, name: layer}, {**self._graph.dependencies, name: {self._name}}
        )
        shape = tuple(sizes[dim] for dim in dims)
        meta = np.empty((0,) * len(dims), dtype)
        chunks = (self._step, *shape[1:])
        return xr.Variable(dims, da.Array(graph, name, chunks, shape=shape, meta=meta))
