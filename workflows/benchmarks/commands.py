"""Whole commands, start-up included, at the papers' size and at ten times the speakers."""

from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import pcdcube as pc
from workflows.benchmarks.harness import command_row
from workflows.benchmarks.sweeps import SIDE_OPTIONS

_SIDES = " ".join(SIDE_OPTIONS)
COMMANDS = {
    "`info`": "info cube.zarr",
    "`verify`": "verify cube.zarr",
    "`fratio`, 371 bands": "fratio cube.zarr f.zarr --bands sliding:300:10",
    "`evaluate`, 38 bands": f"evaluate cube.zarr e.zarr --bands sliding:300:100 {_SIDES}",
    "`pcd`, 3 bands": f"pcd cube.zarr d.zarr --bands kinoshita2018 {_SIDES}",
    "`evaluate` of that store": "evaluate d.zarr de.zarr",
    "`validate`": f"validate cube.zarr system.zarr --leave-out s1 {_SIDES}",
    "`compare`": "compare system.zarr known.csv questioned.csv case",
    "`report`": "report cube.zarr f.zarr e.zarr system.zarr --output report.html",
    "`export`": "export cube.zarr cube.csv",
    "`import`": "import cube.csv again.zarr --sample-rate 8000",
    "`pack --pseudonyms`": "pack cube.zarr cube.zip --pseudonyms",
}


def run(folder: Path, quick: bool) -> Iterator[str]:
    for speakers in [12] if quick else [306, 3060]:
        (place := folder / str(speakers)).mkdir()
        cube = pc.simulate_cube(speakers, contexts=11)
        pc.save(cube, place / "cube.zarr")
        case = cube.sel(speaker="s1", repeat="1")
        pc.export(case.sel(session="1", channel="mic"), place / "known.csv")
        pc.export(case.sel(session="2", channel="phone"), place / "questioned.csv")
        with chdir(place):
            for name, command in COMMANDS.items():
                yield command_row(f"{name}: {speakers:,} speakers", [*command.split()])
