"""Reading a lazy array twice without keeping it in memory between the passes."""

from typing import Any

import dask.array as da
from dask.base import tokenize
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.optimization import cull
from dask.task_spec import Alias, Task, TaskRef


def again_after(array: da.Array, first_pass: da.Array) -> da.Array:
    """Return a copy of `array` whose tasks all run afresh, once `first_pass` is done.

    `dask.graph_manipulation.bind` promises this, but leaves sliced arrays tied to the originals.
    """
    token = tokenize(array, first_pass)
    done, name = f"first-pass-{token}", f"again-{token}"
    chunks = list(flatten(array.__dask_keys__()))
    graph, _ = cull(dict(array.dask), chunks)
    tasks = {key: node for key, node in graph.items() if isinstance(node, Task | Alias)}
    renamed: dict[Any, Any] = {key: (f"{name}-step", number) for number, key in enumerate(tasks)}
    waited_for = map(TaskRef, flatten(first_pass.__dask_keys__()))
    copies: dict[Any, Any] = {done: Task(done, _first, None, *waited_for)}
    for key, task in tasks.items():
        copy = task.substitute(renamed, key=renamed[key])
        is_root = not any(source in renamed for source in task.dependencies)
        copies[copy.key] = Task(copy.key, _first, copy, TaskRef(done)) if is_root else copy
    for key in chunks:
        copies[name, *key[1:]] = Alias((name, *key[1:]), renamed.get(key, key))
    sources: Any = [array, first_pass]
    layers = HighLevelGraph.from_collections(name, copies, dependencies=sources)
    return da.Array(layers, name, array.chunks, meta=array._meta)


def _first(value: Any, *_: Any) -> Any:
    return value
