"""`evaluate` with a model of the features themselves, for every vowel and band.

A vowel is fitted once for each pair of folds, over all its features. A band's model is that fit
seen through the band's axes, so no band goes back to the cube.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import delayed

from pcdcube.analysis.sides import blank_copies, drop_selected, select_sides
from pcdcube.bands import Bands
from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.models.covariances import Covariances, estimate, fold_sums
from pcdcube.evidence.models.mvkd import Mvkd, require_tractable
from pcdcube.evidence.models.two_covariance import canonical, compensated
from pcdcube.evidence.sweep.reductions import bands_per_task, in_parts
from pcdcube.evidence.trials.folds import fold_pairs
from pcdcube.evidence.trials.labelling import Validation, label_metrics, trials_and_folds
from pcdcube.evidence.trials.metrics import METRICS, tally_metrics
from pcdcube.evidence.trials.tally import tally
from pcdcube.evidence.trials.tiles import Batch, Tile, Trials, by_fold
from pcdcube.features.population import (
    Cells,
    Features,
    Population,
    Samples,
    feature_bands,
    refuse_copies,
)
from pcdcube.kernels.jit import contiguous
from pcdcube.kernels.two_covariance import score_folds
from pcdcube.labels import Selection
from pcdcube.schema.dimensions import TRIAL_DIMS
from pcdcube.schema.stamps import stamp

_BANDS_PER_BATCH = 32

Fill = Callable[[Tile], None]


def evaluate_features(
    cube: xr.Dataset,
    *,
    validation: Validation,
    model: str,
    bands: Bands | None = None,
    known: Selection = "",
    questioned: Selection = "",
    features: Features = "cepstra",
    same_session: bool = False,
    **distance_options: Any,
) -> xr.Dataset:
    """Do the work of `evaluate` for ``two-covariance`` and ``mvkd``. The LRs are uncalibrated."""
    if distance_options:
        raise PcdcubeError(f"The model {model} has no option {listing(distance_options)}.")
    sides = select_sides(cube, known, questioned, same_session=same_session)
    chosen, axes = feature_bands(sides.known, bands, features)
    cells = Cells.select(cube, (known, questioned), sides, features)
    layout = _layout(chosen, cells.known.vowel, *sides[:2])
    _, folds = trials_and_folds(layout, validation)
    trials = Trials.between(_layout(chosen, cells.known.vowel, *cells[:2]), folds)
    if model == "mvkd":
        require_tractable(len(folds))
    rows, shared = [], delayed(trials, pure=True, traverse=False)
    step = bands_per_task(len(axes), axes.shape[1], trials)
    for vowel in range(len(axes)):
        population = cells.population(folds, slice(vowel, vowel + 1))
        fitted = delayed(_fit_vowel, pure=True)(population, shared, model)
        parts = np.split(axes[vowel], range(step, axes.shape[1], step))
        rows.append(da.concatenate([_lazy_metrics(fitted, part) for part in parts]))
    result = label_metrics(in_parts(da.stack(rows), trials), layout).assign(fold=folds)
    settings = {"validation": validation, "model": model, "features": features}
    return stamp(drop_selected(result, cube), "evaluation", cube.attrs, **sides.attrs, **settings)


def _layout(bands: xr.Dataset, vowels: xr.DataArray, *sides: xr.Dataset) -> xr.DataArray:
    """Label the trials of two sides, with no values behind them."""
    labels = (side[dim].values for side in sides for dim in ("speaker", "repeat"))
    coords = {"vowel": vowels.values, "band": bands.band.values}
    coords |= dict(zip(TRIAL_DIMS, labels, strict=True))
    nothing = np.broadcast_to(np.nan, [len(values) for values in coords.values()])
    return xr.DataArray(nothing, coords, list(coords)).assign_coords(bands.coords)


def _lazy_metrics(fitted: Any, axes: np.ndarray) -> da.Array:
    task = delayed(_metrics, pure=True)(fitted, axes)
    return da.from_delayed(task, (len(axes), len(METRICS)), meta=np.empty((0, 0)))


@dataclass(frozen=True)
class _Vowel:
    """One vowel's trials in order of fold, and what scores them in any bands."""

    trials: Trials
    #: The row and column at which a token would meet itself.
    copies: tuple[np.ndarray, ...]
    filler: Callable[[np.ndarray], Fill]

    def drop_copies(self, tile: Tile) -> None:
        blank_copies(tile.scores, self.copies, tile.rows, tile.columns)


def _fit_vowel(population: Population, trials: Trials, model: str) -> _Vowel:
    if not population.same_session:
        speakers = trials.row_speaker[:: population.known.tokens.shape[2]]
        refuse_copies(population, trials.speakers[speakers])
    known, questioned = population.compared()
    rows = by_fold(trials.row_fold, known.tokens[:, 0] > 0)
    columns = by_fold(trials.column_fold, questioned.tokens[:, 0] > 0)
    trials, sides = trials.take(rows, columns), (known.take(rows), questioned.take(columns))
    model_of, blocks = fold_pairs(trials.folds)
    pooled = trials.folds == 1
    training = np.ones((1, 1), bool) if pooled else np.diagonal(blocks, axis1=1, axis2=2)
    if model == "mvkd":
        filler = partial(_mvkd_filler, population, training, model_of, trials, sides)
    else:
        fitted = estimate(fold_sums(population, trials.folds), training, known.means.shape[-1])
        tables = [_tables(fitted, model_of, trials, side, sides[side]) for side in (0, 1)]
        filler = partial(_two_covariance_filler, fitted, model_of, trials, tables)
    shared = columns if population.same_session else columns[:0]
    return _Vowel(trials, np.intersect1d(rows, shared, return_indices=True)[1:], filler)


def _metrics(vowel: _Vowel, axes: np.ndarray) -> np.ndarray:
    metrics = []
    for part in np.array_split(axes, -(-len(axes) // _BANDS_PER_BATCH)):
        rank = max(1, part.any(axis=-1).sum(axis=-1).max())
        batch = Batch(len(part), vowel.trials, vowel.filler(part[None, :, :rank]))
        metrics.append(tally_metrics(tally(batch.then(vowel.drop_copies))))
    return np.concatenate(metrics)


def _edges(folds: np.ndarray, count: int) -> np.ndarray:
    return np.searchsorted(folds, np.arange(count + 1))


def _tables(
    fitted: Covariances, model_of: np.ndarray, trials: Trials, side: int, samples: Samples
) -> np.ndarray:
    """Compensate each sample once for each fold that it meets: (fold, feature + 1, sample)."""
    edges = _edges((trials.row_fold, trials.column_fold)[side], trials.folds)
    parts = []
    for fold, models in enumerate(model_of):
        means = fitted.context_effects[models, side], fitted.centres[models, side]
        parts.append(compensated(samples.take(slice(*edges[fold : fold + 2])), *means)[:, 0])
    return np.concatenate(parts, axis=-1)


def _two_covariance_filler(
    fitted: Covariances,
    model_of: np.ndarray,
    trials: Trials,
    tables: list[np.ndarray],
    axes: np.ndarray,
) -> Fill:
    models = canonical(fitted, axes)

    def fill(tile: Tile) -> None:
        projections, correlations, variances = (
            contiguous(part[:, 0, tile.slices], np.float32) for part in models
        )
        score_folds(
            contiguous(tables[0][..., tile.rows], np.float32),
            contiguous(tables[1][..., tile.columns], np.float32),
            _edges(trials.row_fold[tile.rows], trials.folds),
            _edges(trials.column_fold[tile.columns], trials.folds),
            model_of,
            projections,
            correlations,
            variances,
            tile.scores,
        )

    return fill


def _mvkd_filler(
    population: Population,
    training: np.ndarray,
    model_of: np.ndarray,
    trials: Trials,
    sides: tuple[Samples, Samples],
    axes: np.ndarray,
) -> Fill:
    models = Mvkd.train(population, training, axes)

    def fill(tile: Tile) -> None:
        known, questioned = sides[0].take(tile.rows), sides[1].take(tile.columns)
        down = _edges(trials.row_fold[tile.rows], trials.folds)
        across = _edges(trials.column_fold[tile.columns], trials.folds)
        for a, b in product(range(trials.folds), repeat=2):
            rows, columns = slice(*down[a : a + 2]), slice(*across[b : b + 2])
            model = models[model_of[a, b]].in_bands(tile.slices)
            (scores,) = model.score(known.take(rows), questioned.take(columns))
            tile.scores[:, rows, columns] = scores

    return fill
