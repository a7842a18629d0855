"""A corpus with a known answer, and readers of what a study wrote."""

import pandas as pd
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


def an4_study(design, real_data, study_files, output):
    manifest = real_data / "an4/manifest.csv"
    run = pc.run_study(study_files / f"an4-{design}.toml", corpus=manifest, output=output)
    assert run.skipped == []
    return run
