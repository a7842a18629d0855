"""Small references, and the steps of `validate` one by one, which cost far less than all."""

import numpy as np

import pcdcube as pc
from pcdcube.evidence.models.table import MODELS
from pcdcube.evidence.system.cross_validation import cross_validate
from pcdcube.evidence.system.reference import Reference
from pcdcube.evidence.trials.folds import assign_folds
from pcdcube.evidence.trials.metrics import measure
from pcdcube.features.kinds import CEPSTRA, FEATURE_KINDS, feature_bands, feature_cells
from pcdcube.features.population import Population, Side

SIDES = ("session=1,channel=mic", "session=2,channel=phone")


def small_cube(speakers=20, **options):
    return pc.simulate_cube(speakers, **{"vowels": ["a", "i"], "order": 8} | options).compute()


def emptied(cube, gaps):
    return cube.assign(lpcc=cube.lpcc.where(~gaps), n_tokens=cube.n_tokens.where(~gaps, 0))


def folds_of(cube):
    return assign_folds(cube.speaker.values).sel(speaker=cube.speaker.values)


def reference_of(cube, kinds=(CEPSTRA,), sexes=None):
    """The reference for `SIDES`."""
    populations = {}
    for kind in {CEPSTRA, *kinds}:
        tables = (feature_cells(cube.sel(channel=[name]), kind) for name in ("mic", "phone"))
        sides = (Side.of(t.cells.values, t.tokens.values, n) for n, t in enumerate(tables))
        simulator_of = FEATURE_KINDS[kind].simulator
        simulator = simulator_of and simulator_of(cube.attrs, cube.coef.values)
        populations[kind] = Population.of(*sides, folds_of(cube).values, simulator)
    return Reference.of(populations, np.zeros(cube.speaker.size, int) if sexes is None else sexes)


def cross_validated(cube, model="joint", kinds=(CEPSTRA,), bands=None, search=None, sexes=None):
    entry = MODELS[model]
    one_side = cube.isel(channel=[0])
    axes = feature_bands(one_side, bands, kinds, distances=entry.scores_distances).axes
    return cross_validate(entry, reference_of(cube, kinds, sexes), axes, search)


def trials_of(cube, *arguments, **options):
    """Unbounded log10 LRs over (speaker, repeat, speaker, repeat)."""
    shape = cube.speaker.size, cube.repeat.size
    samples = np.arange(np.prod(shape))
    log10_lr = cross_validated(cube, *arguments, **options).log10_lr(samples, samples)
    return log10_lr.reshape(*shape, *shape)


def classes(log10_lr):
    """Split trials (speaker, repeat, speaker, repeat) into the same- and different-speaker ones."""
    by_pair = np.asarray(log10_lr).swapaxes(1, 2)
    is_same = np.eye(len(by_pair), dtype=bool)
    return by_pair[is_same].ravel(), by_pair[~is_same].ravel()


def cllr_of(log10_lr):
    return measure(*classes(log10_lr))["cllr"]
