"""Replacing speakers' names throughout a result, and removing what else would name them."""

import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube import tables
from pcdcube.errors import PcdcubeError
from pcdcube.labels import natural_order
from pcdcube.schema.dimensions import CELL_DIMS, label_array
from pcdcube.schema.kinds.cube import SAMPLE_VARIABLES
from pcdcube.schema.samples import DECLARED, sample_coords, without_sample_coords
from pcdcube.schema.settings import SETTINGS
from pcdcube.store.files import atomic_file, json_value
from pcdcube.store.location import PathLike
from pcdcube.store.provenance import HISTORY_ATTRS
from pcdcube.store.side_tables import attached_tables, side_table, with_tables

#: Facts that describe groups of speakers even in a cube so small that no two share a value.
GROUP_FACTS = ("sex", "gender", "age")

_KEPT_COLUMNS = (*CELL_DIMS, "reason", "track", "content_hash", "file_sha256")
# Any likeness to a name in these is chance, and renaming would spoil them.
_UNCHANGED_TEXT = (
    *("vowel", "context", "band", "feature_kind", "side", "flag", "reference_hashes"),
    *("quality_measure", "stress_condition", "stress_length", *SAMPLE_VARIABLES),
)
_UNCHANGED_ATTRS = (
    *("kind", "model", "features", "model_sizes", "stress_condition", "stress_length"),
    *(DECLARED, *SETTINGS),
)
_FILE_NAME = re.compile(r"\w\.[A-Za-z][A-Za-z0-9]{1,7}\b")
_WORD = re.compile(r"[^\W_]+")


def read_key(path: PathLike) -> dict[str, str]:
    """Return the pseudonym of each speaker in a key table; none if there is no such file."""
    if not Path(path).exists():
        return {}
    table = tables.read_table(Path(path), required=("speaker", "pseudonym"))
    for column in ("speaker", "pseudonym"):
        if len(wrong := table[table[column].duplicated() | (table[column] == "")]):
            raise PcdcubeError(f"{path}, row {wrong.index[0]}: the {column} is blank or repeated.")
    return dict(zip(table.speaker, table.pseudonym, strict=True))


def write_key(names: Mapping[str, str], path: PathLike) -> None:
    """Write the table that `read_key` reads."""
    with atomic_file(path, overwrite=True) as aside:
        tables.write_table(pd.DataFrame(names.items(), columns=["speaker", "pseudonym"]), aside)


def draw_pseudonyms(result: xr.Dataset, known: Mapping[str, str]) -> dict[str, str]:
    """Extend `known` to every speaker of a result, in an order that nobody can reproduce."""
    speakers = {str(x) for name in _speaker_coords(result) for x in result[name].values.ravel()}
    for name in attached_tables(result):
        speakers.update(side_table(result, name).get("speaker", ()))
    new = natural_order(speakers - {"", *known})
    taken = {name.casefold() for name in (*speakers, *known, *known.values())}
    candidates = (f"P{number}" for number in range(1, len(new) + len(taken) + 1))
    free = [name for name in candidates if name.casefold() not in taken][: len(new)]
    secrets.SystemRandom().shuffle(free)
    return {**known, **dict(zip(new, free, strict=True))}


def pseudonymise(result: xr.Dataset, names: Mapping[str, str]) -> tuple[xr.Dataset, list[str]]:
    """Return a result under other speaker names, and a list of what had to be left out."""
    renamer = _Renamer(names)
    left_out = [str(name) for name in result.coords if _singles_out(result, str(name))]
    renamed = _rename_variables(_without_build_log(result).drop_vars(left_out), renamer)
    renamed.encoding = {}

    attrs, renamed.attrs = renamed.attrs, {}
    for name, value in attrs.items():
        if name in ("content_id", *HISTORY_ATTRS):
            continue
        if _FILE_NAME.search(str(value)):
            left_out.append(name)
        elif name in _UNCHANGED_ATTRS:
            renamed.attrs[name] = value
        else:
            renamed.attrs[name] = json_value(value, renamer.attribute)

    for name in attached_tables(result):
        table = side_table(result, name)
        public = _rename_table(table, renamer)
        left_out += [f"{name}.{column}" for column in table if column not in public]
        if set(public) & set(_KEPT_COLUMNS):
            renamed = with_tables(renamed, **{name: public})
    return renamed, left_out


def _without_build_log(result: xr.Dataset) -> xr.Dataset:
    """Its manifest rows tell the speakers' order, and its reasons may name a file."""
    if "build_log" not in result.variables:
        return result
    # After `reset_coords` it is a data variable.
    return without_sample_coords(result.set_coords("build_log"), ["build_log"])


class _Renamer:
    """Finds speakers' names as whole words in other text, such as the session ``ann_2019``."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = names
        # Short or numeric names, such as 1 or a, are other things' labels too.
        distinctive = [name for name in names if len(name) > 2 or re.fullmatch(r"\D\d", name)]
        self._by_words = {_words(name): names[name] for name in distinctive}
        self._most_words = max(map(len, self._by_words), default=0)

    def label(self, text: str) -> str:
        """Rename within a label. One that is only a number is a count, not a name."""
        return text if text.isdigit() else self._replace(text, numbers=True)

    def attribute(self, text: str) -> str:
        """Rename within a setting, where a number is a name only in ``speaker=19``."""
        return ",".join(map(self._setting, text.split(",")))

    def _setting(self, text: str) -> str:
        name, equals, value = text.partition("=")
        if not equals:
            return self._replace(text, numbers=False)
        return (
            f"{name}={self.names.get(value, 'other') if name == 'speaker' else self.label(value)}"
        )

    def _replace(self, text: str, numbers: bool) -> str:
        for count in range(self._most_words, 0, -1):
            words = list(_WORD.finditer(text))
            for first, last in reversed(list(zip(words, words[count - 1 :], strict=False))):
                found = text[first.start() : last.end()]
                if (new := self._by_words.get(_words(found))) and (numbers or not found.isdigit()):
                    text = text[: first.start()] + new + text[last.end() :]
        return text


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


def _speaker_coords(result: xr.Dataset) -> list[str]:
    return [name for name in ("speaker", "known_speaker", "questioned_speaker") if name in result]


def _singles_out(result: xr.Dataset, name: str) -> bool:
    """Tell whether a speaker fact is nearly as good as a name, like an e-mail address."""
    speakers, fact = _speaker_coords(result), result[name]
    if name in (*speakers, *sample_coords(result)) or not set(fact.dims) & set(speakers):
        return False
    if name.removeprefix("known_").removeprefix("questioned_") in GROUP_FACTS:
        return False
    values = pd.Series(fact.values.ravel()).replace("", None).dropna()
    return values.nunique() > len(values) / 2 or any(_FILE_NAME.search(str(x)) for x in values)


def _rename_variables(result: xr.Dataset, renamer: _Renamer) -> xr.Dataset:
    speakers = _speaker_coords(result)
    changed: dict[Any, xr.Variable] = {}
    for name, variable in result.variables.items():
        if variable.dtype.kind in "OUT" and name not in _UNCHANGED_TEXT:
            rename = renamer.names.__getitem__ if name in speakers else renamer.label
            labels = label_array(map(rename, variable.values.ravel())).reshape(variable.shape)
            changed[name] = xr.Variable(variable.dims, labels, variable.attrs)
    result = result.assign(changed)
    for dim in set(changed) & set(result.indexes):
        labels = result.indexes[dim]
        if not labels.is_unique:
            raise PcdcubeError(f"Pseudonyms would give two {dim}s one label. Rename them first.")
        if dim in (*speakers, *CELL_DIMS):  # the old order would give the names away
            order = labels.get_indexer(natural_order(labels))
            result = result.isel({dim: order}) if np.any(np.diff(order) < 0) else result
    return result


def _rename_table(table: pd.DataFrame, renamer: _Renamer) -> pd.DataFrame:
    """Keep labels, reasons, hashes and numbers, in an order that tells nothing."""
    numbers = [name for name in table if pd.api.types.is_numeric_dtype(table[name])]
    table = table[[name for name in table if name in (*_KEPT_COLUMNS, *numbers) and name != "row"]]
    if "speaker" in table:
        table = table.assign(speaker=table.speaker.map(renamer.names).fillna(""))
    for name in {"session", "repeat", "channel", "reason"}.intersection(table):
        table = table.assign(**{name: table[name].map(renamer.label)})
    if "reason" in table:
        table = table.assign(
            reason=["withheld" if _FILE_NAME.search(x) else x for x in table.reason]
        )
    return table.sort_values(list(table.columns), ignore_index=True)
