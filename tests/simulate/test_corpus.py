import numpy as np
import pytest
import xarray as xr

import pcdcube as pc
from pcdcube.simulate.cube import VOWEL_FORMANTS

SMALL = {"sessions": 1, "repeats": 1}


def contents(manifest):
    files = sorted(path for path in manifest.parent.rglob("*") if path.is_file())
    return [path.read_bytes() for path in files]


def test_the_seed_decides_every_byte(tmp_path):
    first, again, other = (
        contents(pc.simulate_corpus(tmp_path / str(n), 2, **SMALL, seed=seed))
        for n, seed in enumerate([1, 1, 2])
    )
    assert first == again
    assert all(a != b for a, b in zip(first, other, strict=True))


def test_each_kind_of_manifest_gives_the_same_synthetic_cube(tmp_path):
    times, grids, lists = (
        pc.build(pc.simulate_corpus(tmp_path / kind, 2, contexts=["k", "s"], labels=kind)).compute()
        for kind in ("times", "textgrids", "lists")
    )
    assert times.lpcc.shape == (2, 2, 2, 1, 5, 2, 14) and (times.n_tokens == 1).all()
    assert times.attrs["synthetic"] and grids.attrs["synthetic"] and lists.attrs["synthetic"]
    xr.testing.assert_equal(times, grids)
    xr.testing.assert_allclose(*(x.lpcc.variable for x in (times, lists)), atol=0.15)


@pytest.mark.parametrize(("voices", "scale", "f0"), [("low", 1, 120), ("high", 1.16, 215)])
@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_vowels_have_their_formants(tmp_path, voices, scale, f0, rate):
    options = {"contexts": 1, "voices": voices, "sample_rate": rate, "speaker_effect": 0}
    cube = pc.build(pc.simulate_corpus(tmp_path, 4, **options))
    measured = np.median(pc.formants(cube).values.reshape(-1, 5, 3), axis=0)
    intended = scale * np.array(list(VOWEL_FORMANTS.values()))[:, :3]
    # Linear prediction draws a formant towards the nearest harmonic.
    np.testing.assert_allclose(measured, intended, rtol=0.03, atol=f0 / 3)


def test_a_speaker_effect_is_found_only_where_it_was_planted(tmp_path):
    def profile(name, **effect):
        cube = pc.build(pc.simulate_corpus(tmp_path / name, 40, vowels=["e"], contexts=1, **effect))
        bands = "300-700,1750-2250,3300-3800"
        return pc.fratio(cube, bands, observations="sessions").f_ratio.values.ravel()

    low, planted, high = profile("f2", speaker_formant=2, speaker_effect=2)
    assert planted > 3 * max(low, high)  # bands leak, so the others rise a little too
    assert (profile("none", speaker_effect=0) < 1.7).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vowels": ["y"]}, "a, e, i, o, u"),
        ({"contexts": ["m"]}, "none, k, s"),
        ({"contexts": 12}, "contexts is 12"),
        ({"speakers": 0}, "one or more speakers"),
        ({"sample_rate": 16}, "8000-48000"),
        ({"speaker_formant": 5}, "speaker_formant"),
    ],
)
def test_bad_options_leave_nothing(tmp_path, options, cause):
    with pytest.raises(pc.PcdcubeError, match=cause):
        pc.simulate_corpus(tmp_path / "corpus", **options)
    assert not (tmp_path / "corpus").exists()


def test_a_folder_in_use_is_refused(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    with pytest.raises(pc.PcdcubeError, match="not empty"):
        pc.simulate_corpus(tmp_path, 1)
    assert (tmp_path / "manifest.csv").read_text() == "mine"
