"""Write small synthetic stores of the current format into ``format-N.zip`` beside this file.

Run it once, when the format's version rises. The zips of earlier formats never change.
"""

import shutil
import tempfile
from pathlib import Path

import pcdcube as pc
from pcdcube.evidence import diagnostics
from pcdcube.schema.stamps import FORMAT_VERSION
from pcdcube.study.kinoshita2018 import band_systems

SIDES = {"known": "session=1,channel=mic", "questioned": "session=2,channel=phone"}


def examples(scratch):
    """Return a small result of each kind."""
    cube = pc.simulate_cube(16, vowels=["a", "i"], repeats=1, contexts=2, speaker_effect=0.6)
    cube = cube.assign_coords(sex=("speaker", list("fm" * 8)))
    distances = pc.pcd(cube, "0-2000,2000-4000", **SIDES)
    ratios = pc.likelihood_ratios(distances)
    system = pc.validate(cube, **SIDES, leave_out=["s1"])
    person = cube.sel(speaker="s1")
    samples = person.sel(session="1", channel="mic"), person.sel(session="2", channel="phone")
    return [
        pc.build(pc.simulate_corpus(scratch / "corpus", speakers=2), vowels="a,i"),
        pc.fratio(cube, "sliding:1000:1000"),
        distances,
        ratios,
        pc.evaluate(distances),
        system,
        pc.compare(system, *samples),
        pc.formants(cube),
        pc.formant_fratio(cube),
        pc.blcc(cube, "1900-2400"),
        pc.variance_profiles(cube, "sliding:1000:1000"),
        diagnostics.distribution_fits(distances),
        diagnostics.lr_correlations(ratios),
        diagnostics.calibration_check(ratios),
        diagnostics.removal_check(distances, removals=4),
        band_systems.metrics(
            cube, validations=["pooled"], model="gamma", bands=["0-2000", "2000-4000"], **SIDES
        ),
    ]


if __name__ == "__main__":
    archive = Path(__file__).with_name(f"format-{FORMAT_VERSION}")
    if archive.with_suffix(".zip").exists():
        raise SystemExit(f"{archive}.zip exists, and must stay as it is.")
    with tempfile.TemporaryDirectory() as scratch:
        for result in examples(Path(scratch)):
            pc.save(result, Path(scratch, "stores", result.attrs["kind"]))
        shutil.make_archive(str(archive), "zip", Path(scratch, "stores"))
