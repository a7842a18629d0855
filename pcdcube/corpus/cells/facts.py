"""A table's other columns, as facts about its speakers."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.schema.dimensions import label_array
from pcdcube.schema.facts import RESERVED_NAMES
from pcdcube.schema.stamps import stamp
from pcdcube.tables import read_table


class SpeakerFacts:
    """Finds which of some columns hold one value for each speaker, such as sex and age."""

    def __init__(self, columns: Collection[str]) -> None:
        self._values: dict[str, dict[str, str]] = {name: {} for name in columns}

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
        facts = SpeakerFacts(columns := table.columns.drop("speaker"))
        facts.add(table)
        if varying := [name for name in columns if name not in facts._values]:
            repeated = table["speaker"][table["speaker"].duplicated()].unique()
            raise PcdcubeError(
                f"{path} gives one speaker more than one {listing(varying)}. "
                f"Keep one row for each of {listing(repeated)}."
            )
        self._values |= facts._values

    def attach(self, cube: xr.Dataset) -> xr.Dataset:
        """Make each fact a coordinate on `speaker`: text, and empty where it is not known."""
        coords = {}
        for column, known in self._values.items():
            if not known:
                continue
            # A coordinate's name is also a folder's in the store.
            name = re.sub(r"_*[^\w.-]+_*", "_", re.sub(r"^\W+|[^\w.-]+$", "", column))
            if not name or name in RESERVED_NAMES or name in coords:
                raise PcdcubeError(
                    f"The column {column!r} has one value for each speaker, but cannot be kept as "
                    f"a fact under that name, which {'is taken' if name else 'has no letter'}. "
                    f"Rename it, as in speaker_{name or 'mark'}, or remove it."
                )
            coords[name] = ("speaker", label_array(known.get(x, "") for x in cube.speaker.values))
        return stamp(cube.assign_coords(coords), "cube", cube.attrs)
