import runpy
from pathlib import Path
from zipfile import ZipFile

import numpy as np

import pcdcube as pc

STORES = Path(__file__).parents[2] / "stores"


def test_the_store_holds_every_utterance_with_japanese_formants():
    cube = pc.open_cube(STORES / "japanese-vowels.zarr")
    counts = cube.n_tokens.sel(vowel="a").sum(["repeat", "channel", "context"]).values.T
    assert counts.tolist() == [[30] * 9, [31, 35, 88, 44, 29, 24, 40, 50, 29]]
    assert cube.attrs["license"] == "CC BY 4.0"
    medians = pc.formants(cube).compute().median(["speaker", "session", "repeat"]).squeeze()
    published = pc.band_set("kinoshita2018", 10000, ["a", "e"])
    assert (published.band_lo.values < medians.values).all()
    assert (medians.values < published.band_hi.values).all()


def test_the_script_takes_the_first_and_the_last_third(tmp_path):
    script = runpy.run_path(str(STORES / "make_japanese_vowels.py"))
    with ZipFile(tmp_path / "mock.whl", "w") as wheel:
        for part in ("TRAIN", "TEST"):
            wheel.writestr(
                script["MEMBER"].format(part), "#A\n@data\n1,2,3,4,5,6,7:0,0,9,9,9,1,1:4\n"
            )
    script["make"](tmp_path / "mock.whl", tmp_path / "cube.zarr")
    made = pc.open_cube(tmp_path / "cube.zarr").lpcc.sel(speaker="4", session="2")
    np.testing.assert_array_equal(made.squeeze(), [[1.5, 0], [6.5, 1]])
