"""Checks of distances and likelihood ratios (Kinoshita, Osanai & Clermont 2018, sections 2.5-3).

Each reduces the four trial dimensions lazily, and keeps any others. Of a large corpus it uses
every same-speaker trial, and a seeded draw of the different-speaker ones.
"""

import itertools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from pcdcube.errors import PcdcubeError, require_choice
from pcdcube.evidence.models.distributions import FAMILIES, fit_distribution
from pcdcube.evidence.trials.calibration import fit_fusion
from pcdcube.evidence.trials.labelling import trial_array
from pcdcube.evidence.trials.metrics import LN10, cllr_cost, measure
from pcdcube.evidence.trials.tiles import split_classes
from pcdcube.labels import natural_order
from pcdcube.schema.dimensions import label_array
from pcdcube.schema.stamps import inherited_attrs, stamp

#: About the most trials of one vowel and band that a check uses.
MOST_TRIALS = 400_000
#: The most sets of speakers that `removal_check` removes.
MAX_REMOVALS = 1000

TRIAL_KINDS = label_array(["same", "different"])

# Refits treat distances within 0.5% of each other as equal.
_BINS_PER_E = 200


def distribution_fits(distances: xr.DataArray | xr.Dataset) -> xr.Dataset:
    """Fit a normal, gamma, Weibull and log-normal distribution to each kind of trial.

    Returns `aic` and `bic` (see `fit_distribution`) over (..., trial_kind, distribution), NaN
    where there are too few trials, and `n_trials`.

    >>> import pcdcube as pc
    >>> d = pc.pcd(pc.simulate_cube(20), "full", "session=1,channel=mic", "session=2,channel=mic")
    >>> distribution_fits(d).aic.dims
    ('vowel', 'band', 'trial_kind', 'distribution')
    """
    pairs = _Pairs.of(distances, "pcd")
    labels = {"trial_kind": TRIAL_KINDS, "distribution": label_array(FAMILIES)}
    result = pairs.reduce(_fits, ["aic", "bic", "n_trials"], labels)
    result["n_trials"] = result.n_trials.isel(distribution=0, drop=True).astype(np.int64)
    return stamp(result, "distribution_fits", pairs.attrs)


def lr_correlations(log10_lr: xr.DataArray | xr.Dataset) -> xr.Dataset:
    """Correlate the log LRs of each pair of bands. A sum of them assumes that r is 0.

    Returns Pearson's `correlation` over (..., trial_kind, band_pair).

    >>> import pcdcube as pc
    >>> d = pc.pcd(pc.simulate_cube(20), "kinoshita2018", "session=1,channel=mic",
    ...            "session=2,channel=phone")
    >>> lr_correlations(pc.likelihood_ratios(d)).band_pair.values.tolist()
    ['subF1 & subF2', 'subF1 & subF3', 'subF2 & subF3']
    """
    pairs = _Pairs.of(log10_lr, "log10_lr")
    if pairs.scores.sizes.get("band", 1) < 2:
        raise PcdcubeError("Correlations need the likelihood ratios of two or more bands.")
    names = map(" & ".join, itertools.combinations(pairs.scores.band.values, 2))
    labels = {"trial_kind": TRIAL_KINDS, "band_pair": label_array(names)}
    result = pairs.reduce(_correlations, ["correlation"], labels, together=("band",))
    return stamp(result, "lr_correlations", pairs.attrs)


def calibration_check(log10_lr: xr.DataArray | xr.Dataset, *, seed: int = 0) -> xr.Dataset:
    """Fit a logistic calibration to a random half of each kind of trial, and test on the rest.

    Returns `cllr_before` and `cllr_after` of the tested half, in bits. The halves share speakers.

    >>> import pcdcube as pc
    >>> d = pc.pcd(pc.simulate_cube(20), "full", "session=1,channel=mic", "session=2,channel=mic")
    >>> check = calibration_check(pc.likelihood_ratios(d) + 3)
    >>> bool((check.cllr_after < check.cllr_before).all())
    True
    """
    pairs = _Pairs.of(log10_lr, "log10_lr")
    result = pairs.reduce(_calibrated_costs, ["cllr_before", "cllr_after"], {}, seed=seed)
    return stamp(result, "calibration_check", pairs.attrs, halving_seed=seed)


def removal_check(
    distances: xr.DataArray | xr.Dataset,
    *,
    removed: int = 6,
    removals: int = 100,
    model: str = "gamma",
    seed: int = 0,
) -> xr.Dataset:
    """Measure what pooled fits gain from having seen the speakers whom they score.

    For each of `removals` random sets of `removed` speakers, every trial that involves one of
    them is scored twice: by fits to all trials, and by fits to the other trials.

    Returns those trials' `cllr_seen` and `cllr_unseen` in bits, and their mean absolute
    `log10_lr_shift`, over (..., removal).

    >>> import pcdcube as pc
    >>> d = pc.pcd(pc.simulate_cube(20), "full", "session=1,channel=mic", "session=2,channel=mic")
    >>> removal_check(d, removals=10).cllr_unseen.shape
    (5, 1, 10)
    """
    require_choice("model", model, FAMILIES)
    pairs = _Pairs.of(distances, "pcd")
    speakers = np.unique(pairs.known[pairs.is_same])
    if not (1 <= removed <= len(speakers) - 2 and 1 <= removals <= MAX_REMOVALS):
        raise PcdcubeError(
            f"Cannot remove {removed} of {len(speakers)} speakers {removals} times: two speakers "
            f"must remain, and the limit is {MAX_REMOVALS:,} times."
        )
    rng = np.random.default_rng(seed)
    sets = [rng.choice(speakers, removed, replace=False) for _ in range(removals)]
    names = ["cllr_seen", "cllr_unseen", "log10_lr_shift"]
    labels = {"removal": np.arange(1, removals + 1)}
    left_out = [pairs.involving(chosen) for chosen in sets]
    result = pairs.reduce(_removal_costs, names, labels, left_out=left_out, model=model)
    settings = {"model": model, "speakers_removed": removed, "removal_seed": seed}
    return stamp(result, "removal_check", pairs.attrs, **settings)


class _Pairs(NamedTuple):
    """Scores over (..., pair, repeats), and each pair's two speakers as numbers."""

    scores: xr.DataArray
    known: np.ndarray
    questioned: np.ndarray
    attrs: dict[str, Any]

    @classmethod
    def of(cls, data: xr.DataArray | xr.Dataset, name: str) -> "_Pairs":
        trials = trial_array(data, name)
        for dim in ("known_speaker", "questioned_speaker"):  # so that draws go by label
            if (ordered := natural_order(trials[dim].values)) != list(trials[dim].values):
                trials = trials.sel({dim: ordered})
        labels = np.concatenate([trials.known_speaker, trials.questioned_speaker])
        numbers, _ = pd.factorize(labels, sort=True)
        known, questioned = np.split(numbers, [trials.sizes["known_speaker"]])
        repeats = trials.sizes["known_repeat"] * trials.sizes["questioned_repeat"]
        partners = _partners(known, questioned, repeats)
        kept = trials.dims[:-4]
        coords = {n: c.variable for n, c in trials.coords.items() if set(c.dims) <= set(kept)}
        paired = _paired(da.asarray(trials.data), partners)
        scores = xr.DataArray(paired, coords, (*kept, "pair", "repeats"))
        first = np.repeat(known, partners.shape[1])
        return cls(scores, first, questioned[partners].ravel(), inherited_attrs(trials))

    @property
    def is_same(self) -> np.ndarray:
        return self.known == self.questioned

    def involving(self, speakers: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.known, speakers) | np.isin(self.questioned, speakers))

    def reduce(
        self,
        check: Callable[..., Any],
        names: list[str],
        labels: dict[str, np.ndarray],
        together: tuple[str, ...] = (),
        **options: Any,
    ) -> xr.Dataset:
        """Call check(scores, is_same) on each slice; it returns values over (name, *labels)."""
        core = [*together, "pair", "repeats"]
        sizes = {"name": len(names)} | {dim: len(values) for dim, values in labels.items()}
        values = xr.apply_ufunc(
            check,
            self.scores.chunk({dim: -1 if dim in core else 1 for dim in self.scores.dims}),
            kwargs={"is_same": self.is_same, **options},
            input_core_dims=[core],
            output_core_dims=[list(sizes)],
            vectorize=True,
            dask="parallelized",
            output_dtypes=[float],
            dask_gufunc_kwargs={"output_sizes": sizes},
            keep_attrs=False,
        )
        return values.assign_coords(labels | {"name": names}).to_dataset("name")


def _partners(known: np.ndarray, questioned: np.ndarray, repeats: int) -> np.ndarray:
    """Give each known speaker their own column, and those at a few random distances from it."""
    count = max(2, MOST_TRIALS // (len(known) * repeats))
    if count >= len(questioned):
        return np.tile(np.arange(len(questioned)), (len(known), 1))
    own = pd.Index(questioned).get_indexer(known)
    start = np.where(own >= 0, own, np.arange(len(known)))
    offsets = 1 + np.random.default_rng(0).permutation(len(questioned) - 1)[: count - 1]
    return (start[:, None] + np.r_[0, offsets]) % len(questioned)


def _paired(trials: da.Array, partners: np.ndarray) -> da.Array:
    trials = trials.rechunk({-3: -1, -2: -1, -1: -1}, method="tasks")
    outer = tuple(range(trials.ndim - 4))
    return da.blockwise(
        _paired_block,
        (*outer, -4, -3),
        *(trials, (*outer, -4, -3, -2, -1)),
        *(da.from_array(partners, (trials.chunks[-4], -1)), (-4, -5)),
        adjust_chunks={-4: lambda n: n * partners.shape[1], -3: lambda n: n * trials.shape[-1]},
        concatenate=True,
        meta=np.empty((0,) * (trials.ndim - 2), trials.dtype),
    )


def _paired_block(trials: np.ndarray, partners: np.ndarray) -> np.ndarray:
    chosen = trials.swapaxes(-3, -2)[..., np.arange(len(partners))[:, None], partners, :, :]
    return chosen.reshape(*trials.shape[:-4], partners.size, -1)


def _fits(distances: np.ndarray, is_same: np.ndarray) -> np.ndarray:
    aic, bic, n_trials = found = np.full((3, len(TRIAL_KINDS), len(FAMILIES)), np.nan)
    for kind, values in enumerate(split_classes(distances, is_same)):
        n_trials[kind] = len(values)
        if len(values) > 1:
            fits = [fit_distribution(values, model) for model in FAMILIES]
            aic[kind], bic[kind] = [fit.aic for fit in fits], [fit.bic for fit in fits]
    return found


def _correlations(log10_lr: np.ndarray, is_same: np.ndarray) -> np.ndarray:
    kinds = (log10_lr[:, chosen].reshape(len(log10_lr), -1) for chosen in (is_same, ~is_same))
    matrices = np.array([pd.DataFrame(trials.T).corr(min_periods=3) for trials in kinds])
    return matrices[None, :, *np.triu_indices(len(log10_lr), 1)]


def _calibrated_costs(log10_lr: np.ndarray, is_same: np.ndarray, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    halves = (np.array_split(rng.permutation(kind), 2) for kind in split_classes(log10_lr, is_same))
    trained, tested = zip(*halves, strict=True)
    with suppress(PcdcubeError):  # there is no trial of one kind, or an infinite LR
        calibrated = map(fit_fusion(*trained).log10_lr, tested)
        return np.array([measure(*tested)["cllr"], measure(*calibrated)["cllr"]])
    return np.full(2, np.nan)


def _removal_costs(
    distances: np.ndarray, is_same: np.ndarray, left_out: list[np.ndarray], model: str
) -> np.ndarray:
    if not (distances > 0).any():
        return np.full((3, len(left_out)), np.nan)
    points, everyone, tested = _binned(distances, is_same, left_out)
    family = FAMILIES[model]

    def log10_lr(counts: np.ndarray) -> np.ndarray:
        fits = family.fit(points, counts / counts.sum(axis=-1, keepdims=True))
        same, different = np.split(family.log_pdf(points, *np.split(fits, 2, axis=-1)), 2, axis=-2)
        return (same - different) / LN10

    def mean(values: np.ndarray) -> np.ndarray:
        """Average over the tested trials of each kind, and then over the two kinds."""
        sums = np.where(tested > 0, values * tested, 0).sum(axis=-1)
        return (sums / tested.sum(axis=-1)).mean(axis=-1)

    with np.errstate(all="ignore"):  # too few trials give NaN
        seen, unseen = log10_lr(everyone), log10_lr(everyone - tested)
        costs = [mean(cllr_cost(lr, TRIAL_KINDS[:, None] == "same")) for lr in (seen, unseen)]
        return np.array([*costs, mean(abs(unseen - seen))])


def _binned(
    distances: np.ndarray, is_same: np.ndarray, subsets: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return bins' centres, and the counts over (kind, bin) of all pairs and of each subset."""
    steps = np.round(np.log(np.where(distances > 0, distances, np.nan)) * _BINS_PER_E)
    first, count = np.nanmin(steps), int(np.nanmax(steps) - np.nanmin(steps)) + 1
    # One run of bins for each kind of trial, and then one bin for the missing ones.
    bins = np.nan_to_num(steps - first + count * ~is_same[:, None], nan=2 * count).astype(np.intp)

    def counts(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(chosen.ravel(), minlength=2 * count + 1)[:-1].reshape(2, count)

    everyone = counts(bins)
    used = np.flatnonzero(everyone.any(axis=0))
    centres = np.exp((first + used.astype(float)) / _BINS_PER_E)
    return centres, everyone[:, used], np.array([counts(bins[pairs])[:, used] for pairs in subsets])
