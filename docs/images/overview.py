"""Draw the README's picture, overview.png, beside this script. The data are synthetic."""

from pathlib import Path

import pcdcube as pc
from pcdcube.report import plots, style

cube = pc.simulate_cube(100, vowels=["i"], speaker_band=(1700, 2700), speaker_effect=0.6, seed=1)
cube = cube.sel(vowel="i").compute()
sides = {"known": "session=1,channel=mic", "questioned": "session=2,channel=phone"}

figure, (spectra, profile, costs) = plots.subplots(1, 3, figsize=(11.5, 3.3))
plots.spectra(cube.sel(channel="mic"), "s1", "s2", "1900-2400", ax=spectra)
plots.fratio_profile(pc.fratio(cube, "sliding:300:10,cumulative:300:100"), ax=profile)
plots.band_map(pc.evaluate(cube, bands="grid:100", **sides), ax=costs)
with style.styled():
    style.title(spectra, "Two synthetic voices saying /i/")
    style.title(profile, "Where 100 such speakers differ")
    style.title(costs, "How well each band compares them")
    figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
