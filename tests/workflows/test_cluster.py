"""The cluster jobs, run as users run them. Two shell scripts stand in for SLURM."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import xarray as xr

import pcdcube as pc

WORKFLOWS = Path(__file__).parents[2] / "workflows" / "cluster"
SIDES = {"known": "session=1,channel=mic", "questioned": "session=2,channel=phone"}

STAND_INS = {
    "sbatch": 'cp "$1" job.sh\nsetsid bash job.sh > job.log 2>&1 &\necho "Submitted batch job $!"',
    "scancel": 'kill -- "-$1" || true',
}


def check_workflow(script, folder, *options):
    cube = pc.simulate_cube(20, vowels=["a", "i"])
    pc.save(cube, folder / "cube.zarr")
    sides = [f"--{name}={selection}" for name, selection in SIDES.items()]
    subprocess.run(
        [sys.executable, WORKFLOWS / script, "cube.zarr", "out.zarr", *sides, *options],
        cwd=folder,
        env=os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"},
        check=True,
        timeout=600,
    )
    expected = pc.evaluate(cube, bands="sliding:300:100", **SIDES)
    xr.testing.assert_equal(pc.open_store(folder / "out.zarr"), expected)


def test_the_local_job(tmp_path):
    check_workflow("local_sweep.py", tmp_path, "--workers=1")


@pytest.mark.skipif(
    sys.platform != "linux", reason="the stand-ins need setsid and the interface lo"
)
def test_the_slurm_job(tmp_path):
    pytest.importorskip("dask_jobqueue")
    for name, script in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    check_workflow("slurm_sweep.py", tmp_path, "--interface=lo", "--jobs=1", "--cores=1")
    assert "#SBATCH --cpus-per-task=1" in (tmp_path / "job.sh").read_text()
