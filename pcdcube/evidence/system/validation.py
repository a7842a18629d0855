"""Training and testing one fused, calibrated and bounded system."""

from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import delayed

from pcdcube.analysis.sides import Sides, select_sides, trial_coords
from pcdcube.bands import Bands
from pcdcube.errors import PcdcubeError, listing, require_choice
from pcdcube.evidence.models.gamma import pcd_axes
from pcdcube.evidence.system import performance as figures
from pcdcube.evidence.system import stored as reference
from pcdcube.evidence.system.cross_validation import MODELS, Trained, train
from pcdcube.evidence.trials.folds import assign_folds
from pcdcube.features.population import (
    SIDE_DIMS,
    SIDES,
    Cells,
    Features,
    Population,
    feature_bands,
    refuse_copies,
)
from pcdcube.labels import Selection, clean_label
from pcdcube.schema.cube import as_cube
from pcdcube.schema.dimensions import TRIAL_DIMS, label_array, speaker_facts
from pcdcube.schema.stamps import stamp
from pcdcube.store.side_tables import with_tables

#: Speakers with a sample on both sides.
MIN_SPEAKERS = 10
#: Vowels times bands: to fuse, and to search among.
MAX_FUSED = 100
MAX_SEARCHED = 2000

_SAMPLES_PER_CHUNK = 1024
_TRIALS_KEPT_IN_MEMORY = 2**22


def validate(
    cube: xr.Dataset,
    known: Selection,
    questioned: Selection,
    *,
    model: str = "two-covariance",
    features: Features = "cepstra",
    bands: Bands | None = None,
    search: int | None = None,
    leave_out: Sequence[str] = (),
) -> xr.Dataset:
    """Train a system on a reference population, and test it on speakers that it has not seen.

    Each vowel and band gets a likelihood ratio, and logistic regression fuses them::

        log10 LR = sum over vowels and bands of (weight * score + offset * amount)

    A two-covariance score mixes that of the vowel with that of its contrast with the sample's
    other vowels, by a learned `contrast_weight`.
    The amount is n / (n + 3) for the vowel's tokens on one side, times that on the other.
    Nothing that scores a trial (means, covariances, bands, weights) has seen either speaker.
    Training runs at once; the trials of a large population stay lazy.

    Parameters
    ----------
    known, questioned
        One session and one channel each, like the case's: ``session=1,channel=mic``. Training
        also uses the speakers' other sessions on those two channels.
    model
        ``two-covariance``, ``mvkd``, or ``gamma`` for the distances of the 2018 paper.
    features
        ``cepstra``, which are the BLCCs of each band, or ``formants``.
    bands
        The bands to fuse. By default the full band, in which the model finds for itself what
        survives the channels.
    search
        Keep only this many of `bands` for each vowel: the best, by the training speakers.
    leave_out
        Speakers to keep out of the population, such as those of the case.

    Returns
    -------
    A system for `compare`. `log10_lr` (bounded) and `log10_lr_unbounded` lie over the four trial
    dimensions. `cllr`, its interval `cllr_low` to `cllr_high`, `cllr_min`, `eer` and the
    `misleading_` rates describe the bounded LRs; `cllr_unbounded` the others.

    Examples
    --------
    >>> import pcdcube as pc
    >>> cube = pc.simulate_cube(20, vowels=["a", "i"])
    >>> system = pc.validate(cube, "session=1,channel=mic", "session=2,channel=phone")
    >>> system.log10_lr.shape, bool(system.cllr < 0.5)
    ((20, 2, 20, 2), True)
    """
    require_choice("model", model, MODELS)
    cube = _without(as_cube(cube), leave_out)
    sides = select_sides(cube, known, questioned, same_session=True)
    if sides.attrs["same_session"]:
        raise PcdcubeError(
            f"Both sides are session {sides.known.session.item()}. Samples from one session are "
            "more alike than a case's, so they cannot validate a system. Choose two sessions."
        )
    chosen, axes = _bands(sides.known, model, features, bands, search)
    cells = Cells.select(cube, (known, questioned), sides, features)
    speakers = cells.known.speaker.values
    folds = assign_folds(speakers).sel(speaker=speakers)
    task = delayed(_train)(cells.population(folds), speakers, model, axes, search)
    trained, variables = task.compute()
    variables["context"] = cells.known.context.values[variables["context"]]
    unbounded = _trials(trained, speakers, cells.known["repeat"].values)
    system = _tested(unbounded, variables["n_speakers"]).assign(variables).assign(fold=folds)
    system = _labelled(system, cube, sides).assign_coords(chosen.coords)
    members = cube.sel(speaker=speakers, vowel=sides.known.vowel.values, coef=system.coef.values)
    system["fingerprints"] = (("cell", "first_coef"), reference.fingerprints(members))
    settings = {"model": model, "features": features, "search": search or 0}
    settings |= {"validation": "speakers", "model_sizes": reference.model_sizes(system)}
    system = stamp(system, "system", cube.attrs, **sides.attrs, **settings)
    return with_tables(system, recordings=reference.recordings(members))


def _without(cube: xr.Dataset, speakers: Sequence[str]) -> xr.Dataset:
    labels = [clean_label(name) for name in ([speakers] if isinstance(speakers, str) else speakers)]
    if absent := [label for label in labels if label not in cube.indexes["speaker"]]:
        raise PcdcubeError(
            f"Cannot leave out {listing(absent)}: the speakers are {listing(cube.speaker.values)}."
        )
    return cube.drop_sel(speaker=labels) if labels else cube


def _bands(
    side: xr.Dataset, model: str, features: Features, bands: Bands | None, search: int | None
) -> tuple[xr.Dataset, np.ndarray]:
    """Return the bands' coordinates and axes, or refuse a choice that cannot be fused."""
    chosen, axes = feature_bands(side, bands, features)
    vowels, count = axes.shape[:2]
    if search is not None and not 1 <= search <= count:
        raise PcdcubeError(
            f"Cannot search for {search} bands among {count}. Give the candidates as bands, such "
            "as sliding:1000:250, and search for at least one of them."
        )
    if vowels * (search or count) > MAX_FUSED or vowels * count > MAX_SEARCHED:
        raise PcdcubeError(
            f"{vowels} vowels with {count:,} bands are too many. A system fuses up to {MAX_FUSED} "
            f"in all, which it can choose from {MAX_SEARCHED:,} with --search (search=)."
        )
    if model != "gamma":
        return chosen, axes
    if features != "cepstra":
        raise PcdcubeError("The gamma model takes cepstra. Give formants to the other models.")
    edges = chosen.band_lo.values, chosen.band_hi.values
    axes = pcd_axes(*edges, side.attrs["sample_rate"], side.coef.values)
    return chosen, np.broadcast_to(axes, (vowels, *axes.shape[-3:]))


def _train(
    population: Population, labels: np.ndarray, model: str, axes: np.ndarray, search: int | None
) -> tuple[Trained, dict[str, Any]]:
    """Do all that needs the cells, and return what is small."""
    speakers = _count_paired(population)
    refuse_copies(population, labels)
    trained = train(population, model, axes, search)
    variables = reference.scorer_variables(trained.scorers[frozenset()])
    variables |= reference.range_variables(population)
    return trained, variables | {"n_speakers": speakers, "context": population.contexts}


def _count_paired(population: Population) -> int:
    known, questioned = (side.tokens[:, side.session].any(axis=(1, 3)) for side in population[:2])
    speakers = int(np.any(known & questioned, axis=1).sum())
    if speakers < MIN_SPEAKERS:
        raise PcdcubeError(
            f"Too few speakers to validate a system: {speakers} have a vowel on both the known and "
            f"the questioned side, and at least {MIN_SPEAKERS} are needed."
        )
    return speakers


def _trials(trained: Trained, speakers: np.ndarray, repeats: np.ndarray) -> xr.DataArray:
    """Return every unbounded log10 LR, lazily."""
    samples = np.arange(len(trained.folds)).reshape(len(speakers), len(repeats))
    samples = da.from_array(samples, (max(1, _SAMPLES_PER_CHUNK // len(repeats)), -1))
    inputs = samples, "ab", samples, "cd", delayed(trained, traverse=False), None
    log10_lr = da.blockwise(_block, "abcd", *inputs, meta=np.empty((0,) * 4, np.float32))
    if log10_lr.size <= _TRIALS_KEPT_IN_MEMORY:
        log10_lr = da.from_array(log10_lr.compute(), log10_lr.chunks)
    return xr.DataArray(log10_lr, list(zip(TRIAL_DIMS, [speakers, repeats] * 2, strict=True)))


def _block(rows: np.ndarray, columns: np.ndarray, trained: Trained) -> np.ndarray:
    return trained.log10_lr(rows.ravel(), columns.ravel()).reshape(*rows.shape, *columns.shape)


def _tested(unbounded: xr.DataArray, speakers: int) -> xr.Dataset:
    limits = figures.bounds_and_curves(unbounded.rename("log10_lr"), speakers)
    bounded = unbounded.clip(float(limits.log10_lr_lower), float(limits.log10_lr_upper))
    trials = {"log10_lr": bounded.rename("log10_lr"), "log10_lr_unbounded": unbounded}
    return xr.Dataset({**trials, **figures.reported_figures(trials["log10_lr"]), **limits})


def _labelled(system: xr.Dataset, cube: xr.Dataset, sides: Sides) -> xr.Dataset:
    """Keep each side's own speakers and repeats, and add its conditions and the speakers' facts."""
    coords: dict[Any, Any] = trial_coords(sides)
    own = {d: coords[d].values for d in TRIAL_DIMS if not np.array_equal(coords[d], system[d])}
    members = cube.sel(speaker=system.speaker.values)
    coords |= {name: members[name].variable.compute() for name in speaker_facts(cube)}
    coords |= {"side": label_array(SIDES), "coef": sides.known.coef.values}
    for dim in SIDE_DIMS:
        system[f"side_{dim}"] = ("side", label_array(side[dim].item() for side in sides[:2]))
    return system.sel(own).assign_coords(coords)
