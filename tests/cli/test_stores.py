"""The commands that look after stores, and what surrounds every command."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pcdcube as pc
from pcdcube.cli.runtime import print_summary

ENDLESS_SAVE = """
import os, signal, time, pcdcube as pc
from pcdcube.cli import options, runtime

signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it

def endless(block):
    os.write(1, b"started\\n")
    time.sleep(600)

with runtime.computing(options.THREADS):
    cube = pc.simulate_cube(2).chunk(-1)
    cube.lpcc.data = cube.lpcc.data.map_blocks(endless, meta=cube.lpcc.data._meta)
    pc.save(cube, "cube.zarr")
"""


@pytest.fixture
def cube(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cube = pc.simulate_cube(4)
    for session in "12":
        pc.save(cube.sel(session=session), f"{session}.zarr")
    return cube


def test_from_two_cubes_to_a_pack_and_a_table(cube, cli):
    for command in (
        "merge 1.zarr 2.zarr all.zarr",
        "merge 1.zarr 2.zarr --output all.zarr --overwrite",
        "pack all.zarr all.zip",
        "verify all.zip",
        "export all.zip all.csv",
        "info all.zip",
    ):
        code, out, err = cli(*command.split(), "--json")
        assert (code, err) == (0, "")
        summary = json.loads(out)
    assert summary["tokens"] == len(pd.read_csv("all.csv")) == 480
    xr.testing.assert_equal(pc.open_cube("all.zip"), cube)
    assert "\n  session: 1, 2\n" in cli("info", "all.zip").out


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("merge 1.zarr 2.zarr --overwrite", "then the new one"),
        ("merge 1.zarr 2.zarr 2.zarr --overwrite", "is an input"),
        ("info 3.zarr", "no store at"),
        ("verify .", "not a pcdcube store"),
        ("pack 1.zarr 2.zarr --overwrite", "is a folder"),
        ("export 1.zarr 1.csv --workers 0", "--workers is 0"),
    ],
)
def test_bad_input_is_one_message(cube, cli, command, cause):
    code, out, err = cli(*command.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert sorted(os.listdir()) == ["1.zarr", "2.zarr"]  # noqa: PTH208


def test_summaries_hold_numpy_values_and_hostile_labels(capsys):
    summary = {
        "n_same": np.int64(3),
        "cllr": xr.DataArray([np.float32(0.5), np.nan]),
        "best": pd.DataFrame({"vowel": ["\x1b[2Jø_1"], "eer": [np.inf]}),
    }
    print_summary(summary, as_json=True)
    assert json.loads(capsys.readouterr().out) == {
        "n_same": 3,
        "cllr": [0.5, None],
        "best": [{"vowel": "\x1b[2Jø_1", "eer": None}],
    }
    print_summary(summary, as_json=False)
    assert capsys.readouterr().out.splitlines() == [
        "n same: 3",
        "cllr: 0.5, none",
        "best:",
        "  vowel       eer",
        "  \\x1b[2Jø_1  none",
    ]


def test_progress_shows_on_a_terminal(cube, cli, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    _, out, err = cli("merge", "1.zarr", "2.zarr", "all.zarr", "--json")
    assert "100%" in err and "remaining" in err
    assert json.loads(out)["output"] == "all.zarr"


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_does_not_wait_for_a_running_task(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", ENDLESS_SAVE], cwd=tmp_path, **pipes) as job:
        try:
            assert job.stdout.readline() == b"started\n"
            job.send_signal(signal.SIGINT)
            assert job.wait(60) != 0
        finally:
            job.kill()
    assert not list(tmp_path.iterdir())
