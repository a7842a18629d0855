"""Training and testing one fused, calibrated and bounded system."""

from collections.abc import Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import delayed

from pcdcube.analysis.sides import Sides, select_sides, trial_coords
from pcdcube.bands import Bands
from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.models.table import ModelEntry, model_entry, require_tractable
from pcdcube.evidence.system.cross_validation import Compared, CrossValidation, cross_validate
from pcdcube.evidence.system.performance import bounds_and_curves, reported_figures
from pcdcube.evidence.system.screen import fingerprints, train_screen
from pcdcube.evidence.system.stored import model_sizes, model_variables, scorer_variables
from pcdcube.evidence.trials.folds import assign_folds
from pcdcube.features.kinds import DEFAULT_FEATURES, Features, feature_bands, feature_names
from pcdcube.features.pooling import usable_tokens
from pcdcube.features.population import (
    SIDE_DIMS,
    SIDES,
    Cells,
    Population,
    in_natural_order,
    refuse_copies,
)
from pcdcube.labels import Selection, clean_label
from pcdcube.schema.cube import as_cube
from pcdcube.schema.dimensions import CELL_DIMS, TRIAL_DIMS, label_array, speaker_facts
from pcdcube.schema.facts import require_free_names
from pcdcube.schema.recordings import recording_hashes
from pcdcube.schema.stamps import stamp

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
    features: Features = DEFAULT_FEATURES,
    bands: Bands | None = None,
    search: int | None = None,
    leave_out: Sequence[str] = (),
) -> xr.Dataset:
    """Train a system on a reference population, and test it on speakers that it has not seen.

    Each vowel and band gets a likelihood ratio, and logistic regression fuses them::

        log10 LR = sum over vowels and bands of (weight * score + offset * reliability)

    A two-covariance score mixes that of the vowel with that of its contrast with the sample's
    other vowels, by a learned `contrast_weight`.
    The reliability is n / (n + 3) for the vowel's tokens on one side, times that on the other.
    Nothing that scores a trial (means, covariances, bands, weights) has seen either speaker.
    Training runs at once; the trials of a large population stay lazy. The order of the cube's
    labels changes nothing, and the result has its speakers in natural order.

    Parameters
    ----------
    known, questioned
        One session and one channel each, like the case's: ``session=1,channel=mic``. Training
        also uses the speakers' other sessions on those two channels.
    model
        ``two-covariance``, ``mvkd``; or ``gamma``, ``normal``, ``weibull`` or ``lognormal`` for
        the distances of the 2018 paper.
    features
        ``cepstra``, which are the BLCCs of each band; ``formants``; or several to fuse, as a list
        or as ``cepstra,formants``. Each kind gets its own model and its own bands.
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
    entry, kinds = model_entry(model), feature_names(features)
    given = _without(as_cube(cube), leave_out)
    cube = in_natural_order(given, CELL_DIMS)
    sides = select_sides(cube, known, questioned, same_session=True)
    _require_two_sessions(sides)
    chosen = feature_bands(sides.known, bands, kinds, distances=entry.scores_distances)
    _require_fusable(sides.known.sizes["vowel"], chosen.labels.sizes["band"], search)
    cells = {kind: Cells.select(cube, known, questioned, sides, kind) for kind in kinds}
    labels = cells[kinds[0]].known.coords  # the same in every kind
    speakers = labels["speaker"].values
    require_tractable(model, len(speakers))

    folds = assign_folds(speakers).sel(speaker=speakers)
    populations = {kind: own.population(folds) for kind, own in cells.items()}
    arguments = delayed(entry, traverse=False), populations, speakers, chosen.axes, search
    validation, variables = delayed(_train)(*arguments).compute()
    variables["context"] = labels["context"].values[variables["context"]]
    unbounded = _trials(validation, speakers, labels["repeat"].values)

    members = cube.sel(speaker=speakers, vowel=sides.known.vowel.values)
    system = _tested(unbounded, variables["n_speakers"]).assign(variables | {"fold": folds})
    system = system.assign(_recognisers(members)).assign_coords(chosen.labels.coords)
    system = _labelled(system, members, sides)
    system = system.sel(vowel=[v for v in given.vowel.values if v in system.indexes["vowel"]])
    settings = {"model": model, "features": ",".join(kinds), "search": search or 0}
    settings |= {"validation": "speakers", "model_sizes": model_sizes(system)}
    return stamp(system, "system", cube.attrs, **sides.attrs, **settings)


def _without(cube: xr.Dataset, speakers: Sequence[str]) -> xr.Dataset:
    labels = [clean_label(name) for name in ([speakers] if isinstance(speakers, str) else speakers)]
    if absent := [label for label in labels if label not in cube.indexes["speaker"]]:
        raise PcdcubeError(
            f"Cannot leave out {listing(absent)}: the speakers are {listing(cube.speaker.values)}."
        )
    return cube.drop_sel(speaker=labels) if labels else cube


def _require_two_sessions(sides: Sides) -> None:
    if sides.attrs["same_session"]:
        raise PcdcubeError(
            f"Both sides are session {sides.known.session.item()}. Samples from one session are "
            "more alike than a case's, so they cannot validate a system. Choose two sessions."
        )


def _require_fusable(vowels: int, count: int, search: int | None) -> None:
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


def _train(
    entry: ModelEntry,
    populations: Mapping[str, Population],
    speakers: np.ndarray,
    axes: Mapping[str, np.ndarray],
    search: int | None,
) -> tuple[CrossValidation, dict[str, Any]]:
    """Do all that needs the cells, and return what is small."""
    first = next(iter(populations.values()))
    # A system has one list of contexts, though its kinds may find different cells empty.
    populations = {kind: own._replace(contexts=first.contexts) for kind, own in populations.items()}
    variables: dict[str, Any] = {"context": first.contexts}
    for kind, population in populations.items():
        _require_speakers(_count_paired(population), kind)
        refuse_copies(population, speakers)
        variables |= model_variables(f"screen_{kind}", train_screen(population))
    validation = cross_validate(entry, populations, axes, search)
    variables |= scorer_variables(validation.scorers[frozenset()], validation.samples.vowels)
    variables["n_speakers"] = max(map(_count_paired, populations.values()))
    return validation, variables | _lengths(validation.samples)


def _count_paired(population: Population) -> int:
    known, questioned = (side.tokens[:, side.session].any(axis=(1, 3)) for side in population.sides)
    return int(np.any(known & questioned, axis=1).sum())


def _require_speakers(paired: int, kind: str) -> None:
    if paired < MIN_SPEAKERS:
        raise PcdcubeError(
            f"Too few speakers to validate a system: {paired} have the {kind} of a vowel on both "
            f"the known and the questioned side, and at least {MIN_SPEAKERS} are needed."
        )


def _lengths(samples: Compared) -> dict[str, Any]:
    """Give the range of the validated samples' tokens."""
    tokens = np.array([usable_tokens(samples.known), usable_tokens(samples.questioned)], np.int64)
    return {
        "fewest_tokens": ("side", [totals[totals > 0].min() for totals in tokens.sum(axis=2)]),
        "most_tokens": (("side", "vowel"), tokens.max(axis=1)),
    }


def _recognisers(members: xr.Dataset) -> dict[str, Any]:
    """Keep what tells `compare` that a sample holds the reference population's own speech."""
    return {
        "fingerprints": (("cell", "first_coef"), fingerprints(members)),
        "recording_hashes": ("recording", label_array(sorted(recording_hashes(members)))),
    }


def _trials(validation: CrossValidation, speakers: np.ndarray, repeats: np.ndarray) -> xr.DataArray:
    """Return every unbounded log10 LR, lazily."""
    samples = np.arange(len(speakers) * len(repeats)).reshape(len(speakers), len(repeats))
    samples = da.from_array(samples, (max(1, _SAMPLES_PER_CHUNK // len(repeats)), -1))
    inputs = samples, "ab", samples, "cd", delayed(validation, traverse=False), None
    log10_lr = da.blockwise(_block, "abcd", *inputs, meta=np.empty((0,) * 4, np.float32))
    if log10_lr.size <= _TRIALS_KEPT_IN_MEMORY:
        log10_lr = da.from_array(log10_lr.compute(), log10_lr.chunks)
    return xr.DataArray(log10_lr, list(zip(TRIAL_DIMS, [speakers, repeats] * 2, strict=True)))


def _block(rows: np.ndarray, columns: np.ndarray, validation: CrossValidation) -> np.ndarray:
    return validation.log10_lr(rows.ravel(), columns.ravel()).reshape(*rows.shape, *columns.shape)


def _tested(unbounded: xr.DataArray, speakers: int) -> xr.Dataset:
    limits = bounds_and_curves(unbounded.rename("log10_lr"), speakers)
    bounded = unbounded.clip(float(limits.log10_lr_lower), float(limits.log10_lr_upper))
    trials = {"log10_lr": bounded.rename("log10_lr"), "log10_lr_unbounded": unbounded}
    return xr.Dataset({**trials, **reported_figures(trials["log10_lr"]), **limits})


def _labelled(system: xr.Dataset, members: xr.Dataset, sides: Sides) -> xr.Dataset:
    """Keep each side's own speakers and repeats, and add its conditions and the speakers' facts."""
    for dim in SIDE_DIMS:
        system[f"side_{dim}"] = ("side", label_array(side[dim].item() for side in sides.cubes))
    coords: dict[Any, Any] = trial_coords(sides)
    require_free_names(members, [*system.variables, *system.dims, *coords])
    own = {d: coords[d].values for d in TRIAL_DIMS if not np.array_equal(coords[d], system[d])}
    coords |= {name: members[name].variable.compute() for name in speaker_facts(members)}
    coords |= {"side": label_array(SIDES), "coef": sides.known.coef.values}
    return system.sel(own).assign_coords(coords)
