"""The tables and figures of a study's report that are also saved as files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
import xarray as xr

from pcdcube.report.sections import Plot, Section, Table
from pcdcube.report.style import save_figure
from pcdcube.tables import write_table


@dataclass(frozen=True)
class FiledPlot(Plot):
    """A figure of the report that is also saved as figures/NAME."""

    name: str


@dataclass(frozen=True)
class FiledTable(Table):
    """A table that is saved as tables/NAME.csv. Without a caption it stays out of the report."""

    name: str


def long_table(result: xr.Dataset, dims: Sequence[str], names: Sequence[str]) -> pd.DataFrame:
    """Lay out variables and coordinates with a row for each combination of `dims`."""
    return result.to_dataframe(dims)[list(names)].reset_index()


def file_writers(
    sections: Sequence[Section], figure_suffixes: Sequence[str]
) -> dict[str, Callable[[Path], object]]:
    """Return the function that writes each file, by its path in the study's folder."""
    writers: dict[str, Callable[[Path], object]] = {}
    for item in (item for section in sections for item in (*section.tables, *section.plots)):
        if isinstance(item, FiledTable):
            writers[f"tables/{item.name}.csv"] = partial(write_table, item.frame)
        elif isinstance(item, FiledPlot):
            for suffix in figure_suffixes:
                writers[f"figures/{item.name}.{suffix}"] = partial(save_figure, item.figure)
    return writers


def for_page(section: Section) -> Section:
    """Keep the tables that have a caption, with headings in place of the variables' names."""
    shown = [table for table in section.tables if table.caption]
    tables = [Table(table.frame.rename(columns=_heading), table.caption) for table in shown]
    return replace(section, tables=tables)


def _heading(column: str) -> str:
    for name, written in {"f_ratio": "F-ratio", "cllr": "Cllr", "eer": "EER", "_": " "}.items():
        column = column.replace(name, written)
    return column
