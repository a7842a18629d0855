from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcdcube.kernels.lpcc import constant_runs, frame_cepstra
from tests.corpus.kit import sptk_frames, voice


@pytest.mark.parametrize(("length", "order"), [(200, 14), (251, 1), (203, 15), (400, 30), (70, 64)])
def test_frames_match_pysptk(length, order):
    samples = voice().astype(np.float32)
    starts = np.arange(0, len(samples) - length + 1, 40)
    ours = frame_cepstra(samples, starts, np.hamming(length), 0.97, order)
    theirs = sptk_frames(samples.astype(float), 0, len(samples), length, order=order)
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_an_unusable_frame_is_nan_and_spoils_no_other():
    samples = voice().astype(np.float32)
    samples[1000:1400], samples[3000] = 0, np.nan
    cepstra = frame_cepstra(samples, np.array([0, 1100, 2900, 5000]), np.hamming(200), 0.97, 14)
    assert np.isnan(cepstra[1:3]).all()
    alone = frame_cepstra(samples, np.array([0, 5000]), np.hamming(200), 0.97, 14)
    np.testing.assert_array_equal(cepstra[[0, 3]], alone)


@pytest.mark.parametrize("start", [-1, 7801])
def test_a_frame_outside_the_samples_is_never_read(start):
    with pytest.raises(IndexError):
        frame_cepstra(voice(), np.array([start]), np.hamming(200), 0.97, 14)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 1), max_size=60), st.integers(2, 6))
def test_constant_runs_match_a_plain_scan(samples, shortest):
    runs = [[at for at, _ in run] for _, run in groupby(enumerate(samples), lambda item: item[1])]
    expected = [[run[0], run[-1] + 1] for run in runs if len(run) >= shortest]
    assert constant_runs(np.array(samples), shortest).tolist() == expected
