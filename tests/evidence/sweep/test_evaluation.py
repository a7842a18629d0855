import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

import pcdcube as pc
from pcdcube.evidence.sweep import reductions as sweep
from tests.oracles import KNOWN, QUESTIONED, SCIPY, SIDES, llreval_metrics, plain_log_lr

VALIDATIONS = ["pooled", "speakers"]
#: Few enough trials to be ranked one by one, and enough to go through the histogram.
SMALL, LARGE = 24, 100


def distances(speakers, bands="1900-2200,full", **effects):
    cube = pc.simulate_cube(speakers, vowels="ai", contexts=1, missing=0.1, **effects)
    return pc.pcd(cube, bands, **SIDES)


def assert_metrics(result, expected, loose):
    for name, value in expected.items():
        rough = loose and name not in ("cllr", "n_same", "n_different")
        assert float(result[name]) == pytest.approx(value, abs=1e-3 if rough else 1e-4), name


@pytest.mark.parametrize("validation", VALIDATIONS)
@pytest.mark.parametrize("speakers", [SMALL, LARGE])
@pytest.mark.parametrize("model", SCIPY)
def test_matches_a_plain_refit_with_scipy_and_llreval(model, speakers, validation):
    d = distances(speakers, "1900-2200,full" if model == "gamma" else "1900-2200")
    result = pc.evaluate(d, validation=validation, model=model).compute()
    found = pc.likelihood_ratios(d, validation=validation, model=model).sel(vowel="i")
    for band in d.band.values:
        at = {"vowel": "i", "band": band}
        folds = result.fold if validation == "speakers" else None
        log_lr, is_same = plain_log_lr(d.sel(at), model, folds)
        assert_metrics(result.sel(at), llreval_metrics(log_lr, is_same), speakers == LARGE)
        log10_lr = found.sel(band=band).values.reshape(log_lr.shape)
        np.testing.assert_allclose(log10_lr, log_lr / np.log(10), atol=2e-3, rtol=2e-3)


def test_the_papers_size_gives_its_trial_counts_and_scipys_answer():
    d = pc.pcd(pc.simulate_cube(306, vowels="a").sel(vowel="a"), "1900-2400", **SIDES)
    result = pc.evaluate(d, validation="pooled").compute().squeeze("band")
    assert (result.n_same, result.n_different) == (1224, 373_320)
    assert_metrics(result, llreval_metrics(*plain_log_lr(d[0])), loose=True)


@pytest.mark.parametrize("validation", VALIDATIONS)
@pytest.mark.parametrize(
    ("speakers", "model"), [(SMALL, "gamma"), (LARGE, "gamma"), (LARGE, "normal")]
)
def test_chunking_and_order_change_nothing(speakers, model, validation, monkeypatch):
    options = {"validation": validation, "model": model}
    d = distances(speakers)
    expected, stored = pc.evaluate(d, **options).compute(), d.compute()
    shuffled = stored.isel(known_speaker=np.random.default_rng(0).permutation(speakers)).T
    split = shuffled.chunk(
        known_speaker=speakers // 3, questioned_speaker=speakers // 2 + 1, band=1
    )
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        results = [pc.evaluate(scores, **options) for scores in (stored, split)]
        monkeypatch.setattr(sweep, "WHOLE_SLICE_BYTES", 1000)
        results += [pc.evaluate(split, **options), pc.evaluate(split[..., 1, 1], **options)]
    for result in results[:3]:
        xr.testing.assert_allclose(result.transpose("vowel", ...).compute(), expected, atol=1e-7)
    xr.testing.assert_allclose(results[3].compute(), expected.isel(vowel=1, band=1), atol=1e-7)


@pytest.mark.parametrize("validation", VALIDATIONS)
def test_slices_wider_than_a_tile_match_one_exact_pass(validation):
    d = distances(600, "full").sel(vowel="a")
    log10_lr = pc.likelihood_ratios(d, validation=validation)[0].values.reshape(1200, 1200)
    is_same = np.kron(np.eye(600), np.ones((2, 2))) > 0
    result = pc.evaluate(distances(600, "full"), validation=validation).sel(vowel="a").squeeze()
    assert_metrics(result.compute(), llreval_metrics(log10_lr * np.log(10.0), is_same), True)


def test_a_changed_cube_of_distances_is_not_mistaken_for_its_plan():
    d = distances(SMALL)
    rooted = d.copy(data=da.sqrt(d.data))
    in_place = d.copy()
    in_place[0] = rooted[0]
    expected = pc.evaluate(rooted.compute()).cllr.values
    np.testing.assert_allclose(pc.evaluate(rooted).cllr, expected)
    np.testing.assert_allclose(pc.evaluate(in_place).cllr[0], expected[0])
    assert abs(pc.evaluate(d).cllr - expected).min() > 1e-5


def test_split_slices_are_never_all_in_memory(monkeypatch):
    from dask.diagnostics import CacheProfiler

    monkeypatch.setattr(sweep, "WHOLE_SLICE_BYTES", 1000)
    with dask.config.set({"array.chunk-size": "4kB"}):
        d = distances(LARGE, "full")[:1]
    result = pc.evaluate(d)
    size = lambda value: getattr(value, "shape", ()) == d.data.chunksize  # noqa: E731
    with dask.config.set(scheduler="sync"), CacheProfiler(metric=size) as cache:
        result.compute()
    chunks = [entry for entry in cache.results if entry.metric]
    held = [sum(o.cache_time <= e.cache_time < o.free_time for o in chunks) for e in chunks]
    assert d.data.npartitions == 50
    assert 0 < max(held) < 10


def test_the_graph_stays_small_for_ten_thousand_speakers():
    d = pc.pcd(pc.simulate_cube(10_000), "sliding:300:100", **SIDES)
    assert d.nbytes > 300e9
    assert len(dask.optimize(pc.evaluate(d).cllr.data)[0].dask) < 2000


@pytest.mark.parametrize("model", SCIPY)
def test_closer_never_means_less_support(model):
    d = distances(60, "full").sel(vowel="a").compute()
    d[0, 0, :, 0, :] = [[1e-6, 1e-3], [1e-1, 1]]
    log10_lr = pc.likelihood_ratios(d, model=model)[0, 0, :, 0, :].values.ravel()
    assert (np.diff(log10_lr) <= 0).all()


def test_a_speaker_does_not_shape_the_model_that_scores_them():
    d = distances(SMALL).compute()
    changed = d.copy()
    changed.loc[{"known_speaker": "s1", "known_repeat": "1"}] *= 9
    before, after = (pc.likelihood_ratios(x).sel(known_speaker="s1") for x in (d, changed))
    xr.testing.assert_allclose(before.sel(known_repeat="2"), after.sel(known_repeat="2"))


@pytest.mark.parametrize("validation", VALIDATIONS)
@pytest.mark.parametrize("speakers", [SMALL, LARGE])
@pytest.mark.parametrize("model", ["gamma", "weibull"])
def test_an_empty_vowel_is_nan_and_a_duplicate_is_refused(model, speakers, validation):
    options = {"validation": validation, "model": model} | SIDES
    cube = pc.simulate_cube(speakers, vowels="ai").compute()
    cube.lpcc.loc[{"vowel": "a"}] = np.nan
    result = pc.evaluate(cube, **options).compute().squeeze("band")
    assert result.cllr.isnull().values.tolist() == [True, False]
    assert result.n_same.values.tolist() == [0, 4 * speakers]
    cube.lpcc.loc[{"speaker": "s7"} | QUESTIONED] = cube.lpcc.sel({"speaker": "s3"} | KNOWN).values
    with pytest.raises(
        pc.PcdcubeError, match="s3 and questioned speaker s7 are at a distance of 0"
    ):
        pc.evaluate(cube, **options).compute()


@pytest.mark.parametrize("speakers", [SMALL, LARGE])
def test_performance_keeps_ties_and_infinities(speakers):
    log10_lr = pc.likelihood_ratios(distances(speakers)).compute()[0, 0]
    nothing = pc.performance(log10_lr * 0).compute()
    assert [nothing.cllr, nothing.cllr_min, nothing.eer] == pytest.approx([1, 1, 0.5])
    assert nothing.correct_same == nothing.correct_different == 0
    same = log10_lr.known_speaker == log10_lr.questioned_speaker
    certain = pc.performance(log10_lr * 0 + xr.where(same, np.inf, -np.inf)).compute()
    assert [certain.cllr, certain.cllr_min, certain.eer] == pytest.approx([0, 0, 0])


@pytest.mark.parametrize("model", ["gamma", "two-covariance"])
def test_labels_may_come_from_plain_xarray_or_be_numbers(model, tmp_path):
    cube = pc.simulate_cube(12, vowels="a")
    pc.save(cube, tmp_path / "cube.zarr")
    numbered = cube.assign_coords(speaker=range(1, 13), session=[1, 2])
    expected = pc.evaluate(cube, model=model, **SIDES).cllr.compute()
    for other in (xr.open_zarr(tmp_path / "cube.zarr"), numbered):
        xr.testing.assert_allclose(pc.evaluate(other, model=model, **SIDES).cllr, expected)


def test_results_plot_as_they_are(tmp_path):
    pc.save(pc.evaluate(distances(SMALL)), tmp_path / "cllr.zarr")
    cllr = pc.open_store(tmp_path / "cllr.zarr").cllr.sel(vowel="a")
    (line,) = cllr.plot(ax=Figure().subplots())
    assert list(line.get_xdata()) == ["1900-2200", "full"]
    assert line.axes.get_ylabel() == "Cllr [bit]"


def test_bad_calls_name_the_cause():
    d = distances(SMALL)
    for call, message in [
        (lambda: pc.evaluate(d, validation="loo"), "speakers, pooled"),
        (lambda: pc.evaluate(d, bands="full"), "bands cannot apply"),
        (lambda: pc.evaluate(d, model="mvkd"), "Give the cube"),
        (lambda: pc.evaluate(distances(3)), r"speakers in common \(3\)"),
        (lambda: pc.evaluate(pc.fratio(pc.simulate_cube(4))), "store of F-ratios"),
        (lambda: pc.performance(d), "Expected log10_lr"),
        (lambda: pc.evaluate(d.sum("band")).compute(), "skipna=False"),
    ]:
        with pytest.raises(pc.PcdcubeError, match=message):
            call()
