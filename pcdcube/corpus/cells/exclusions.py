"""The tokens that a cube leaves out, and why."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pcdcube.corpus.cells.settings import Analysis
from pcdcube.schema.dimensions import CELL_DIMS

_COLUMNS = ["file", "row", *CELL_DIMS, "start", "end", "reason"]


def duration_faults(starts: np.ndarray, ends: np.ndarray, analysis: Analysis) -> np.ndarray:
    """Give the reason to exclude each token for its length, or empty text."""
    durations = np.round(ends - starts, 9)  # so that 0.29 - 0.26 is 30 ms
    shortest = max(analysis.min_duration, analysis.frame_length)
    reasons = np.full(len(durations), "", dtype=object)
    reasons[durations < shortest] = f"shorter than {shortest * 1000:g} ms"
    reasons[durations > analysis.max_duration] = f"longer than {analysis.max_duration:g} s"
    return reasons


def exclusion_table(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Join excluded tokens into one table, with the same columns for every cube."""
    filled = [part.reindex(columns=_COLUMNS) for part in parts if len(part)]
    table = pd.concat(filled) if filled else pd.DataFrame(columns=_COLUMNS)
    table = table.astype({"row": "int64", "start": float, "end": float})
    return table.sort_values(["row", "start"], kind="stable", ignore_index=True)
