"""docs/method.md is enough to reproduce the default system's numbers.

`method_page` follows the page. If a test here fails after a change to the system, mend the page
first, and then `method_page` from the page.
"""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag

import pcdcube as pc
from tests.evidence import method_page as page

RATE, SESSIONS, CHANNELS = 8000, ("1", "2"), ("mic", "phone")
# The cube has its vowels in another order, so that the system's `places` matter.
VOWELS = ["a", "i", "u"]
CONTEXTS = ["c1", "c2", "c3"]
#: pcdcube scores in float32.
LOG10_LR_TOLERANCE = 1e-3


@pytest.fixture(scope="module")
def cube():
    """Synthetic speakers with gaps, unequal counts and wrong cells. s1 and s2 are for cases."""
    cube = pc.simulate_cube(22, vowels=["u", "a", "i"], missing=0.2, seed=3).compute()
    random = np.random.default_rng(0)
    cells, tokens = cube.lpcc.values, cube.n_tokens.values
    tokens *= random.integers(1, 5, tokens[:, :, :, :1].shape, tokens.dtype)
    # From barely to wholly another vowel, a pause or noise, so that cells lie near every limit.
    for speaker, amount in enumerate(np.linspace(0.1, 1, 20), start=2):
        own = cells[speaker]
        own[0, 0, :, 0, 0] += amount * (
            np.nanmean(cells[..., 1, :, :], (0, 1, 2, 3, 4)) - own[0, 0, :, 0, 0]
        )
        own[0, 1, :, 1, 1] *= 1 - amount / 2
        own[1, 0, :, 2, 2] += 4 * amount**2 * random.normal(size=(2, 14)) / cube.coef.values
    cells[3, 1, 0, :, 2, 1], tokens[3, 1, 0, :, 2, 1] = -99, 1
    tokens[4, 1, 1, :, 0] = tokens[6, 0, 0, :, 1] = 0  # samples that lack a vowel
    tokens[7, 0, 0] = 0  # a missing first repeat
    cells[tokens == 0] = np.nan
    cube.n_frames.values[:] = tokens * random.integers(15, 40, tokens.shape)
    return cube


@pytest.fixture(scope="module")
def system(cube):
    sides = [{"session": s, "channel": c} for s, c in zip(SESSIONS, CHANNELS, strict=True)]
    return pc.validate(cube, *sides, leave_out=["s1", "s2"]).compute()


def samples_of(cube, channels):
    """List a cube's samples in order of speaker, session, side and repeat."""
    cube = cube.sel(vowel=VOWELS, channel=list(channels))
    cube = cube.transpose("speaker", "session", "channel", "repeat", "vowel", "context", "coef")
    cells, tokens = np.nan_to_num(cube.lpcc.values) * cube.coef.values, cube.n_tokens.values
    return [
        page.Sample(cells[at], tokens[at], *at)
        for at in np.ndindex(tokens.shape[:4])
        if tokens[at].any()
    ]


@pytest.fixture(scope="module")
def population(cube):
    return samples_of(cube.drop_sel(speaker=["s1", "s2"]), CHANNELS)


@pytest.fixture(scope="module")
def folds(population):
    return page.make_folds(population, RATE)


def train(folds):
    """Return the screen, the model and the fusion."""
    trials = page.calibration_trials(folds, sessions=(0, 1), rate=RATE)
    return page.train_screen(folds), page.train_model(folds), page.fit_fusion(*trials)


@pytest.fixture(scope="module")
def trained(folds):
    return train(folds)


def stored_model(system, prefix):
    arrays = system.sortby(f"{prefix}_places").squeeze([f"{prefix}_stack", f"{prefix}_band"])
    assert arrays.vowel.values.tolist() == VOWELS
    return page.Model(*(arrays[f"{prefix}_{n}"].values.astype(float) for n in page.Model._fields))


@pytest.fixture(scope="module")
def stored(system):
    """The screen, the model and the fusion, as the system holds them."""
    own = system.sel(vowel=VOWELS, band="full")
    screen = page.Screen(own.token_screen_centres.values, own.token_screen_whitening.values)
    fusion = np.array([own.fusion_weight.values[0], own.fusion_offset.values[0]])
    return screen, stored_model(system, "model_cepstra"), fusion


def side_of(cube, speaker, side, repeats=("1",)):
    chosen = {"speaker": [speaker], "session": [SESSIONS[side]], "channel": [CHANNELS[side]]}
    return cube.sel(chosen).sel(repeat=list(repeats)).copy(deep=True)


def with_faults(sample):
    """Take away one vowel, put a missing-value code in one cell, and rename a context."""
    sample.lpcc.loc[{"vowel": "i"}] = np.nan
    sample.lpcc.loc[{"vowel": "a", "context": "c1", "repeat": "1"}] = -99
    for counts in sample.n_tokens, sample.n_frames:
        counts.loc[{"vowel": "i"}] = 0
        counts.loc[{"vowel": "a", "context": "c1", "repeat": "1"}] = 1
    return sample.assign_coords(context=["c1", "c2", "unknown"])


def in_conditions(sample, component, seed):
    """Put every cell through one draw of a component's conditions."""
    k = sample.coef.values
    x = np.nan_to_num(sample.lpcc.values * k).reshape(1, -1, len(k))
    change = page.simulated_change(x, page.COMPONENTS[component], page.rs(seed), RATE) / k
    return sample.assign(lpcc=sample.lpcc + change.reshape(sample.lpcc.shape).astype("float32"))


def repeated(sample, times):
    return sample.assign(n_tokens=sample.n_tokens * times, n_frames=sample.n_frames * times)


@pytest.fixture(scope="module")
def cases(cube, system):
    """By name: the two samples, and what `compare` makes of them."""
    both = ("1", "2")
    known, questioned = side_of(cube, "s1", 0), side_of(cube, "s1", 1)
    pairs = {
        "one speaker": (known, questioned),
        "two speakers": (known, side_of(cube, "s2", 1)),
        "long": (repeated(side_of(cube, "s2", 0, both), 3), side_of(cube, "s2", 1, both)),
        "faulty": (known, with_faults(side_of(cube, "s1", 1, both))),
        "noise": (known, in_conditions(questioned, component=2, seed=2)),
        "a shared line": [in_conditions(s, component=3, seed=2) for s in (known, questioned)],
    }
    return {name: (pair, pc.compare(system, *pair)) for name, pair in pairs.items()}


def pooled_sides(pair, system, screen, model, *, limited=True):
    sides = []
    for side, cube in enumerate(pair):
        is_listed = np.isin(cube.context, CONTEXTS)[:, None]
        own = model._replace(context_effects=model.context_effects * is_listed)
        most = system.most_tokens.sel(vowel=VOWELS).values[side] if limited else np.inf
        sides.append(page.pool_for_case(samples_of(cube, [CHANNELS[side]]), screen, own, most))
    return sides


def test_a_case_follows_from_the_stored_arrays(system, stored, cases):
    screen, model, fusion = stored
    for name, (pair, case) in cases.items():
        sides = pooled_sides(pair, system, screen, model)
        unbounded = page.log10_lr(*sides, model, fusion)
        assert_allclose(unbounded, case.log10_lr_unbounded, atol=1e-4, err_msg=name)
        shares = page.shapley_values(*sides, model, fusion) * case.log10_lr.item() / unbounded
        assert_allclose(shares, case.share.sel(vowel=VOWELS, band="full"), atol=1e-4, err_msg=name)


def test_the_cases_hold_what_they_are_meant_to(system, cases):
    (_, faulty), (_, long) = cases["faulty"], cases["long"]
    assert faulty.questioned_set_aside.sel(vowel="a") > 0
    assert faulty.questioned_tokens.sel(vowel="i") == 0
    assert (long.known_tokens > system.most_tokens.sel(side="known")).any()
    assert system.speaker_tokens_set_aside.sum() > 10


def test_the_screen_follows_from_the_cube(system, stored, folds, trained):
    assert_array_equal(page.fold_numbers(20), system.fold)
    (screen, _, _), (expected, _, _) = trained, stored
    assert_allclose(screen.centres, expected.centres, atol=1e-5)
    assert_allclose(screen.whitening, expected.whitening, atol=1e-5)
    for side in 0, 1:
        compared = [s for fold in folds for s in fold.samples if s.session == s.side == side]
        most = np.max([s.tokens.sum(axis=1) for s in compared], axis=0)
        assert_array_equal(most, system.most_tokens.sel(vowel=VOWELS)[side])


def in_features(model):
    """Undo the projections, and the choice of eigenvectors, which change no score."""
    back = np.linalg.inv(block_diag(*model.projections))
    return {
        "context effects": model.context_effects,
        "W": back @ back.T,
        "means": model.means @ back.T,
        "covariances": back @ model.covariances @ back.T,
        "loadings": back @ model.loadings @ model.loadings[0].T @ back.T,
    }


def test_the_model_follows_from_the_cube(stored, trained):
    (_, model, _), (_, expected, _) = trained, stored
    for name, values in in_features(expected).items():
        assert_allclose(in_features(model)[name], values, atol=1e-5, err_msg=name)


def test_the_calibration_follows_from_the_cube(stored, trained):
    (_, _, fusion), (_, _, expected) = trained, stored
    assert_allclose(fusion, expected, atol=2e-5)


def test_a_case_follows_from_the_cube(system, trained, cases):
    screen, model, fusion = trained
    for name, (pair, case) in cases.items():
        unbounded = page.log10_lr(*pooled_sides(pair, system, screen, model), model, fusion)
        assert_allclose(unbounded, case.log10_lr_unbounded, atol=LOG10_LR_TOLERANCE, err_msg=name)


def test_validation_trials_follow_from_the_other_folds(system, population, folds):
    left_out = folds[2], folds[7]
    screen, model, fusion = train([fold for fold in folds if fold.number not in (2, 7)])
    known, questioned = (
        [s for s in population if s.session == s.side == side and s.speaker in fold.speakers]
        for side, fold in enumerate(left_out)
    )
    assert len(known) * len(questioned) >= 12
    for k, q in product(known, questioned):
        sides = [page.pool_for_case([sample], screen, model) for sample in (k, q)]
        expected = system.log10_lr_unbounded.values[k.speaker, k.repeat, q.speaker, q.repeat]
        assert_allclose(page.log10_lr(*sides, model, fusion), expected, atol=LOG10_LR_TOLERANCE)


def test_the_bounds_and_the_interval_follow_from_the_trials(system):
    assert not system.speaker_shares_voice.any()
    trials = page.Trials.of(system.log10_lr_unbounded.values)
    bounds = page.bounds(trials)
    assert_allclose(bounds, [system.log10_lr_lower, system.log10_lr_upper], atol=1e-9)
    assert_allclose(page.interval(trials, *bounds), [system.cllr_low, system.cllr_high], atol=1e-5)


def test_the_bounds_of_a_case_follow_from_the_stress_trials(system, stored, cases):
    (screen, _, _), likeness = stored, stored_model(system, "likeness")
    centres = system.likeness_centres.sel(vowel=VOWELS).values
    limits, changed_sides = system.likeness_changed_limit.values, set()
    for name, (pair, case) in cases.items():
        known, questioned = pooled_sides(pair, system, screen, likeness, limited=False)
        speech = page.reliability(known.tokens) @ page.reliability(questioned.tokens)
        length = np.abs(np.log(system.stress_speech.values / speech)).argmin()
        standings = [
            page.standing(pooled, side, likeness, centres, limits[side])
            for side, pooled in enumerate(pooled_sides(pair, system, screen, likeness))
        ]
        changed = [own.conditions for own in standings if own.changed]
        changed_sides.add(len(changed))
        trials = system.isel(stress_length=length).sel(stress_condition=changed or ["as validated"])
        trials = trials.isel(stress_condition=trials.stress_cllr.values.argmax())
        stress_bounds = [trials.stress_log10_lr_lower.item(), trials.stress_log10_lr_upper.item()]
        held = np.clip(stress_bounds, system.log10_lr_lower.item(), system.log10_lr_upper.item())
        bounds = page.narrowed(*held, *standings)
        assert_allclose(bounds, [case.log10_lr_lower, case.log10_lr_upper], err_msg=name)
        assert case.log10_lr == np.clip(case.log10_lr_unbounded.item(), *bounds)
    assert changed_sides == {0, 1, 2}
