import numpy as np
import pytest
import xarray as xr
from scipy import stats

import pcdcube as pc
from pcdcube.evidence.models.table import MODELS
from pcdcube.evidence.system import cross_validation, validation
from pcdcube.evidence.system.stored import LoadedSystem
from pcdcube.evidence.trials.metrics import measure
from pcdcube.features import population
from pcdcube.features.pooling import pool
from pcdcube.schema.dimensions import CELL_DIMS
from tests.oracles import plain_elub

SIDES = ("session=1,channel=mic", "session=2,channel=phone")


@pytest.fixture(scope="module")
def cube():
    return pc.simulate_cube(30, vowels=["a", "i"], speaker_effect=0.2, missing=0.3).compute()


@pytest.fixture(scope="module")
def system(cube):
    return pc.validate(cube, *SIDES).compute()


def classes(log10_lr):
    same = (log10_lr.known_speaker == log10_lr.questioned_speaker).broadcast_like(log10_lr).values
    return log10_lr.values[same], log10_lr.values[~same]


def with_wrong_speakers(cube):
    wrong = cube.copy(deep=True)
    for variable in wrong.data_vars.values():
        variable[:, 1] = np.roll(variable.values[:, 1], 1, axis=0)
    return wrong


def test_the_figures_describe_the_trials(system):
    same, different = classes(system.log10_lr)
    expected = measure(same, different)
    for name in ("cllr", "cllr_min", "eer", "n_same", "n_different"):
        assert system[name] == pytest.approx(expected[name], abs=1e-4)
    unbounded = classes(system.log10_lr_unbounded)
    assert system.cllr_unbounded == pytest.approx(measure(*unbounded)["cllr"], abs=1e-4)
    assert system.misleading_same == pytest.approx((same < 0).sum() / expected["n_same"])
    assert system.misleading_different == pytest.approx((different > 0).sum() / system.n_different)
    assert system.tippett_same.sel(threshold=1) == (unbounded[0] > 1).sum() / system.n_same
    lower, upper = plain_elub(*unbounded)
    assert system.log10_lr_lower == max(lower, -np.log10(30))
    assert system.log10_lr_upper == min(upper, np.log10(435))
    assert system.log10_lr.min() == pytest.approx(system.log10_lr_lower)


def test_the_interval_and_speakers_results_match_a_plain_calculation(system):
    lr, speakers = system.log10_lr.values, np.arange(30)

    def cllr(rows, columns, wanted=True):
        pairs, same = lr[rows][:, :, columns].swapaxes(1, 2), rows[:, None] == columns
        return measure(lr[rows, :, rows], pairs[~same & wanted])["cllr"]

    draws = np.random.default_rng(1).integers(30, size=(600, 30))
    interval = np.quantile([cllr(draw, draw) for draw in draws], [0.025, 0.975])
    np.testing.assert_allclose([system.cllr_low, system.cllr_high], interval, rtol=0.08)
    others = np.concatenate([lr[0, :, speakers[1:]].ravel(), lr[1:, :, 0].ravel()])
    assert system.speaker_cllr[0] == pytest.approx(measure(lr[0, :, 0], others)["cllr"], abs=1e-5)
    assert system.speaker_log10_lr_different[0] == pytest.approx(np.nanmean(others), abs=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": "mvkd", "features": "cepstra,formants"},
        {"model": "mvkd"},
        {"model": "gamma"},
        {"model": "lognormal"},
        {"bands": "sliding:1000:1000", "search": 2},
    ],
    ids=str,
)
def test_a_speakers_data_changes_no_model_that_scores_them(cube, options):
    """Models are the same for a whole fold, so the trials of its other speakers show any change."""
    changed = cube.copy(deep=True)
    changed.lpcc[0] = changed.lpcc[0] * 1.5 + 0.1
    changed.n_tokens[0] = changed.n_tokens[0] * 3
    before, after = (pc.validate(c, *SIDES, **options) for c in (cube, changed))
    moved = (abs(after.log10_lr_unbounded - before.log10_lr_unbounded) > 0).values[1:, :, 1:]
    moved = moved.any(axis=(1, 3))
    mates = (before.fold == before.fold[0]).values[1:]
    shared_models = mates[:, None] | mates
    assert not moved[shared_models].any()
    assert moved[~shared_models].mean() > 0.9


def test_sessions_of_the_wrong_speakers_give_no_evidence(cube):
    system = pc.validate(with_wrong_speakers(cube), *SIDES)
    assert 0.9 < system.cllr_unbounded < 1.2
    assert 0.9 < system.cllr < 1.2


def test_the_search_finds_the_band_that_holds_the_speakers():
    cube = pc.simulate_cube(40, vowels=["a", "i"], speaker_band=(2000, 3000))
    system = pc.validate(cube, *SIDES, bands="sliding:1000:1000", search=1)
    assert (system.fusion_weight > 0).values.tolist() == [[False, False, True, False]] * 2


def test_results_do_not_depend_on_blocks_or_layout(cube, system, monkeypatch):
    monkeypatch.setattr(validation, "_SAMPLES_PER_CHUNK", 24)
    monkeypatch.setattr(validation, "_TRIALS_KEPT_IN_MEMORY", 0)
    other = pc.validate(cube.chunk(speaker=7, context=1).transpose("coef", "vowel", ...), *SIDES)
    assert other.log10_lr.data.numblocks == (3, 1, 3, 1)
    xr.testing.assert_allclose(other, system, atol=1e-4)


@pytest.mark.parametrize("model", ["two-covariance", "mvkd"])
def test_results_do_not_depend_on_the_order_of_labels(model, monkeypatch):
    """So few samples are drawn, and contexts kept, that a choice by position would show."""
    monkeypatch.setattr(cross_validation, "_SAMPLES_PER_BLOCK", 3)
    monkeypatch.setattr(population, "MAX_CONTEXTS", 2)
    cube = pc.simulate_cube(20, vowels=["i", "a"], contexts=4, speaker_effect=0.2).compute()
    reversed_cube = cube.isel(dict.fromkeys(CELL_DIMS, slice(None, None, -1)))
    first, second = (pc.validate(c, *SIDES, model=model) for c in (cube, reversed_cube))
    assert first.vowel.values.tolist() == second.vowel.values.tolist()[::-1] == ["i", "a"]
    xr.testing.assert_equal(first, second.sel(vowel=first.vowel))
    first, second = (pc.evaluate(c, "full", *SIDES, model=model) for c in (cube, reversed_cube))
    xr.testing.assert_equal(first, second.sel(vowel=first.vowel))


@pytest.mark.parametrize("name", ["fold", "side", "cllr", "threshold", "model_cepstra_axis"])
def test_a_speaker_fact_is_not_overwritten(name):
    cube = pc.simulate_cube(10, vowels=["a"], repeats=1)
    with pytest.raises(pc.PcdcubeError, match=f"speaker fact {name}"):
        pc.validate(cube.assign_coords({name: ("speaker", np.arange(10))}), *SIDES, model="mvkd")


def test_kinds_of_feature_are_fused_band_after_band(cube):
    options = {"model": "mvkd", "bands": {"a": {"x": (0, 1500)}, "i": {"x": (2000, 3000)}}}
    fused = pc.validate(cube, *SIDES, features=["formants", "cepstra"], **options)
    assert fused.attrs["features"] == "cepstra,formants"
    assert fused.feature_kind.to_series().to_dict() == {"x": "cepstra", "F1-F3": "formants"}
    assert fused.band_hi.transpose("vowel", "band").values.tolist() == [[1500, 4000], [3000, 4000]]
    assert (fused.fusion_weight.sum("vowel") > 0).all()
    alone = pc.validate(cube, *SIDES, **options)
    xr.testing.assert_equal(fused.model_cepstra_projections, alone.model_cepstra_projections)


@pytest.mark.parametrize(
    ("family", "distribution"),
    [("gamma", stats.gamma), ("weibull", stats.weibull_min), ("lognormal", stats.lognorm)],
)
def test_a_model_of_distances_is_a_ratio_of_scipys_fits(family, distribution):
    cube = pc.simulate_cube(20, vowels=["a"], speaker_effect=0.2).compute()
    system = LoadedSystem.of(pc.validate(cube, *SIDES, model=family))
    distances = pc.pcd(cube, "full", *SIDES, context_weights="tokens").squeeze().compute()
    same, different = (distribution(*distribution.fit(d, floc=0)) for d in classes(distances))
    known, questioned = cube.sel(session="1", channel="mic"), cube.sel(session="2", channel="phone")
    samples = (
        pool(side.lpcc.values[:, 0] * cube.coef.values, side.n_tokens.values[:, 0], [])
        for side in (known, questioned)
    )
    found = system.scorer.models.by_kind["cepstra"].score(*samples).squeeze()
    d = distances.values[:, 0, :, 0]
    usual = (d > same.median()) & (d < different.median())
    np.testing.assert_allclose(
        found[usual], (same.logpdf(d) - different.logpdf(d))[usual], atol=0.02
    )


def test_a_corpus_needs_only_the_two_compared_conditions(cube, system):
    used = (cube.session == "1") == (cube.channel == "mic")
    sparse = cube.assign(lpcc=cube.lpcc.where(used), n_tokens=cube.n_tokens.where(used, 0))
    assert pc.validate(sparse, *SIDES).cllr < system.cllr + 0.15


def test_each_side_keeps_its_own_labels(cube):
    known = {"session": 1, "channel": "mic", "repeat": 2, "speaker": cube.speaker.values[5:]}
    system = pc.validate(cube, known, SIDES[1] + ",repeat=1")
    assert system.log10_lr.shape == (25, 1, 30, 1)
    assert system.log10_lr.count() == system.n_same + system.n_different


@pytest.mark.parametrize("model", MODELS)
def test_empty_vowels_and_speakers_with_one_side_are_no_trials(cube, model):
    gaps = (cube.vowel == "a") | (cube.speaker.isin(["s1", "s2", "s3"]) & (cube.session == "2"))
    holed = cube.assign(lpcc=cube.lpcc.where(~gaps), n_tokens=cube.n_tokens.where(~gaps, 0))
    system = pc.validate(holed, *SIDES, model=model)
    assert system.n_speakers == 27
    assert system.log10_lr.sel(questioned_speaker="s1").isnull().all()
    assert system.fusion_weight.sel(vowel="a") == 0 < system.fusion_weight.sel(vowel="i")
    assert system.cllr < 1


def test_one_token_for_each_vowel_and_session_is_enough():
    assert pc.validate(pc.simulate_cube(10, repeats=1, contexts=1), *SIDES).cllr < 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"leave_out": [f"s{n}" for n in range(1, 22)]}, "Too few speakers .* 9 have"),
        ({"leave_out": ["nobody"]}, "Cannot leave out nobody"),
        ({"questioned": "session=1,channel=phone"}, "Both sides are session 1"),
        ({"bands": "sliding:300:10"}, "too many"),
        ({"search": 2}, "Cannot search"),
        ({"model": "gamma", "features": "formants"}, "takes cepstra"),
        ({"model": "plda"}, "choose one of: two-covariance, mvkd"),
        ({"features": "cepstra,pitch"}, "'pitch'; choose one of: cepstra, formants"),
        ({"features": []}, "choose one of: cepstra"),
        (
            {
                "features": "cepstra,formants",
                "bands": {"a": {"F1-F3": (0, 900)}, "i": {"F1-F3": (0, 900)}},
            },
            "Two kinds",
        ),
    ],
)
def test_refusals(cube, options, message):
    with pytest.raises(pc.PcdcubeError, match=message):
        pc.validate(cube, **{"known": SIDES[0], "questioned": SIDES[1]} | options)


def test_tokens_on_both_sides_are_refused(cube):
    copied = cube.copy(deep=True)
    for variable in copied.data_vars.values():
        variable[3, 1, :, 1] = variable.values[3, 0, :, 0]
    with pytest.raises(pc.PcdcubeError, match="known s4 and questioned s4"):
        pc.validate(copied, *SIDES)


def test_an4(real_data):
    cube = pc.import_table(real_data / "an4_men_lpcc.csv", sample_rate=8000).compute()
    sides = ("session=1,channel=mic", "session=2,channel=gsm")
    assert pc.validate(cube, *sides).cllr_unbounded < 0.06
    assert 0.9 < pc.validate(with_wrong_speakers(cube), *sides).cllr_unbounded < 1.2
