"""What a merged cube records of its parts: attributes, speaker facts and side tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube.errors import PcdcubeError
from pcdcube.store.files import plain
from pcdcube.store.provenance import HISTORY_ATTRS
from pcdcube.store.schema import label_array, speaker_facts
from pcdcube.store.side_tables import attached_tables, side_table


def merged_attrs(cubes: Sequence[xr.Dataset]) -> dict[str, Any]:
    """Keep what the cubes agree on. A flag holds if any cube has it, and the rest become lists."""
    merged: dict[str, Any] = {}
    for name in dict.fromkeys(name for cube in cubes for name in cube.attrs):
        values = [plain(cube.attrs[name]) for cube in cubes if name in cube.attrs]
        if all(isinstance(value, bool) for value in values):
            merged[name] = any(values)
        elif all(value == values[0] for value in values):
            merged[name] = values[0]
        else:
            items = [x for value in values for x in (value if isinstance(value, list) else [value])]
            merged[name] = [item for place, item in enumerate(items) if item not in items[:place]]
    history = [cube.attrs.get(name) for cube in cubes for name in ("history", "command")]
    parents = [cube.attrs.get("content_id") for cube in cubes]
    made = {
        "history": "\n".join(filter(None, history)),
        "derived_from": list(filter(None, parents)),
    }
    kept = {name: x for name, x in merged.items() if name not in ("content_id", *HISTORY_ATTRS)}
    return kept | {name: value for name, value in made.items() if value}


def merged_facts(cubes: dict[str, xr.Dataset], speakers: pd.Index) -> dict[str, Any]:
    """Join the coordinates that describe speakers, refusing two values for one speaker."""
    facts = {}
    for fact in dict.fromkeys(fact for cube in cubes.values() for fact in speaker_facts(cube)):
        stated = {name: _stated(cube, fact) for name, cube in cubes.items() if fact in cube.coords}
        if not all(pd.api.types.is_numeric_dtype(values) for values in stated.values()):
            stated = {name: values.map(_as_text) for name, values in stated.items()}
        rows = pd.concat(stated, names=["cube", "speaker"]).rename("value").reset_index()
        rows = rows.drop_duplicates(["speaker", "value"])
        if len(clashes := rows[rows.duplicated("speaker")]):
            speaker = clashes.speaker.iloc[0]
            versions = rows[rows.speaker == speaker].itertuples()
            raise PcdcubeError(
                f"The {fact} of speaker {speaker} is "
                f"{' but '.join(f'{row.value} in {row.cube}' for row in versions)}. "
                "Correct it, or rename one speaker if they are two people."
            )
        values = rows.set_index("speaker").value.reindex(speakers)
        numeric = pd.api.types.is_numeric_dtype(values)
        facts[fact] = ("speaker", values.to_numpy() if numeric else label_array(values.fillna("")))
    return facts


def merged_tables(cubes: dict[str, xr.Dataset]) -> dict[str, pd.DataFrame]:
    """Stack the side tables of the same name. A row that several cubes have stands once."""
    tables = {}
    for name in dict.fromkeys(name for cube in cubes.values() for name in attached_tables(cube)):
        parts = [side_table(cube, name) for cube in cubes.values()]
        stacked = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        tables[name] = stacked.drop_duplicates(ignore_index=True)
    return tables


def _stated(cube: xr.Dataset, fact: str) -> pd.Series:
    values = pd.Series(np.asarray(cube[fact]), label_array(cube.speaker.values)).dropna()
    return values[values != ""]


def _as_text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
