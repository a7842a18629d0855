"""Running many small functions as one Dask graph, on whichever scheduler is current."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

#: A function, then the Dask keys whose values are its arguments.
Job = tuple[Callable[..., Any], Sequence[Any]]


def run_jobs(label: str, jobs: Sequence[Job], collections: Iterable[Any] = ()) -> list[Any]:
    """Return each job's result. `collections` hold the keys that the jobs ask for.

    One graph is optimised as a whole, so work that jobs share is done once, and work that
    no job asks for is not done.
    """
    if not jobs:
        return []
    name = f"{label}-{uuid.uuid4().hex}"
    layer: dict[Any, Task] = {
        (name, place): Task((name, place), _boxed, function, *map(TaskRef, keys))
        for place, (function, keys) in enumerate(jobs)
    }
    graph = HighLevelGraph.from_collections(name, layer, dependencies=list(collections))
    return list(da.Array(graph, name, ((1,) * len(jobs),), meta=np.empty(0, object)).compute())


def _boxed(function: Callable[..., Any], *arguments: Any) -> np.ndarray:
    return box(function(*arguments), 1)


def box(value: Any, ndim: int) -> np.ndarray:
    """Wrap any object as the one element of a chunk."""
    chunk = np.empty((1,) * ndim, object)
    chunk[(0,) * ndim] = value
    return chunk
