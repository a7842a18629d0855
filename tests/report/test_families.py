import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pcdcube as pc
from pcdcube.report.families import band_families


@pytest.mark.parametrize(
    ("bands", "expected"),
    [
        ("full", {"single bands": 1}),
        ("sliding:300:10", {"300 Hz wide": 371}),
        ("cumulative:300:100", {"from 0 Hz": 38}),
        ("sliding:300:10,telephone", {"300 Hz wide": 371, "single bands": 1}),
        ("grid:100", {"any edges": 820, "300 Hz wide": 38, "from 0 Hz": 40}),
        ("grid:1000", {"any edges": 10, "1000 Hz wide": 4, "from 0 Hz": 4}),
        ("grid:100,sliding:300:10", {"any edges": 820, "300 Hz wide": 371, "from 0 Hz": 40}),
        (
            "sliding:100:100,sliding:200:100,sliding:300:100",
            {"100 Hz wide": 40, "200 Hz wide": 39, "300 Hz wide": 38},
        ),
    ],
)
def test_band_sets_are_recognised(bands, expected):
    edges = pc.band_set(bands, 8000)
    families = band_families(edges.band_lo.values, edges.band_hi.values)
    assert {family.name: len(family.members) for family in families} == expected


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(1, 6)), min_size=1, max_size=40))
def test_every_band_is_in_a_family(bands):
    lo, width = 100.0 * np.array(bands).T
    members = np.concatenate([family.members for family in band_families(lo, lo + width)])
    assert set(members) == set(range(len(bands)))
