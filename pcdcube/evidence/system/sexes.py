"""Speakers' sex, where a cube records it. Nobody would submit a man and a woman as one speaker."""

import numpy as np
import xarray as xr

SEX_FACTS = ("sex", "gender")

_SPELLINGS = {
    **dict.fromkeys(("m", "male", "man", "men"), "male"),
    **dict.fromkeys(("f", "female", "w", "woman", "women"), "female"),
    **dict.fromkeys(("", "?", "-", "u", "unknown", "na", "n/a", "nan", "none"), ""),
}


def speaker_sexes(result: xr.Dataset) -> np.ndarray:
    """Return each speaker's sex in one spelling; empty where it is not known.

    >>> speaker_sexes(xr.Dataset(coords={"sex": ("speaker", ["M", "Male", "f", "NA"])})).tolist()
    ['male', 'male', 'female', '']
    """
    facts = {str(name).casefold(): name for name in result.coords}
    name = next((facts[fact] for fact in SEX_FACTS if fact in facts), None)
    values = [""] * result.sizes["speaker"] if name is None else result[name].values
    texts = (str(value).strip().casefold() for value in values)
    return np.array([_SPELLINGS.get(text, text) for text in texts])


def sex_codes(sexes: np.ndarray) -> np.ndarray:
    """Number the sexes from 1, with 0 for an unknown one."""
    return np.unique(["", *sexes], return_inverse=True)[1][1:]


def may_be_one_speaker(known: np.ndarray, questioned: np.ndarray) -> np.ndarray:
    """Mark the pairs of `sex_codes`, over (known, questioned), that make a trial."""
    return (known[:, None] == questioned) | (known[:, None] == 0) | (questioned == 0)
