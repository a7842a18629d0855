"""Writing a table whose text stays text in a spreadsheet."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pcdcube.errors import PcdcubeError

#: What one sheet of a workbook holds, the header included.
MAX_SHEET_ROWS = 1_048_576

# Text that already starts with apostrophes gets one more, so that the escape can be undone.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: str | Path) -> None:
    """Write a table, or its pieces in turn, as xlsx, TSV or else CSV, by the path's suffix.

    The index is left out. In CSV and TSV, text that a spreadsheet would run as a formula gets a
    leading apostrophe, which `read_table` removes. Take `path` from `store.files.atomic_file`.

    >>> write_table(pd.DataFrame({"speaker": ["=1+1"], "c1": [-0.5]}), "t.csv")
    >>> Path("t.csv").read_text().split()
    ['speaker,c1', "'=1+1,-0.5"]
    """
    path = Path(path)
    pieces = iter([table] if isinstance(table, pd.DataFrame) else table)
    if path.suffix.lower() == ".xlsx":
        _write_workbook(pieces, path)
    else:
        _write_text(pieces, path, "\t" if path.suffix.lower() == ".tsv" else ",")


def unescape_formula(text: str) -> str:
    """Take off the apostrophe that `write_table` puts before text that looks like a formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _escape_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _write_text(pieces: Iterator[pd.DataFrame], path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, piece in enumerate(pieces):
            safe = piece.rename(columns=_escape_formula)
            for name in safe.select_dtypes(exclude=["number", "bool"]):
                codes, distinct = pd.factorize(safe[name])
                # A missing value has the code -1.
                safe[name] = np.array([*map(_escape_formula, distinct), None], object)[codes]
            safe.to_csv(file, sep=separator, index=False, header=number == 0, lineterminator="\r\n")


def _write_workbook(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row, values in enumerate(_sheet_rows(pieces)):
            for column, value in enumerate(values):
                if isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif isinstance(value, int | float) and abs(value) < np.inf:
                    sheet.write_number(row, column, value)
                elif not pd.isna(value):
                    sheet.write_string(row, column, str(value))


def _sheet_rows(pieces: Iterator[pd.DataFrame]) -> Iterator[Iterable[Any]]:
    rows = 1
    for number, piece in enumerate(pieces):
        rows += len(piece)
        if rows > MAX_SHEET_ROWS:
            raise PcdcubeError(
                f"The table has more than the {MAX_SHEET_ROWS:,} rows that a sheet holds. "
                "Write it as CSV, or select part of it."
            )
        if number == 0:
            yield piece.columns
        # Through text, so that a float32 0.1 does not show as 0.100000001490116.
        short = {name: piece[name].to_numpy() for name in piece.select_dtypes("float32")}
        shown = piece.assign(**{name: x.astype(str).astype(float) for name, x in short.items()})
        yield from shown.itertuples(index=False, name=None)
