"""What a system keeps so that it can score a case, and tell whether the case is like its own."""

from typing import Any, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from pcdcube.evidence.models.two_covariance import TwoCovariance
from pcdcube.evidence.system.cross_validation import MODELS, Model, Scorer
from pcdcube.evidence.trials.calibration import Fusion
from pcdcube.evidence.trials.folds import FOLDS
from pcdcube.features.population import Population
from pcdcube.schema.dimensions import TRIAL_DIMS
from pcdcube.store.side_tables import side_table

#: Enough coefficients to know a cell again.
FINGERPRINT_COEFS = 6

_ODD_QUANTILE = 0.99
_ODD_MARGIN = 1.25
# Where the two sides are alike, chance alone makes a sample fit the other a little better.
_LEAST_MISPLACEMENT = np.log(3)

Variables = dict[str, Any]
Kind = TypeVar("Kind", bound=Model | TwoCovariance)


def scorer_variables(scorer: Scorer) -> Variables:
    """Lay out the model and fusion that score cases."""
    shape = scorer.model.projections.shape[:2]
    fusion = zip(("fusion_weight", "fusion_offset"), scorer.fusion, strict=True)
    weights = {name: (("vowel", "band"), part.reshape(shape)) for name, part in fusion}
    mix = {"contrast_weight": scorer.contrast_weight}
    return _model_variables(scorer.model, "model") | weights | mix


def stored_scorer(system: xr.Dataset) -> Scorer:
    """Read back what `scorer_variables` laid out."""
    parts = (system[name].transpose("vowel", "band") for name in ("fusion_weight", "fusion_offset"))
    fusion = Fusion(*(part.values.ravel() for part in parts))
    model = _stored_model(system, MODELS[system.attrs["model"]], "model")
    return Scorer(model, float(system.contrast_weight), fusion)


def model_sizes(system: xr.Dataset) -> str:
    """Word the sizes that a system must keep to remain the one that was validated."""
    dims = ("vowel", "band", "context", "speaker", *TRIAL_DIMS)
    return ", ".join(f"{dim} {system.sizes.get(dim, 0)}" for dim in dims)


def range_variables(population: Population) -> Variables:
    """Describe the validated samples: their lengths, and a model that screens out unlike ones."""
    vowels, _, width = population.known.cells.shape[3:]
    training = ~np.eye(FOLDS + 1, FOLDS, dtype=bool)
    axes = np.broadcast_to(np.eye(width), (vowels, 1, width, width))
    *unseen, screen = TwoCovariance.train(population, training, axes)
    folds = population.folds[population.sample_speakers]
    fewest, most, oddest, misplaced = [], [], [], []
    for side, samples in enumerate(population.compared()):
        totals = samples.tokens.sum(axis=1)
        tested = [(m, samples.take((folds == f) & (totals > 0))) for f, m in enumerate(unseen)]
        oddest.append(_limit([model.oddness(own, side) for model, own in tested]))
        misplaced.append(_limit([model.misplacement(own, side) for model, own in tested]))
        fewest.append(totals[totals > 0].min())
        most.append(samples.tokens.max(axis=0))
    return _model_variables(screen, "screen") | {
        "fewest_tokens": ("side", np.array(fewest, np.int64)),
        "most_tokens": (("side", "vowel"), np.array(most, np.int64)),
        "oddness_limit": ("side", oddest),
        "misplacement_limit": ("side", np.maximum(misplaced, _LEAST_MISPLACEMENT)),
    }


def _limit(folds: list[np.ndarray]) -> float:
    return _ODD_MARGIN * float(np.quantile(np.concatenate(folds), _ODD_QUANTILE))


def stored_screen(system: xr.Dataset) -> TwoCovariance:
    """Read back the model of `range_variables`."""
    return _stored_model(system, TwoCovariance, "screen")


def fingerprints(cube: xr.Dataset) -> np.ndarray:
    """Return the first coefficients of every filled cell, in an order that names nobody."""
    first = cube.lpcc.isel(coef=slice(FINGERPRINT_COEFS)).transpose(..., "coef").values
    cells = first[~np.isnan(first[..., 0])]
    return cells[np.argsort(cells[:, 0], kind="stable")]


def recordings(cube: xr.Dataset) -> pd.DataFrame:
    """Return the hash of each recording's sound, if the cube was built from audio."""
    hashes = side_table(cube, "sources").get("content_hash", ())
    return pd.DataFrame({"content_hash": np.array(sorted(set(hashes)), dtype=object)})


def _own_dims(dims: tuple[str, ...], prefix: str) -> tuple[str, ...]:
    """The screen has one band and its own axes, whatever the model has."""
    own = ("band", "axis") if prefix == "screen" else ()
    return tuple(f"{prefix}_{dim}" if dim in own else dim for dim in dims)


def _model_variables(model: Model | TwoCovariance, prefix: str) -> Variables:
    parts = zip(model._fields, model.dims(), model, strict=True)
    return {f"{prefix}_{name}": (_own_dims(dims, prefix), np.array(x)) for name, dims, x in parts}


def _stored_model(system: xr.Dataset, kind: type[Kind], prefix: str) -> Kind:
    parts = zip(kind._fields, kind.dims(), strict=True)
    arrays = (system[f"{prefix}_{name}"].transpose(*_own_dims(d, prefix)) for name, d in parts)
    return kind(*(array.values for array in arrays))
