"""Joining the chunks of a computed Dask array on every core."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from dask.system import CPU_COUNT


def joined_on_threads(array: da.Array) -> da.Array:
    """Replace the array's last step: on one thread, it takes longer than making the distances.

    A subclass would be tidier, but xarray refuses to mix one with plain Dask arrays.
    """
    vars(array)["__dask_postcompute__"] = lambda: (_join, (array.chunks, array.dtype))
    return array


def _join(blocks: list[Any], chunks: tuple[tuple[int, ...], ...], dtype: np.dtype) -> np.ndarray:
    whole = np.empty([sum(sizes) for sizes in chunks], dtype)
    with ThreadPoolExecutor(dask.config.get("num_workers", None) or CPU_COUNT) as pool:
        list(pool.map(whole.__setitem__, da.core.slices_from_chunks(chunks), flatten(blocks)))
    return whole
