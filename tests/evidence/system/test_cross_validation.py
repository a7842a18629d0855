from functools import partial

import numpy as np
import pytest

from pcdcube.evidence.models.table import MODELS
from pcdcube.evidence.system import fusion_trials
from tests.evidence.system.kit import (
    cllr_of,
    cross_validated,
    emptied,
    folds_of,
    small_cube,
    trials_of,
)


@pytest.fixture(scope="module")
def cube():
    return small_cube(30, order=10, missing=0.2)


@pytest.mark.parametrize(
    "options",
    [
        *({"model": model} for model in MODELS),
        {"model": "mvkd", "kinds": ["cepstra", "formants"]},
        {"model": "two-covariance", "bands": "sliding:1000:1000", "search": 2},
    ],
    ids=lambda options: " ".join(map(str, options.values())),
)
def test_a_speakers_data_changes_no_model_that_scores_them(cube, options):
    """Models are the same for a whole fold, so the trials of its other speakers show any change.

    The change is mild in one repeat and wild in the other, so that the screens have work too.
    """
    changed = cube.copy(deep=True)
    changed.lpcc[0, :, 0] = changed.lpcc[0, :, 0] * 1.2 + 0.02
    changed.lpcc[0, 0, 1] *= -6
    changed.lpcc[0, 1, 1, :, 0] = -99
    changed.n_tokens[0] *= 3
    changed = emptied(changed, (cube.speaker == "s1") & (cube.context == "c1"))
    before, after = (trials_of(own, **options)[1:, :, 1:] for own in (cube, changed))
    moved = ~np.isclose(before, after, rtol=0, atol=0, equal_nan=True).all(axis=(1, 3))
    folds = folds_of(cube).values
    mates = folds[1:] == folds[0]
    shared_models = mates[:, None] | mates
    assert mates.any() and not moved[shared_models].any()
    assert moved[~shared_models].mean() > 0.9


def test_pairs_across_sexes_are_no_trials_and_do_not_calibrate(cube, monkeypatch):
    """An unknown sex, 0, pairs with either."""
    sexes = np.resize([1, 2, 1, 2, 0], 30)
    across = sexes[:, None] * sexes == 2
    before = trials_of(cube, "two-covariance", sexes=sexes)
    np.testing.assert_array_equal(np.isnan(before).all(axis=(1, 3)), across)

    pairs, blocks = [], fusion_trials._blocks

    def recorded(reference, folds, rows, columns):
        for block in blocks(reference, folds, rows, columns):
            known, questioned = block.different
            pairs.extend(sexes[rows[known]] * sexes[columns[questioned]])
            yield block

    monkeypatch.setattr(fusion_trials, "_blocks", recorded)
    cross_validated(cube, "two-covariance", sexes=sexes)
    assert set(pairs) == {0, 1, 4}


def test_the_search_finds_the_band_that_holds_the_speakers():
    cube = small_cube(40, order=14, speaker_band=(2000, 3000))
    found = cross_validated(cube, "two-covariance", bands="sliding:1000:1000", search=1)
    assert (found.scorers[frozenset()].fusion.weights > 0).tolist() == [0, 0, 1, 0] * 2


def with_a_constant_coefficient(cube):
    return cube.assign(lpcc=cube.lpcc.where(cube.coef < 10, 0))


def with_only_the_compared_conditions(cube):
    return emptied(cube, (cube.session == "1") != (cube.channel == "mic"))


@pytest.mark.parametrize(
    "change",
    [with_a_constant_coefficient, with_only_the_compared_conditions],
    ids=lambda change: change.__name__,
)
def test_these_cost_little(cube, usual_cllr, change):
    assert cllr_of(trials_of(change(cube))) < usual_cllr + 0.1


@pytest.fixture(scope="module")
def usual_cllr(cube):
    return cllr_of(trials_of(cube))


def test_huge_counts_of_tokens_give_no_wild_ratios(cube):
    """Cells that vary as single tokens do, yet claim a million, leave the system nothing to say."""
    huge = cube.assign(n_tokens=cube.n_tokens * 10**6)
    assert cllr_of(trials_of(huge)) < 1.02


@pytest.mark.parametrize("model", ["two-covariance", "mvkd", "gamma"])
def test_empty_vowels_and_speakers_with_one_side_are_no_trials(cube, model):
    lacks_a_side = cube.speaker.isin(["s1", "s2", "s3"]) & (cube.session == "2")
    found = cross_validated(emptied(cube, (cube.vowel == "a") | lacks_a_side), model)
    log10_lr = partial(found.log10_lr, np.arange(60))
    assert np.isnan(log10_lr(np.arange(6))).all()
    assert cllr_of(log10_lr(np.arange(60)).reshape(30, 2, 30, 2)) < 1
    absent, present = found.scorers[frozenset()].fusion.weights
    assert absent == 0 < present
