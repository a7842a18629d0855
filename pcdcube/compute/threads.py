"""Dask on this process's threads."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any

import dask
import dask.threaded
from dask.callbacks import Callback
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

from pcdcube.compute.progress import Watcher

_BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def on_threads(watcher: Watcher | None) -> Iterator[None]:
    """Give Dask one thread for each core, and BLAS none of its own."""
    with ExitStack() as stack:
        stack.enter_context(_serial_blas())
        # These threads are daemons, so Ctrl-C does not wait for a long kernel to return.
        pool = stack.enter_context(ThreadPool(dask.config.get("num_workers", None) or CPU_COUNT))
        # Naming a scheduler also stops Dask from importing `distributed` to look for a client.
        stack.enter_context(dask.config.set(scheduler=partial(_get, pool, threading.get_ident())))
        if watcher:
            stack.enter_context(_callback(watcher))
        yield


def _get(pool: ThreadPool, owner: int, graph: Any, keys: Any, **options: Any) -> Any:
    if threading.get_ident() != owner:  # a task that waited for its own pool would deadlock
        return dask.get(graph, keys, **options)
    return dask.threaded.get(graph, keys, pool=pool, **options)


def _callback(watcher: Watcher) -> Callback:
    def report(state: dict[str, Any]) -> None:
        done = len(state["finished"])
        watcher(done, done + sum(len(state[name]) for name in ("ready", "waiting", "running")))

    return Callback(
        start_state=lambda graph, state: report(state),
        posttask=lambda key, result, graph, state, worker: report(state),
    )


@contextmanager
def _serial_blas() -> Iterator[None]:
    """Limit the libraries that are loaded; the variables limit those that load later."""
    unset = [name for name in _BLAS_VARIABLES if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "1"))
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        for name in unset:
            del os.environ[name]
