"""Lazy variables from calls that each make all variables of one block of speakers."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from dask.array.core import normalize_chunks

from pcdcube.compute.calls import Call, call_array


class SpeakerBlocks:
    """Each of `calls` gives a dict of arrays, for the next `step` speakers.

    `inputs` are the Dask collections that hold the calls' keys.
    """

    def __init__(self, name: str, calls: Sequence[Call], inputs: Sequence[Any], step: int) -> None:
        self._blocks, self._step = call_array(name, calls, inputs), step

    def variable(
        self, key: Any, dims: Sequence[Any], sizes: Mapping[Any, int], dtype: Any
    ) -> xr.Variable:
        """Take one array out of every block. `dims` begins with the speakers."""
        shape = tuple(sizes[dim] for dim in dims)
        array = self._blocks.map_blocks(
            partial(_take, key),
            name=f"{key}-{self._blocks.name}",
            new_axis=range(1, len(dims)),
            chunks=normalize_chunks((self._step, *shape[1:]), shape),
            meta=np.empty((0,) * len(dims), dtype),
        )
        return xr.Variable(dims, array)


def _take(key: Any, block: np.ndarray) -> np.ndarray:
    return block.item()[key]
