from functools import cache

import numpy as np
import pytest

import pcdcube as pc
from tests.evidence.case.kit import SIDES, STRANGERS


@pytest.fixture(scope="package")
def cube():
    """Eighty men, with about nine tokens of each vowel in a sample. The strangers have all ten."""
    options = {"vowels": ["a", "i"], "repeats": 1, "contexts": 10, "speaker_effect": 0.2}
    cube = pc.simulate_cube(80, **options).compute()
    is_present = np.random.default_rng(0).random((80, 2, 1, 1, 2, 10)) > 0.1
    is_present[: len(STRANGERS)] = True
    cube["n_tokens"], cube["n_frames"] = cube.n_tokens * is_present, cube.n_frames * is_present
    cube["lpcc"] = cube.lpcc.where(cube.n_tokens > 0)
    return cube.assign_coords(sex=("speaker", np.array(["M"] * 80, object)))


@pytest.fixture(scope="package")
def system_of(cube):
    """Validate each model once, without the strangers."""
    return cache(
        lambda model: pc.validate(cube, *SIDES, model=model, leave_out=STRANGERS).compute()
    )


@pytest.fixture(scope="package")
def system(system_of):
    return system_of("joint")
