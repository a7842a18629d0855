"""Any store as one long table, for R and Excel."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube import tables
from pcdcube.errors import PcdcubeError, listing
from pcdcube.store.files import atomic_file, check_file
from pcdcube.store.kinds import KINDS
from pcdcube.store.location import PathLike
from pcdcube.store.read import open_store, source_addresses
from pcdcube.store.schema import CELL_DIMS, TRIAL_DIMS, as_cube, speaker_facts, speakers_per_chunk
from pcdcube.store.side_tables import attached_tables, side_table

#: A table is built in memory; past this, other programs do better to read the Zarr store.
MAX_EXPORT_ROWS = 10_000_000


def export(
    store: PathLike | xr.Dataset | xr.DataArray,
    output: PathLike,
    *,
    table: str | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write a store, or any slice of a result, as a ``.csv`` or ``.xlsx`` table.

    A cube gives a row for each filled cell, which `import_table` reads back unchanged. Distances,
    likelihood ratios and systems give a row for each trial. Other results give a row for each
    combination of their labels.

    Parameters
    ----------
    table
        Write this instead: a side table such as ``"exclusions"``, or the variables that share
        the dimensions of the named one, such as ``"fold"``.

    Returns the file's path, its number of rows and its columns.

    Examples
    --------
    >>> import pcdcube as pc
    >>> pc.export(pc.simulate_cube(4).sel(vowel="a"), "a.csv")["rows"]
    96
    """
    result = store if isinstance(store, xr.Dataset | xr.DataArray) else open_store(store)
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(name=result.name or "value")
    check_file(output, overwrite=overwrite, inputs=source_addresses(result))
    frame = _table(result, table)
    with atomic_file(output, overwrite=overwrite) as aside:
        tables.write_table(frame, aside)
    return {"output": str(output), "rows": len(frame), "columns": list(frame.columns)}


def _table(result: xr.Dataset, name: str | None) -> pd.DataFrame:
    if name in attached_tables(result):
        return side_table(result, str(name))
    if name is None:
        kind = KINDS.get(result.attrs.get("kind", ""))
        usual = [*(kind.required if kind else ()), *map(str, result.data_vars)]
        present = [variable for variable in usual if variable in result]
        name = max(present, key=lambda variable: result[variable].ndim > 0)
    elif name not in result.variables:
        choices = listing([*attached_tables(result), *result.data_vars], most=60)
        raise PcdcubeError(f"There is no table or variable {name!r}; choose one of: {choices}.")
    if name == "lpcc" and "n_tokens" in result:
        return _cells(as_cube(result))
    return _long_table(result, name)


def _cells(cube: xr.Dataset) -> pd.DataFrame:
    _require_rows(int((cube.n_tokens > 0).sum()))
    step = 8 * speakers_per_chunk(cube.sizes)
    cube = cube[["n_tokens", "n_frames", "lpcc"]]
    starts = range(0, cube.sizes["speaker"], step)
    blocks = (cube.isel(speaker=slice(start, start + step)).compute() for start in starts)
    return pd.concat(map(_filled_cells, blocks), ignore_index=True)


def _filled_cells(cube: xr.Dataset) -> pd.DataFrame:
    filled = cube.n_tokens.values > 0
    columns = _columns(
        cube, [*CELL_DIMS, *speaker_facts(cube), "n_tokens", "n_frames"], CELL_DIMS, filled
    )
    cepstra = zip(cube.coef.values, cube.lpcc.values[filled].T, strict=True)
    return pd.DataFrame(columns | {f"c{k}": values for k, values in cepstra})


def _long_table(result: xr.Dataset, main: str) -> pd.DataFrame:
    dims = tuple(map(str, result[main].dims))
    _require_rows(math.prod(result[main].shape))
    coords = [name for name, c in result.coords.items() if set(c.dims) <= set(dims)]
    values = [name for name, v in result.data_vars.items() if set(v.dims) == set(dims)]
    values += [n for n, v in result.data_vars.items() if v.dims and set(v.dims) < set(dims)]
    names = list(dict.fromkeys([*dims, *coords, *values]))
    result = result[[*values, main]].compute()
    wanted = np.ones(result[main].shape, bool)
    if is_trials := all(dim in result.coords for dim in TRIAL_DIMS[::2]):
        wanted = result[main].notnull().values
    frame = pd.DataFrame(_columns(result, names, dims, wanted))
    if is_trials:
        frame["same_speaker"] = frame.known_speaker == frame.questioned_speaker
    return frame


def _columns(
    result: xr.Dataset, names: Iterable[Any], dims: tuple[str, ...], wanted: np.ndarray
) -> dict[str, np.ndarray]:
    """Spread each variable over `dims`, and take the wanted places in C order."""
    sizes = {dim: result.sizes[dim] for dim in dims}
    return {str(name): result[name].variable.set_dims(sizes).values[wanted] for name in names}


def _require_rows(rows: int) -> None:
    if rows > MAX_EXPORT_ROWS:
        raise PcdcubeError(
            f"The table would have {rows:,} rows; the limit is {MAX_EXPORT_ROWS:,}. Export a slice "
            "in Python, as in pc.export(pc.open_store(...).sel(vowel=...), ...)."
        )
