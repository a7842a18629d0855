"""The best band of each vowel and channel, for a command's summary and for a page."""

from collections.abc import Sequence

import pandas as pd
import xarray as xr


def best_bands(result: xr.Dataset, by: str, shown: Sequence[str], *, highest: bool) -> pd.DataFrame:
    """Tabulate the labels and the variables `shown` of the bands in which `by` is best."""
    values = result[list(shown)].reset_coords(drop=True)
    dims = [str(dim) for dim in values[by].dims]
    table = (values if dims else values.expand_dims("row")).to_dataframe(dims or None).reset_index()
    ranked = table.sort_values(by, ascending=not highest, kind="stable")
    groups = [dim for dim in dims if dim != "band"]
    return (ranked.drop_duplicates(groups) if groups else ranked.head(1)).sort_index()
