"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, which vectorises them; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile a serial kernel that releases the GIL, so that Dask owns the threads.

    Hand Dask a plain function that calls the kernel: a kernel sent to a worker recompiles.
    A cached kernel does not notice edits to kernels in other files, so call only its own file's.
    """
    options = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH}
    return cast(Function, numba.njit(**options)(function))  # type: ignore[call-overload]


def plain(array: Any, dtype: Any) -> np.ndarray:
    """Return a writable C-ordered array: each other layout would compile a kernel again."""
    return np.require(array, dtype, ["C", "W", "E"])
