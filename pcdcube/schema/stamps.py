"""Marking an xarray object as a result of some kind, and checking that mark."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.schema.dimensions import TRIAL_DIMS, with_plottable_labels
from pcdcube.schema.kinds import KINDS, VARIABLES
from pcdcube.schema.kinds.entries import Variable
from pcdcube.version import __version__

FORMAT_VERSION = 1


def stamp(result: xr.Dataset, kind: str, inherited: Mapping[Any, Any], **attrs: Any) -> xr.Dataset:
    """Mark a Dataset as a result of `kind`, with inherited attributes, its own and descriptions."""
    result = with_plottable_labels(result).copy()
    result.attrs = {**inherited, **attrs}
    result.attrs.update(kind=kind, format_version=FORMAT_VERSION, pcdcube_version=__version__)
    for name, variable in result.variables.items():
        if entry := VARIABLES.get(str(name)):
            variable.attrs = {key: text for key, text in entry._asdict().items() if text}
        elif name in result.coords and _describes_speakers(name, variable):
            variable.attrs = {"long_name": str(name).replace("_", " "), **variable.attrs}
    return result


def _describes_speakers(name: Any, coordinate: xr.Variable) -> bool:
    return coordinate.ndim == 1 and coordinate.dims[0] in {"speaker", *TRIAL_DIMS[::2]} - {name}


def stamp_array(
    result: xr.DataArray, kind: str, inherited: Mapping[Any, Any], **attrs: Any
) -> xr.DataArray:
    """Do what `stamp` does for a result with one variable, which then carries all attributes."""
    return sole_variable(stamp(result.to_dataset(), kind, inherited, **attrs), str(result.name))


def sole_variable(result: xr.Dataset, name: str) -> xr.DataArray:
    """Take one variable out of a result, keeping the result's attributes on it."""
    return result[name].assign_attrs(result.attrs | result[name].attrs)


def inherited_attrs(variable: xr.DataArray) -> dict[str, Any]:
    """Undo `sole_variable`: return the result's attributes, without the variable's description."""
    return {name: value for name, value in variable.attrs.items() if name not in Variable._fields}


def require_kind(result: xr.Dataset, kind: str) -> None:
    """Refuse a Dataset that lacks a variable which every result of `kind` has."""
    if not isinstance(result, xr.Dataset):
        found = type(result).__name__
        raise PcdcubeError(f"Expected the {KINDS[kind].title} as a Dataset, but got a {found}.")
    if missing := [name for name in KINDS[kind].required if name not in result.variables]:
        found = KINDS.get(result.attrs.get("kind", ""))
        other = f" It is a {found.title}." if found and found != KINDS[kind] else ""
        raise PcdcubeError(
            f"Expected a {KINDS[kind].title}, but this has no {listing(missing)}.{other}"
        )
