"""A Dask array whose chunks are joined on every core when it is computed."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from dask.system import CPU_COUNT


class JoinedOnThreads(da.Array):
    """Dask joins chunks on one thread, which takes longer than making chunks of distances."""

    __slots__ = ()

    @classmethod
    def of(cls, array: da.Array) -> "JoinedOnThreads":
        return cls(array.dask, array.name, array.chunks, meta=array._meta)

    def __dask_postcompute__(self) -> tuple[Any, tuple[Any, ...]]:
        return _join, (self.chunks, self.dtype)


def _join(blocks: list[Any], chunks: tuple[tuple[int, ...], ...], dtype: np.dtype) -> np.ndarray:
    whole = np.empty([sum(sizes) for sizes in chunks], dtype)
    with ThreadPoolExecutor(dask.config.get("num_workers", None) or CPU_COUNT) as pool:
        list(pool.map(whole.__setitem__, da.core.slices_from_chunks(chunks), flatten(blocks)))
    return whole
