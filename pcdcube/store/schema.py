"""What makes an xarray object a pcdcube result: its dimensions, attributes and descriptions."""

import math
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from xarray.indexes import PandasIndex

from pcdcube.errors import PcdcubeError, listing
from pcdcube.store.kinds import KINDS, VARIABLES
from pcdcube.store.kinds.entries import Variable
from pcdcube.version import __version__

Result = TypeVar("Result", xr.Dataset, xr.DataArray)

FORMAT_VERSION = 1

CELL_DIMS = ("speaker", "session", "repeat", "channel", "vowel", "context")
CUBE_DIMS = (*CELL_DIMS, "coef")
TRIAL_DIMS = ("known_speaker", "known_repeat", "questioned_speaker", "questioned_repeat")

#: The label of a dimension that the input does not mention.
DEFAULT_LABELS = {"session": "1", "repeat": "1", "channel": "default", "context": "any"}

#: Attributes that must agree before cepstra are mixed. An absent one is unknown.
SETTINGS = ("sample_rate", "order", "frame_length", "frame_step", "pre_emphasis", "window")

#: The attributes that an LPCC table may state in columns. Its order shows in its coefficients.
TABLE_SETTINGS = (*(name for name in SETTINGS if name != "order"), "min_duration", "max_duration")

#: One speaker's cells times the order: a chunk holds whole speakers.
MAX_SPEAKER_VALUES = 20_000_000

_CHUNK_BYTES = 16 * 2**20


def label_array(labels: Any) -> np.ndarray:
    """Return labels as variable-length text: fixed-width strings get cut without warning."""
    return np.array([str(label) for label in labels], dtype=object)


def speakers_per_chunk(sizes: Mapping[Any, int]) -> int:
    """Return how many whole speakers one chunk of a cube with these sizes holds."""
    speaker_bytes = 4 * math.prod(sizes[dim] for dim in CUBE_DIMS[1:])
    return max(1, min(sizes["speaker"], _CHUNK_BYTES // max(speaker_bytes, 1)))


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


def with_plottable_labels(result: Result) -> Result:
    """Give labels NumPy's fixed-width string type, the only text that ``.plot()`` takes.

    Numbers that label speakers, sessions and the like become text too.
    """
    variables: dict[Any, Any] = {}
    indexes: dict[Any, PandasIndex] = {}
    for dim, index in result.indexes.items():
        old = result.coords.variables[dim]
        if old.dtype.kind == "U" or index.nlevels > 1:
            continue
        is_text = index.inferred_type == "string"
        if not (is_text or dim in (*CELL_DIMS, *TRIAL_DIMS)):
            continue
        labels: Any = index if is_text else index.map(str)
        width = max([1, *map(len, np.asarray(labels))])
        indexes[dim] = PandasIndex(labels, dim, coord_dtype=np.dtype((str, width)))
        variables |= indexes[dim].create_variables({dim: old})
    return result.assign_coords(xr.Coordinates(variables, indexes)) if indexes else result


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


def as_cube(cube: xr.Dataset) -> xr.Dataset:
    """Give any slice of a cube all seven dimensions again, in their usual order."""
    require_kind(cube, "cube")
    if "sample_rate" not in cube.attrs:
        raise PcdcubeError(
            "The cube has lost its attributes, so its sample rate is unknown. "
            "Copy them back with .assign_attrs(original.attrs)."
        )
    if unknown := set(cube.lpcc.dims) - set(CUBE_DIMS):
        raise PcdcubeError(f"A cube has no dimension {listing(unknown)}; select or reduce it.")
    one_speaker = "speaker" not in cube.dims
    for dim in CUBE_DIMS:
        cube = _with_dimension(cube, dim)
    cube = with_plottable_labels(cube)
    if one_speaker:
        facts = {name: c.variable for name, c in cube.coords.items() if not c.dims}
        cube = cube.assign_coords({name: fact.set_dims("speaker") for name, fact in facts.items()})
    in_order = all(data.dims[:6] == CELL_DIMS for data in cube.data_vars.variables.values())
    return cube if in_order else cube.transpose(*CUBE_DIMS, ...)


def _with_dimension(cube: xr.Dataset, dim: str) -> xr.Dataset:
    if dim in cube.dims:
        if dim not in cube.indexes or not cube.indexes[dim].is_unique:
            raise PcdcubeError(f"Each {dim} of the cube needs one label of its own.")
        return cube
    if dim not in cube.coords and dim == "coef":
        raise PcdcubeError("The cube has lost its coef dimension.")
    label = cube[dim].item() if dim in cube.coords else DEFAULT_LABELS.get(dim, "all")
    labels = np.array([label]) if dim == "coef" else label_array([label])
    cube = cube.drop_vars(dim, errors="ignore")
    spread = ["lpcc"] if dim == "coef" else list(cube.data_vars)
    grown = {name: cube[name].expand_dims({dim: 1}).variable for name in spread}
    return cube.assign(grown).assign_coords({dim: (dim, labels)})


def speaker_facts(cube: xr.Dataset | xr.DataArray) -> list[str]:
    """Name the coordinates that describe speakers, such as sex and age."""
    return [
        str(name)
        for name, coordinate in cube.coords.items()
        if coordinate.dims == ("speaker",) and name != "speaker"
    ]


def simulated_channels(attrs: Mapping[Any, Any]) -> list[str]:
    """Name the channels that a result's attributes mark as simulated."""
    return [name for name in attrs.get("simulated_channels", "").split(",") if name]


def require_same_settings(first: Mapping[Any, Any], second: Mapping[Any, Any], what: str) -> None:
    """Refuse to mix cepstra whose analysis settings differ. `what` names the two sides."""
    differences = [
        f"{name} is {first.get(name, 'unknown')} and {second.get(name, 'unknown')}"
        for name in SETTINGS
        if first.get(name) != second.get(name)
    ]
    if differences:
        raise PcdcubeError(
            f"{what} were analysed with different settings: {'; '.join(differences)}. "
            "Analyse both with the same settings."
        )
