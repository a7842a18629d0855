"""A small cube with speaker facts, gaps and side tables, in memory and stored."""

import pandas as pd
import pytest

import pcdcube as pc
from pcdcube.schema import dimensions
from pcdcube.schema.stamps import stamp
from pcdcube.store.side_tables import with_tables

SPEAKERS = ["007", "7", "=1+1", "Ann Lee", "NA", "bjørn"]


@pytest.fixture
def small_chunks(monkeypatch):
    """Hold two speakers of `cube` in a chunk."""
    monkeypatch.setattr(dimensions, "_CHUNK_BYTES", 2 * 2 * 2 * 2 * 2 * 2 * 14 * 4)


@pytest.fixture
def cube(small_chunks):
    cube = pc.simulate_cube(6, vowels=["a", "i"], contexts=2, missing=0.2).assign_coords(
        speaker=dimensions.label_array(SPEAKERS),
        sex=("speaker", dimensions.label_array("ffmfmm")),
        age=("speaker", [31.0, 45.0, 28.0, 52.0, 60.0, 19.5]),
    )
    exclusions = pd.DataFrame(
        {
            "speaker": ["Ann Lee", "bjørn", "silent"],
            "session": ["1", "2", "1"],
            "file": ["ann/take one.wav", "bj.wav", "quiet.wav"],
            "start": [0.5, 1.5, 2.5],
            "reason": ["too short", "too short", "silence"],
        }
    )
    return with_tables(stamp(cube, "cube", cube.attrs), exclusions=exclusions)


@pytest.fixture
def store(cube, tmp_path):
    pc.save(cube, tmp_path / "cube.zarr")
    return tmp_path / "cube.zarr"
