"""Many small function calls as one Dask graph, run on whichever scheduler is current."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef


class Call(NamedTuple):
    """A function, and the Dask keys whose values are its arguments."""

    function: Callable[..., Any]
    keys: Sequence[Any] = ()


def run_calls(label: str, calls: Sequence[Call], inputs: Iterable[Any] = ()) -> list[Any]:
    """Return each call's result. `inputs` are the Dask collections that hold the calls' keys.

    One graph is optimised as a whole, so work that calls share is done once, and work that
    no call asks for is not done.
    """
    if not calls:
        return []
    return list(call_array(f"{label}-{uuid.uuid4().hex}", calls, inputs).compute())


def call_array(name: str, calls: Sequence[Call], inputs: Iterable[Any]) -> da.Array:
    """Return a lazy array of objects, each of whose chunks holds the result of one call."""
    layer: dict[Any, Task] = {
        (name, place): Task((name, place), _boxed, call.function, *map(TaskRef, call.keys))
        for place, call in enumerate(calls)
    }
    graph = HighLevelGraph.from_collections(name, layer, dependencies=list(inputs))
    return da.Array(graph, name, ((1,) * len(calls),), meta=np.empty(0, object))


def chunk_key(array: da.Array, *index: int) -> tuple[Any, ...]:
    """Return the key of one chunk. Axes past `index` must have a single chunk."""
    return (array.name, *index, *[0] * (array.ndim - len(index)))


def box(value: Any, ndim: int) -> np.ndarray:
    """Wrap any object as the one element of a chunk."""
    chunk = np.empty((1,) * ndim, object)
    chunk[(0,) * ndim] = value
    return chunk


def _boxed(function: Callable[..., Any], *arguments: Any) -> np.ndarray:
    return box(function(*arguments), 1)
