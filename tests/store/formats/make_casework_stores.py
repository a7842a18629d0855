"""Write small synthetic stores of casework into ``format-N-casework.zip`` beside this file.

They hold what ``make_stores.py`` lacks: a cube built from audio, with a simulated channel and side
tables, and a system of each model with a case. Run it once, when the format's version rises.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pcdcube as pc

SIDES = {"known": "session=1,channel=mic", "questioned": "session=2,channel=gsm"}
SYSTEMS = {
    "default": {},
    "mvkd": {"model": "mvkd"},
    "gamma": {"model": "gamma", "bands": "0-2000,2000-4000"},
    "formants": {"features": "formants"},
    "searched": {"bands": "sliding:2000:1000", "search": 2},
}


def write_stores(corpus, folder):
    shape = {"speakers": 15, "repeats": 1, "vowels": ["a", "i", "u"], "contexts": 3}
    manifest = pc.simulate_corpus(corpus, speaker_effect=2, **shape)
    # The limit on duration gives the table of exclusions some rows.
    pc.save(pc.build(manifest, simulate="gsm", min_duration=0.14), folder / "cube")
    cube = pc.open_cube(folder / "cube")
    person = cube.sel(speaker="s1")
    samples = person.sel(session="1", channel="mic"), person.sel(session="2", channel="gsm")
    for name, options in SYSTEMS.items():
        system = folder / f"system-{name}"
        pc.save(pc.validate(cube, **SIDES, leave_out=["s1"], **options), system)
        pc.save(pc.compare(system, *samples), folder / f"case-{name}")
    return cube.attrs["format_version"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        version = write_stores(Path(scratch, "corpus"), Path(scratch, "stores"))
        archive = Path(__file__).with_name(f"format-{version}-casework")
        if archive.with_suffix(".zip").exists():
            sys.exit(f"{archive}.zip exists, and must stay as it is.")
        shutil.make_archive(str(archive), "zip", Path(scratch, "stores"))
