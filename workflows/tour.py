"""A tour of pcdcube on synthetic cepstra. Run it whole, or cell by cell in IPython or Jupyter."""

# %% A cube is an ordinary, lazy xarray Dataset. Here voices differ only around 2500 Hz.
import pcdcube as pc

cube = pc.simulate_cube(80, speaker_band=(2000, 3000), speaker_effect=0.5, missing=0.1)
cube = cube.assign_coords(sex=("speaker", ["F", "M"] * 40))
print(cube)

# %% Where in the spectrum do speakers differ?
f = pc.fratio(cube.sel(channel="mic"), bands="sliding:300:20").compute()
print(f.f_ratio.idxmax("band").to_series())
f.f_ratio.plot.line(x="band_centre", hue="vowel")

# %% Pick a band by its label or by frequency, and split by any fact about the speakers.
print(f.f_ratio.sel(band="2300-2600").to_series())
print(f.f_ratio.sel(band_centre=1000, method="nearest").to_series())
print(cube.sel(channel="mic", vowel="i").groupby("sex").map(pc.fratio).f_ratio.to_series())

# %% Distances between two sessions on two channels. Nothing is computed yet.
sides = {"known": "session=1,channel=mic", "questioned": "session=2,channel=phone"}
d = pc.pcd(cube, bands="sliding:300:100", **sides)
print(d.sel(vowel="i", band="2300-2600", known_speaker="s1").mean("known_repeat")[:3].to_pandas())

# %% How good are each band's likelihood ratios, for speakers whom the models never saw?
result = pc.evaluate(d).compute()
print(result.cllr.min("band").to_series())
pc.plots.cllr_by_band(result.sel(vowel="i"))

# %% The trials behind one of those numbers.
pc.plots.tippett(pc.likelihood_ratios(d.sel(vowel="i", band="2300-2600")))

# %% One system over all vowels and bands, fit for a case; then a page to keep.
system = pc.validate(cube, **sides)
print(f"Cllr {float(system.cllr):.2f}")
pc.write_report([f, result, system], "tour.html", overwrite=True)
