"""Lazy arrays that read a chunk in each task, and finding their readers behind any later result."""

from collections.abc import Callable, Mapping
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task

# A layer keeps its name in every graph built on it, until Dask optimises or computes that graph.
_PREFIX = "stored-"


def stored_array(
    name: str,
    reader: Callable[[tuple[int, ...], str], np.ndarray],
    checksums: Mapping[tuple[int, ...], str],
    *,
    shape: tuple[int, ...],
    chunk_shape: tuple[int, ...],
    dtype: np.dtype,
) -> da.Array:
    """Return the array whose chunk at each index is ``reader(index, checksums[index])``."""
    name = _PREFIX + name
    tasks = {(name, *at): Task((name, *at), reader, at, mark) for at, mark in checksums.items()}
    return da.Array(tasks, name, chunk_shape, shape=shape, meta=np.empty((0,) * len(shape), dtype))


def readers_behind(collection: Any) -> list[Any]:
    """Return the reader of each `stored_array` that a Dask collection is made from."""
    layers = getattr(collection.__dask_graph__(), "layers", {})
    stored = [layer for name, layer in layers.items() if str(name).startswith(_PREFIX)]
    first_tasks = [next(iter(layer.values())) for layer in stored]
    return [task.func for task in first_tasks if isinstance(task, Task)]
