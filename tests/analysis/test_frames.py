from itertools import product

import numpy as np
import pytest
import xarray as xr

import pcdcube as pc
from pcdcube.analysis.frames import MAX_TOKENS
from pcdcube.corpus.sound.steady_frames import steady_frames
from pcdcube.kernels.combinations import choose_candidates


def with_candidates(cube):
    cube = cube.compute()
    noise = np.random.default_rng(1).normal(0, 0.3, (*cube.n_tokens.shape, 4, 14))
    dims = (*cube.n_tokens.dims, "candidate", "coef")
    candidates = (cube.lpcc + xr.DataArray(noise, dims=dims) / cube.coef).transpose(*dims)
    return cube.assign(candidates=candidates.astype("f4"))


def brute_force(tokens, greatest):
    """Return the extreme combination of (token, candidate, feature), trying every one."""
    choices = np.array(list(product(range(tokens.shape[1]), repeat=len(tokens))))
    variances = tokens[np.arange(len(tokens)), choices].var(axis=1).sum(axis=-1)
    return choices[variances.argmax() if greatest else variances.argmin()]


@pytest.mark.parametrize("greatest", [False, True])
@pytest.mark.parametrize(("tokens", "count"), [(2, 4), (3, 1), (4, 4), (7, 4), (13, 2)])
def test_search_matches_brute_force(tokens, count, greatest):
    rng = np.random.default_rng(tokens)
    for width, apart in product((1, 3, 14), (0, 0.5, 3)):
        group = rng.normal(size=(tokens, count, width)) + rng.normal(0, apart, (tokens, 1, width))
        assert choose_candidates(group, greatest).tolist() == brute_force(group, greatest).tolist()


def test_search_finds_a_planted_combination_at_the_limit():
    rng = np.random.default_rng(0)
    group, planted = rng.normal(size=(MAX_TOKENS, 4, 14)), rng.integers(4, size=MAX_TOKENS)
    group[np.arange(MAX_TOKENS), planted] = rng.normal(size=14)
    assert choose_candidates(group, False).tolist() == planted.tolist()


@pytest.mark.parametrize("greatest", [False, True])
def test_a_lone_token_keeps_its_best_candidate(greatest):
    group = np.full((3, 4, 2), np.nan)
    group[1] = np.arange(8).reshape(4, 2)
    assert choose_candidates(group, greatest).tolist() == [0, 0, 0]


@pytest.mark.parametrize("variance", ["least", "greatest"])
def test_cube_matches_brute_force_with_missing_tokens(variance):
    cube = with_candidates(pc.simulate_cube(4, vowels=["a", "i"], contexts=2, missing=0.4))
    chosen = pc.select_frames(cube.chunk(speaker=3, coef=5).transpose(), variance)
    assert chosen.lpcc.chunks and chosen.attrs["frame_selection"] == variance
    assert "candidates" not in chosen
    chosen = chosen.compute()
    assert chosen.lpcc.isnull().equals(cube.lpcc.isnull())
    for speaker, channel, vowel in np.ndindex(4, 2, 2):
        cells = cube.candidates.values[speaker, :, :, channel, vowel].reshape(4, 2, 4, 14)
        filled = np.isfinite(cells).any(axis=(1, 2, 3))
        tokens = np.nanmean(cells[filled].astype(float), axis=1) * cube.coef.values
        picks = brute_force(tokens, variance == "greatest")
        found = chosen.lpcc.values[speaker, :, :, channel, vowel].reshape(4, 2, 14)[filled]
        np.testing.assert_array_equal(found, cells[filled][np.arange(len(picks)), :, picks])


def test_shuffling_removes_the_speaker_effect_and_leaves_the_bias():
    cube = with_candidates(pc.simulate_cube(150, channels=["mic"], vowels=["e"], contexts=1))
    cube = cube.assign_coords(age=("speaker", np.arange(150))).chunk(speaker=70)

    def f_ratio(variance, **options):
        return pc.fratio(pc.select_frames(cube, variance, **options)).f_ratio.values.item()

    low, high = (f_ratio(variance, shuffle_speakers=True) for variance in ("greatest", "least"))
    assert low < 0.9 < 1.1 < high < 2
    assert f_ratio("least") > 2 * high
    assert "age" not in pc.select_frames(cube, shuffle_speakers=True).coords


def test_scalar_slices_are_taken():
    cube = with_candidates(pc.simulate_cube(3))
    where = {"speaker": "s2", "vowel": "o"}
    whole = pc.select_frames(cube).lpcc.sel(where)
    np.testing.assert_array_equal(pc.select_frames(cube.sel(where)).lpcc.squeeze(), whole)


def test_refusals():
    with pytest.raises(pc.PcdcubeError, match="--candidates"):
        pc.select_frames(pc.simulate_cube(3))
    crowded = with_candidates(pc.simulate_cube(1, sessions=1, repeats=MAX_TOKENS + 1))
    with pytest.raises(pc.PcdcubeError, match=f"limit for frame selection is {MAX_TOKENS}"):
        pc.select_frames(crowded).compute()


@pytest.mark.parametrize("frames", [5, 40, 128])
def test_steady_frames_follow_their_definition(frames):
    cepstra = np.random.default_rng(frames).normal(size=(frames, 14))
    distances = (((cepstra[:, None] - cepstra) * np.arange(1, 15)) ** 2).sum(axis=-1)
    costs = [sum(sorted(row)[: frames // 2 + 1]) for row in distances]
    assert steady_frames(cepstra).tolist() == np.argsort(costs)[:4].tolist()


def test_steady_frames_lie_on_the_plateau_of_a_long_glide():
    track = np.r_[np.zeros(500), np.linspace(0.01, 5, 500)][:, None]
    assert (steady_frames(track) < 500).all()


def test_a_short_token_repeats_its_frames():
    assert steady_frames(np.ones((1, 14))).tolist() == [0, 0, 0, 0]


def test_selected_frames_never_reach_a_likelihood_ratio(tmp_path):
    pc.save(pc.select_frames(with_candidates(pc.simulate_cube(30))), tmp_path / "least.zarr")
    cube = pc.open_cube(tmp_path / "least.zarr")
    sides = {"known": "session=1,channel=mic", "questioned": "session=2,channel=phone"}
    for compute in (pc.pcd, pc.evaluate):
        with pytest.raises(pc.PcdcubeError, match="frames"):
            compute(cube, bands="full", **sides)
