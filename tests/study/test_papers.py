"""Both studies at their papers' shapes. Speakers differ only in one band of a, e and i."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pcdcube as pc

PLANTED, PLAIN = ["a", "e", "i"], ["o", "u"]


def planted_cube(speakers, band, **shape):
    parts = [
        pc.simulate_cube(speakers, vowels=PLANTED, speaker_band=band, **shape),
        pc.simulate_cube(speakers, vowels=PLAIN, speaker_effect=0, seed=1, **shape),
    ]
    return xr.concat(parts, "vowel").compute()


def table(run, name):
    return pd.read_csv(run.report.parent / f"tables/{name}.csv")


def figures(run):
    return {file.name for file in (run.report.parent / "figures").iterdir()}


class Test2004:
    @pytest.fixture(scope="class")
    @classmethod
    def run(cls, tmp_path_factory, study_files):
        folder = tmp_path_factory.mktemp("2004")
        cube = planted_cube(297, (2600, 3200), channels=["phone"], contexts=1, sample_rate=10000)
        frames = cube.lpcc.expand_dims(candidate=4, axis=-2)
        noise = np.random.default_rng(0).normal(0, 0.15, frames.shape) / cube.coef.values
        pc.save(cube.assign(candidates=frames + noise.astype("f4")), folder / "cube.zarr")
        file = study_files / "khodai2004.toml"
        return pc.run_study(file, corpus=folder / "cube.zarr", output=folder / "out")

    def test_gives_every_figure_over_the_papers_bands(self, run):
        names = ["figure1_fratio_phone", "figure2_variance", "figure3_frames_phone"]
        names += ["formants", "fratio_sessions_phone"]
        assert figures(run) == {f"{name}.{suffix}" for name in names for suffix in ("png", "pdf")}
        bands = table(run, "figure1_fratio").query("vowel == 'a' and band != 'full'")
        assert (bands.band_hi - bands.band_lo == 300).sum() == 471
        assert (bands.band_lo == 0).sum() == 48
        assert len(table(run, "formants").dropna()) == 15
        assert "synthetic" in run.report.read_text(encoding="utf-8")

    def test_finds_the_planted_band(self, run):
        best = table(run, "best_regions").query("rank == 1").set_index("vowel").loc[PLANTED]
        assert best.region_lo.between(2450, 2800).all()
        assert best.region_hi.between(3000, 3350).all()
        assert (best.session_floor > 2).all()
        variance = table(run, "figure2_variance")
        assert 2600 <= variance.band_lo[variance.speaker_variance.idxmax()] <= 2900

    def test_finds_nothing_where_nothing_was_planted(self, run):
        f = table(run, "fratio_sessions").query("band_hi - band_lo == 300")
        assert (f[f.vowel.isin(PLAIN)].f_ratio_floor < 1).all()
        assert (f.query("band_hi < 2000 or band_lo > 3800").f_ratio_floor < 1).all()

    def test_shows_both_biases(self, run):
        def plain(name):
            return table(run, name).query("vowel in @PLAIN").mean(numeric_only=True)

        assert plain("fratio_sessions").f_ratio == pytest.approx(1, abs=0.05)
        assert plain("figure1_fratio").f_ratio > 1.15
        frames = plain("figure3_frames")
        assert frames.greatest_shuffled < 0.95 < 1.1 < frames.least_shuffled


class Test2018:
    @pytest.fixture(scope="class")
    @classmethod
    def run(cls, tmp_path_factory):
        folder = tmp_path_factory.mktemp("2018")
        cube = planted_cube(306, (1700, 2400), contexts=11)
        spoken = ~(cube.vowel.isin(["i", "u"]) & (cube.context == "c11"))
        counts = {name: cube[name].where(spoken, 0) for name in ("n_tokens", "n_frames")}
        pc.save(cube.assign(counts | {"lpcc": cube.lpcc.where(spoken)}), folder / "cube.zarr")
        (folder / "study.toml").write_text(
            'design = "kinoshita2018"\ncorpus = "cube.zarr"\nmethod.bands = "kinoshita2018"'
        )
        return pc.run_study(folder / "study.toml")

    def test_gives_every_table_and_figure_over_the_papers_trials(self, run):
        names = ["figure1_mean_llrs", "figure2_rates", "figure3_cllr", "figure4_calibration"]
        assert figures(run) == {f"{name}.png" for name in [*names, "controls", "removal"]}
        every = table(run, "all_comparisons")
        assert len(every) == 4 * 2 * 5 * 6
        assert set(zip(every.n_same, every.n_different, strict=True)) == {(1224, 373320)}
        bands = table(run, "table1_bands").set_index(["vowel", "band"])
        assert bands.loc["i", "subF2"].tolist() == [1900, 2400]
        assert table(run, "table2_best_fits").set_index("band").loc["total"].sum() == 40
        assert table(run, "table3_correlations").shape == (5, 1 + 6)
        assert len(table(run, "removal").dropna()) == 5 * 5 * 100
        assert run.skipped == []

    def test_finds_the_planted_band_and_no_other(self, run):
        every = table(run, "all_comparisons")
        for _, rows in every.groupby(["known", "questioned", "validation"]):
            cllr = rows.pivot(index="vowel", columns="band_system", values="cllr")
            assert (cllr.loc[["e", "i"], "subF2"] < 0.85).all()
            assert (cllr.loc[PLANTED, "subF1"] > 0.99).all()
            assert (abs(cllr.loc[PLAIN] - 1) < 0.015).all(axis=None)

    def test_sums_are_those_of_the_public_functions(self, run):
        cube = pc.open_cube(run.report.parents[1] / "cube.zarr").sel(vowel="i")
        d = pc.pcd(cube, "kinoshita2018", "session=2,channel=mic", "session=1,channel=phone")
        expected = {
            "sum of PCDs": pc.evaluate(d.sum("band")),
            "sum of LLRs": pc.performance(pc.likelihood_ratios(d).sum("band")),
        }
        found = table(run, "all_comparisons").query(
            "known == 'session=2,channel=mic' and validation == 'speakers' and vowel == 'i'"
        )
        for name, result in expected.items():
            assert found.set_index("band_system").cllr[name] == pytest.approx(float(result.cllr))


def test_both_run_on_an4(real_data, study_files, tmp_path, without_drawing):
    """These are findings that docs/studies.md reports."""
    first, second = (
        pc.run_study(
            study_files / f"an4-{name}.toml",
            corpus=real_data / "an4/manifest.csv",
            output=tmp_path / name,
        )
        for name in ("khodai2004", "kinoshita2018")
    )
    assert first.skipped == second.skipped == []
    best = table(first, "best_regions").query("rank == 1")
    assert (best.f_ratio > 1.5 * best.full_band).all()
    cllr = table(second, "performance").groupby("band_system").cllr.mean()
    assert (cllr.idxmin(), cllr.idxmax()) == ("full", "subF1")
