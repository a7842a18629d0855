"""The columns that manifests and LPCC tables share: labels, and facts about speakers."""

import re
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.schema.dimensions import CELL_DIMS, DEFAULT_LABELS, label_array
from pcdcube.schema.kinds import VARIABLES
from pcdcube.schema.settings import SETTINGS, TABLE_SETTINGS
from pcdcube.schema.stamps import stamp
from pcdcube.tables import RowFaults, TableReader, read_table

_RESERVED = {*VARIABLES, *SETTINGS, *TABLE_SETTINGS, "band", "synthetic", "simulated"}
_DECORATION = re.compile(r"[_.-]?(id|no|nr|num|number|name|label|time)\.?$|_\(?(ms|s|sec)\)?$")
_SYNONYMS = dict.fromkeys(["begin", "beg", "tmin", "xmin"], "start")
_SYNONYMS |= dict.fromkeys(["rep", "repetition"], "repeat") | {"textgrid": "labels"}


def refuse_misspelt(reader: TableReader, known: Collection[str]) -> None:
    """Refuse a column like ``sessions``: ignoring it would pool what it tells apart."""
    absent = [name for name in known if name not in reader.columns]
    for column in reader.columns:
        stem = _DECORATION.sub("", column)
        meant = get_close_matches(_SYNONYMS.get(stem, stem), absent, 1, cutoff=0.87)
        if meant and column not in known:
            raise PcdcubeError(
                f"{reader.path} has a column {column!r} but no column {meant[0]!r}. "
                f"Rename it to {meant[0]}, or to something unlike that if it is something else."
            )


class LabelColumns:
    """Fills in the label columns of a table's pieces.

    A column that is absent or wholly empty takes its default. One that is partly empty, as merged
    cells leave it, is a fault. Only the context may be missing here and there.
    """

    def __init__(self, defaults: Mapping[str, str], faults: RowFaults) -> None:
        self._defaults = DEFAULT_LABELS | dict(defaults)
        self._faults = faults
        self._blank: dict[str, list[np.ndarray]] = {dim: [] for dim in CELL_DIMS}
        self._used: set[str] = set()

    def fill(self, piece: pd.DataFrame) -> pd.DataFrame:
        """Return the piece with all six label columns."""
        filled = {}
        for dim in CELL_DIMS:
            labels = piece[dim].to_numpy() if dim in piece else np.full(len(piece), "", object)
            blank = labels == ""
            if dim in piece and dim != "context" and self._defaults.get(dim) != "":
                self._blank[dim].append(piece.index.to_numpy()[blank])
            if not blank.all() or dim not in self._defaults:
                self._used.add(dim)
            labels = np.where(blank, np.array(self._defaults.get(dim, ""), object), labels)
            filled[dim] = pd.Series(labels, piece.index, object)
        return piece.assign(**filled)

    def note_gaps(self) -> None:
        """Note the faults, once every piece is seen."""
        for dim in self._used:
            for rows in self._blank[dim]:
                self._faults.add_all(rows, f"{dim} is empty; every row needs one.")


class SpeakerFacts:
    """Finds the columns that hold one value for each speaker, such as sex and age."""

    def __init__(self, columns: Iterable[str]) -> None:
        self._values: dict[str, dict[str, str]] = {
            name: {} for name in columns if re.fullmatch(r"\w[\w.-]*", name)
        }
        for name in _RESERVED.intersection(self._values):
            del self._values[name]

    def add(self, piece: pd.DataFrame) -> None:
        """Take in more rows. A column that varies within a speaker is no fact, and is dropped."""
        for name, known in list(self._values.items()):
            pairs = set(zip(piece["speaker"].to_numpy(), piece[name].to_numpy(), strict=True))
            if any(value and known.setdefault(speaker, value) != value for speaker, value in pairs):
                del self._values[name]

    def add_table(self, path: str | Path, speakers: Collection[str]) -> None:
        """Take facts from a table with a row for each speaker. They replace those so named."""
        table = read_table(path, required=["speaker"])
        if absent := sorted(set(speakers).difference(table["speaker"])):
            raise PcdcubeError(
                f"{path} has no row for the speaker {listing(absent)}; "
                f"it lists {listing(table['speaker'])}."
            )
        facts = SpeakerFacts(table.columns)
        offered = set(facts._values)
        facts.add(table)
        if varying := sorted(offered.difference(facts._values)):
            repeated = table["speaker"][table["speaker"].duplicated()].unique()
            raise PcdcubeError(
                f"{path} gives one speaker more than one {listing(varying)}. "
                f"Keep one row for each of {listing(repeated)}."
            )
        self._values |= facts._values

    def attach(self, cube: xr.Dataset) -> xr.Dataset:
        """Make each fact a coordinate on `speaker`: text, and empty where it is not known."""
        coords = {
            name: ("speaker", label_array(known.get(label, "") for label in cube.speaker.values))
            for name, known in self._values.items()
            if known
        }
        return stamp(cube.assign_coords(coords), "cube", cube.attrs)
