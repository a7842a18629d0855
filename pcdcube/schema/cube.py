"""Taking any slice of a cube as a whole cube."""

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.schema.dimensions import (
    CELL_DIMS,
    CUBE_DIMS,
    DEFAULT_LABELS,
    label_array,
    with_plottable_labels,
)
from pcdcube.schema.samples import over_samples, sample_coords
from pcdcube.schema.stamps import require_kind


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
    restored = {name: over_samples(cube[name].variable) for name in sample_coords(cube)}
    cube = cube.assign_coords(restored) if restored else cube
    if one_speaker:
        facts = {name: c.variable for name, c in cube.coords.items() if not c.dims}
        cube = cube.assign_coords({name: fact.set_dims("speaker") for name, fact in facts.items()})
    variables = cube.data_vars.variables.values()
    in_order = all(data.dims[: len(CELL_DIMS)] == CELL_DIMS for data in variables)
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
