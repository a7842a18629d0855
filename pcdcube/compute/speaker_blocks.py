"""Lazy variables from tasks that each make all variables of one block of speakers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef


@dataclass(frozen=True)
class SpeakerBlocks:
    """A graph whose task ``(name, block)`` gives a dict of arrays, with `lengths` speakers."""

    graph: HighLevelGraph
    name: str
    lengths: tuple[int, ...]

    def variable(
        self, key: Any, dims: Sequence[Any], sizes: Mapping[Any, int], dtype: Any
    ) -> xr.Variable:
        """Take one array out of every block. `dims` begins with the speakers."""
        name, rest = f"{key}-{self.name}", [0] * (len(dims) - 1)
        layer: dict[Any, Task] = {}
        for block in range(len(self.lengths)):
            chunk = (name, block, *rest)
            layer[chunk] = Task(chunk, itemgetter(key), TaskRef((self.name, block)))
        graph = HighLevelGraph(
            {**self.graph.layers, name: layer}, {**self.graph.dependencies, name: {self.name}}
        )
        chunks = (self.lengths, *((sizes[dim],) for dim in dims[1:]))
        meta = np.empty((0,) * len(dims), dtype)
        return xr.Variable(dims, da.Array(graph, name, chunks, meta=meta))
