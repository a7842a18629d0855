"""From labelled arrays of trials to plain ones, and from their metrics back to labels."""

from typing import Literal

import dask.array as da
import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing, require_choice
from pcdcube.evidence.trials.folds import FOLDS, assign_folds
from pcdcube.evidence.trials.metrics import METRICS
from pcdcube.evidence.trials.tiles import Trials
from pcdcube.schema.dimensions import TRIAL_DIMS, with_plottable_labels
from pcdcube.schema.stamps import require_kind, sole_variable

Validation = Literal["speakers", "pooled"]

# Leaving out two speakers must leave two, to make a different-speaker trial.
_FEWEST_SPEAKERS = {"speakers": 4, "pooled": 2}


def trial_array(data: xr.DataArray | xr.Dataset, name: str) -> xr.DataArray:
    """Return the scores, ``pcd`` or ``log10_lr``, with the four trial dimensions last."""
    if not isinstance(data, xr.DataArray):
        require_kind(data, "pcd" if name == "pcd" else "likelihood_ratios")
        data = sole_variable(data, name)
    other = "log10_lr" if name == "pcd" else "pcd"
    if str(data.name).startswith(other):
        raise PcdcubeError(f"Expected {name}, but got {data.name}. Rename it if that is meant.")
    speaker_dims = ("known_speaker", "questioned_speaker")
    if absent := [dim for dim in speaker_dims if dim not in data.coords]:
        raise PcdcubeError(f"Trials need speaker labels, but there is no {listing(absent)}.")
    if not data.size:
        raise PcdcubeError(f"There are no trials: the sizes are {dict(data.sizes)}.")
    if dropped := [dim for dim in TRIAL_DIMS if dim not in data.dims]:
        data = data.expand_dims(dropped)
    data = with_plottable_labels(data)
    return data if data.dims[-4:] == TRIAL_DIMS else data.transpose(..., *TRIAL_DIMS)


def trials_and_folds(layout: xr.DataArray, validation: Validation) -> tuple[Trials, xr.DataArray]:
    """Lay out the trials of the four trial coordinates. Pooled speakers are all in fold 0."""
    require_choice("validation", validation, _FEWEST_SPEAKERS)
    known, questioned = layout.known_speaker.values, layout.questioned_speaker.values
    both = len(set(known) & set(questioned))
    if both < _FEWEST_SPEAKERS[validation]:
        raise PcdcubeError(
            f"The known and questioned sides have too few speakers in common ({both}): "
            f"validation={validation!r} needs at least {_FEWEST_SPEAKERS[validation]}."
        )
    folds = assign_folds([*known, *questioned], FOLDS if validation == "speakers" else 1)
    return Trials.between(layout, folds), folds


def label_metrics(metrics: da.Array, layout: xr.DataArray) -> xr.Dataset:
    """Split metrics (..., metric) into variables over the dimensions that `layout` keeps."""
    kept = tuple(dim for dim in layout.dims if dim not in TRIAL_DIMS)
    values = {name: metrics[..., index] for index, name in enumerate(METRICS)}
    for name in ("n_same", "n_different"):
        values[name] = values[name].astype(np.int64)
    coords = {name: c.variable for name, c in layout.coords.items() if set(c.dims) <= set(kept)}
    return xr.Dataset({name: (kept, value) for name, value in values.items()}, coords)
