"""Tables that travel with a Dataset without being variables of it, such as excluded tokens.

They ride in ``Dataset.encoding``, which slicing keeps and new results do not inherit. A column
that is named after a dimension ties each row to a label, so that a slice takes only its own rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed

from pcdcube.schema.dimensions import CELL_DIMS

_KEY = "side_tables"


@dataclass(frozen=True)
class Attached:
    """A table, and the labels that its Dataset had when the table was attached."""

    #: A DataFrame, a Delayed of one, or a function that reads one.
    source: Any
    labels: Mapping[str, np.ndarray]

    def load(self) -> pd.DataFrame:
        if isinstance(self.source, Delayed):
            return self.source.compute()
        return self.source() if callable(self.source) else self.source

    def rows_for(self, result: xr.Dataset, table: pd.DataFrame) -> pd.DataFrame:
        """Keep the rows of the loaded table that belong to a slice of its Dataset.

        Along a dimension that is still whole every row stays, since an excluded token may be
        of a speaker who never reached the cube.
        """
        for dim, labels in _labels(result).items():
            if dim in table and not set(self.labels.get(dim, ())) <= set(labels):
                table = table[table[dim].fillna("").astype(str).isin([*labels, ""])]
        return table.reset_index(drop=True)


def with_tables(result: xr.Dataset, **tables: Any) -> xr.Dataset:
    """Attach DataFrames, or Dask Delayeds of them, by name. None removes a table.

    >>> noted = with_tables(xr.Dataset(), notes=pd.DataFrame({"text": ["hoarse"]}))
    >>> side_table(noted, "notes").text.tolist()
    ['hoarse']
    """
    labels = _labels(result)
    kept = {name: table for name, table in attached_tables(result).items() if name not in tables}
    added = {name: Attached(table, labels) for name, table in tables.items() if table is not None}
    result = result.copy()
    result.encoding = {**result.encoding, _KEY: kept | added}
    return result


def side_table(result: xr.Dataset, name: str) -> pd.DataFrame:
    """Return a side table's rows for this slice; an empty frame if there is no such table."""
    attached = attached_tables(result).get(name)
    return pd.DataFrame() if attached is None else attached.rows_for(result, attached.load())


def attached_tables(result: xr.Dataset) -> Mapping[str, Attached]:
    """Return the tables of a Dataset by name, without loading them."""
    return result.encoding.get(_KEY, {})


def _labels(result: xr.Dataset) -> dict[str, np.ndarray]:
    return {dim: result.variables[dim].values.ravel() for dim in CELL_DIMS if dim in result.coords}
