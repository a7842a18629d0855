"""Writing segments as TextGrids, to be checked in Praat and read back."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from praatio import textgrid


def write_textgrid(
    path: Path, tiers: Mapping[str, Sequence[tuple[float, float, str]]], duration: float
) -> None:
    """Write interval tiers of (start, end, label), in seconds, as a long UTF-8 TextGrid."""
    grid = textgrid.Textgrid(0, duration)
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, sorted(intervals), 0, duration))
    grid.save(str(path), format="long_textgrid", includeBlankSpaces=True)
