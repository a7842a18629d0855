"""Tables that travel with a Dataset without being variables of it, such as excluded tokens.

They ride in ``Dataset.encoding``, which slicing keeps, but ``where`` and ``astype`` do not. So they
are for people to read: what a check needs is a coordinate (`pcdcube.schema.samples`). A column
that is named after a dimension ties each row to a label, so that a slice takes only its own rows.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube.schema.dimensions import CELL_DIMS

_KEY = "side_tables"


class Deferred(NamedTuple):
    """A table that is made when it is asked for, given the Dataset that then carries it."""

    make: Callable[[xr.Dataset], pd.DataFrame]
    #: The coordinate that it is made from, if any. Without that there is no table.
    coordinate: str | None = None


class _Attached(NamedTuple):
    table: pd.DataFrame | Deferred
    #: The labels that the Dataset had when the table was attached.
    labels: Mapping[str, np.ndarray]


def with_tables(result: xr.Dataset, **tables: pd.DataFrame | Deferred | None) -> xr.Dataset:
    """Attach tables by name. None removes a table.

    >>> noted = with_tables(xr.Dataset(), notes=pd.DataFrame({"text": ["hoarse"]}))
    >>> side_table(noted, "notes").text.tolist()
    ['hoarse']
    """
    labels = _labels(result)
    kept = {name: table for name, table in attached_tables(result).items() if name not in tables}
    added = {name: _Attached(table, labels) for name, table in tables.items() if table is not None}
    result = result.copy()
    result.encoding = {**result.encoding, _KEY: kept | added}
    return result


def side_table(result: xr.Dataset, name: str) -> pd.DataFrame:
    """Return a side table's rows for this slice; an empty frame if there is no such table."""
    if (attached := attached_tables(result).get(name)) is None:
        return pd.DataFrame()
    table = attached.table.make(result) if isinstance(attached.table, Deferred) else attached.table
    for dim, labels in _labels(result).items():
        # Along a whole dimension every row stays: its label may never have reached the cube.
        if dim in table and not set(attached.labels.get(dim, ())) <= set(labels):
            table = table[table[dim].fillna("").astype(str).isin([*labels, ""])]
    return table.reset_index(drop=True)


def attached_tables(result: xr.Dataset) -> Mapping[str, _Attached]:
    """Return the tables of a Dataset by name, without loading them."""
    return {
        name: attached
        for name, attached in result.encoding.get(_KEY, {}).items()
        if not isinstance(attached.table, Deferred)
        or attached.table.coordinate in (None, *result.coords)
    }


def _labels(result: xr.Dataset) -> dict[str, np.ndarray]:
    return {dim: result.variables[dim].values.ravel() for dim in CELL_DIMS if dim in result.coords}
