"""Coordinates that describe each sample of a cube, such as the hashes of its recordings.

A sample is one (speaker, session, repeat, channel). Coordinates survive ``where``, ``astype`` and
``xr.open_zarr``, and a slice keeps only its own. An attribute lists those that a cube was given,
so that losing one is an error rather than a check that passes.

A new one needs an entry in `kinds.cube.SAMPLE_VARIABLES`, and `with_sample_coords`. Text is a set
of entries, one on each line.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError
from pcdcube.schema.dimensions import SAMPLE_DIMS, Result, label_array
from pcdcube.schema.kinds.cube import SAMPLE_VARIABLES

#: The attribute that names a cube's sample coordinates, joined by commas.
DECLARED = "sample_coordinates"


def with_sample_coords(cube: xr.Dataset, coords: Mapping[str, xr.Variable]) -> xr.Dataset:
    """Give a cube coordinates over `SAMPLE_DIMS` and any further dimension, and declare them."""
    described = {name: coord.copy(deep=False) for name, coord in coords.items()}
    for name, coord in described.items():
        coord.attrs = SAMPLE_VARIABLES[name].attrs
    declared = ",".join(sorted({*_declared(cube), *coords}))
    return cube.assign_coords(described).assign_attrs({DECLARED: declared})


def without_sample_coords(result: Result, names: Collection[str] = SAMPLE_VARIABLES) -> Result:
    """Leave sample coordinates out on purpose, all of them by default."""
    kept = ",".join(name for name in _declared(result) if name not in names)
    result = result.drop_vars([name for name in sample_coords(result) if name in names])
    others = {name: value for name, value in result.attrs.items() if name != DECLARED}
    result.attrs = others | {DECLARED: kept} if kept else others
    return result


def sample_coords(cube: xr.Dataset | xr.DataArray) -> list[str]:
    """Name the sample coordinates that are present."""
    return [name for name in SAMPLE_VARIABLES if name in cube.coords]


def sample_coord(cube: xr.Dataset, name: str) -> xr.DataArray | None:
    """Return a sample coordinate; None if the cube never had it. Refuse a cube that has lost it."""
    if name in cube.coords:
        return cube[name]
    if name in _declared(cube):
        raise PcdcubeError(
            f"The cube has lost its coordinate {name}, which the checks on a sample need. "
            "Reducing over speaker, session, repeat or channel drops it, as does reset_coords. "
            "Take part of a cube with .sel or .where instead."
        )
    return None


def as_text(entries: Iterable[str]) -> str:
    """Join the entries of one sample."""
    return "\n".join(sorted(set(entries)))


def entries_of(text: Any) -> list[str]:
    """Split one sample's text. Reindexing leaves NaN for a sample that has none."""
    return text.splitlines() if isinstance(text, str) else []


def over_samples(coord: xr.Variable) -> xr.Variable:
    """Lay a coordinate over the sample dimensions again.

    A slice makes some of them scalar, and ``xr.concat`` spreads it over vowels or contexts.
    """
    for dim in ("vowel", "context"):
        if dim in coord.dims:
            coord = combined(coord, dim)
    if coord.dims[: len(SAMPLE_DIMS)] == SAMPLE_DIMS:
        return coord
    return coord.set_dims([*SAMPLE_DIMS, *(dim for dim in coord.dims if dim not in SAMPLE_DIMS)])


def combined(coord: xr.Variable, dim: str) -> xr.Variable:
    """Join what the parts of each sample, which lie along `dim`, record of it.

    Text keeps every entry, and a count its largest value. A measurement on which the parts
    disagree is no longer known.
    """
    coord = coord.transpose(..., dim)
    parts = coord.values
    if parts.dtype.kind in "biu":
        values = parts.max(axis=-1)
    elif parts.dtype.kind == "f":
        most, least = np.fmax.reduce(parts, axis=-1), np.fmin.reduce(parts, axis=-1)
        values = np.where(most == least, most, np.nan)
    else:
        samples = parts.reshape(-1, coord.sizes[dim])
        texts = (as_text(entry for text in own for entry in entries_of(text)) for own in samples)
        values = label_array(texts).reshape(parts.shape[:-1])
    return xr.Variable(coord.dims[:-1], values, coord.attrs)


def blank_like(dtype: np.dtype) -> Any:
    """Return what a sample holds where nothing is known: no text, NaN, or a count of 0."""
    return {"O": "", "f": np.nan}.get(dtype.kind, 0)


def _declared(cube: xr.Dataset | xr.DataArray) -> list[str]:
    return [name for name in cube.attrs.get(DECLARED, "").split(",") if name]
