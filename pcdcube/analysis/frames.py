"""Choosing one steady frame for each token, by the variance among a speaker's tokens."""

from typing import Any, Literal

import dask.array as da
import numpy as np
import xarray as xr

from pcdcube.analysis.sides import ContextWeights, drop_selected, require_context_weights
from pcdcube.errors import PcdcubeError, require_choice
from pcdcube.kernels.combinations import choose_candidates
from pcdcube.kernels.means import average_cells
from pcdcube.schema.cube import as_cube
from pcdcube.schema.dimensions import CELL_DIMS, CUBE_DIMS, speaker_facts
from pcdcube.schema.samples import sample_coords
from pcdcube.schema.stamps import stamp

Variance = Literal["least", "greatest"]

#: The most tokens of one speaker and vowel that the exact search takes: 4 ** 32 combinations.
MAX_TOKENS = 32


def select_frames(
    cube: xr.Dataset,
    variance: Variance = "least",
    *,
    shuffle_speakers: bool = False,
    context_weights: ContextWeights = "equal",
    seed: int = 0,
) -> xr.Dataset:
    """Replace each token, lazily, by one of its steady candidates.

    For each speaker, channel and vowel, one candidate x_j of each token is chosen so that
    sum_j PCD(x_j, mean of the x_j) at full band is exactly the least or the greatest of all
    combinations (Khodai-Joopari, Clermont & Barlow 2004, section 4.4). A token is one filled
    (session, repeat), as in `fratio`; its contexts share one choice.

    The choice uses the speakers' labels, so it biases F-ratios. The result has the attribute
    `frame_selection`, and is refused as a source of likelihood ratios.

    Parameters
    ----------
    cube
        Any slice of a cube that was built with ``candidates=True``.
    shuffle_speakers
        First deal each session's and repeat's tokens to speakers at random, by `seed`. No speaker
        effect is left, so the F-ratio of the result shows the bias alone.
    context_weights
        How a token's contexts are averaged; give `fratio` the same.

    Examples
    --------
    >>> import pcdcube as pc
    >>> cube = pc.build(pc.simulate_corpus("corpus", speakers=3), candidates=True)
    >>> pc.select_frames(cube, "least").attrs["frame_selection"]
    'least'
    """
    require_choice("variance", variance, ("least", "greatest"))
    require_context_weights(context_weights)
    whole = as_cube(cube)
    if "candidates" not in whole:
        raise PcdcubeError(
            "The cube has no steady candidates to choose from. "
            "Build it from its recordings with --candidates (candidates=True)."
        )
    candidates = da.asarray(whole.candidates.transpose(*CELL_DIMS, "candidate", "coef").data)
    candidates = candidates.rechunk(dict.fromkeys(range(1, candidates.ndim), -1))
    counts = da.asarray(whole.n_tokens.data).rechunk(candidates.chunks[:-2])
    result = whole.lpcc.coords.to_dataset()
    attrs: dict[str, Any] = {"frame_selection": variance}
    if shuffle_speakers:
        candidates, counts = _shuffled(candidates, seed), _shuffled(counts, seed)
        result = result.drop_vars([*speaker_facts(whole), *sample_coords(whole)])
        attrs["speakers_shuffled_by_seed"] = seed
    weights = counts if context_weights == "tokens" else counts > 0
    lpcc = da.blockwise(
        _choose_block,
        "sorcvxk",
        *(candidates, "sorcvxnk", weights, "sorcvx"),
        coefs=whole.coef.values,
        greatest=variance == "greatest",
        concatenate=True,
        meta=np.empty((0,) * 7, candidates.dtype),
    )
    result = result.assign(
        lpcc=(CUBE_DIMS, lpcc), n_tokens=(CELL_DIMS, counts), n_frames=(CELL_DIMS, counts)
    )
    return stamp(drop_selected(result, cube), "cube", whole.attrs, **attrs)


def _shuffled(cells: da.Array, seed: int) -> da.Array:
    """Permute the speakers anew for each session and repeat."""
    rng = np.random.default_rng(seed)
    speakers, sessions, repeats = cells.shape[:3]
    dealt = [
        da.stack([cells[:, session, r][rng.permutation(speakers)] for r in range(repeats)], axis=1)
        for session in range(sessions)
    ]
    return da.stack(dealt, axis=1).rechunk(cells.chunks)


def _choose_block(
    candidates: np.ndarray, weights: np.ndarray, coefs: np.ndarray, greatest: bool
) -> np.ndarray:
    speakers, sessions, repeats, channels, vowels, contexts, count, width = candidates.shape
    layout = (speakers, sessions * repeats, channels, vowels)
    means = average_cells(candidates.reshape(*layout, contexts, count * width), weights)
    tokens = np.moveaxis(means.reshape(*layout, count, width), 1, 3) * coefs
    most = np.isfinite(tokens[..., 0, 0]).sum(axis=-1).max(initial=0)
    if most > MAX_TOKENS:
        raise PcdcubeError(
            f"A speaker has {most} tokens of one vowel; the limit for frame selection is "
            f"{MAX_TOKENS}. Select fewer sessions or repeats."
        )
    chosen = np.moveaxis(choose_candidates(tokens, greatest), 3, 1)
    chosen = chosen.reshape(speakers, sessions, repeats, channels, vowels, 1, 1, 1)
    return np.take_along_axis(candidates, chosen, axis=-2)[..., 0, :]
