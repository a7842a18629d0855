"""Synthetic cubes of any size, with known speaker, session, context and channel effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import dask.array as da
import numpy as np
import xarray as xr

from pcdcube.bands import band_matrices, band_set
from pcdcube.errors import PcdcubeError, listing
from pcdcube.schema.dimensions import CELL_DIMS, CUBE_DIMS, label_array, speakers_per_chunk
from pcdcube.schema.stamps import stamp

#: F1-F4 in Hz of the synthetic vowels, roughly those of a man.
VOWEL_FORMANTS = {
    "a": (700, 1350, 2550, 3500),
    "e": (470, 1980, 2680, 3550),
    "i": (300, 2150, 2850, 3550),
    "o": (470, 1080, 2500, 3400),
    "u": (330, 1500, 2400, 3400),
}
FORMANT_BANDWIDTHS = (80, 100, 150, 200)

_FRAMES_PER_TOKEN = 20


def simulate_cube(
    speakers: int = 60,
    *,
    sessions: int = 2,
    repeats: int = 2,
    channels: Sequence[str] = ("mic", "phone"),
    vowels: Sequence[str] = tuple(VOWEL_FORMANTS),
    contexts: int = 3,
    sample_rate: int = 8000,
    order: int = 14,
    speaker_effect: float = 0.3,
    speaker_band: tuple[float, float] | None = None,
    session_effect: float = 0.12,
    context_effect: float = 0.15,
    channel_effect: float = 0.15,
    token_noise: float = 0.25,
    missing: float = 0.0,
    seed: int = 0,
) -> xr.Dataset:
    """Make a lazy, seeded cube of synthetic cepstra.

    A cell is its vowel's cepstrum plus independent Gaussian effects. Each effect is a standard
    deviation of the index-weighted coefficients k c_k. Speaker and session effects are drawn for
    each vowel. A token is heard on every channel; each channel after the first adds a fixed shift
    of size `channel_effect`, and noise of that size.

    Parameters
    ----------
    speaker_band
        (lo, hi) in Hz: confine the speaker effect to this band, as nearly as `order` allows.
    missing
        The probability that a token is absent, from every channel.

    Examples
    --------
    >>> simulate_cube(8, contexts=2).lpcc.shape
    (8, 2, 2, 2, 5, 2, 14)
    """
    if unknown := [vowel for vowel in vowels if vowel not in VOWEL_FORMANTS]:
        raise PcdcubeError(f"No synthetic vowel {listing(unknown)}; use {listing(VOWEL_FORMANTS)}.")
    shape = (speakers, sessions, repeats, len(channels), len(vowels), contexts, order)
    if min(shape) < 1:
        raise PcdcubeError(f"Every dimension needs a size of 1 or more, but the shape is {shape}.")
    k = np.arange(1, order + 1)
    rng = np.random.default_rng(seed)
    channel_spread = channel_effect * (np.arange(len(channels)) > 0)[:, None, None, None]
    population = _Population(
        seed=seed,
        mean=np.array([_weighted_cepstrum(vowel, k, sample_rate) for vowel in vowels])[:, None]
        + context_effect * rng.standard_normal(shape[4:])
        + channel_spread * rng.standard_normal((len(channels), 1, 1, order)),
        speaker_axes=speaker_effect * _band_axes(speaker_band, k, sample_rate),
        session_spread=session_effect,
        token_spread=token_noise,
        channel_spread=channel_spread,
        missing=missing,
    )
    chunk = speakers_per_chunk(dict(zip(CUBE_DIMS, shape, strict=True)))
    chunks = da.core.normalize_chunks((chunk, *shape[1:]), shape)
    lpcc = da.map_blocks(_draw_block, population, chunks=chunks, meta=np.empty((0,) * 7, "f4"))
    n_tokens = da.isfinite(lpcc[..., 0]).astype(np.int32)
    labels = {
        "speaker": [f"s{number}" for number in range(1, speakers + 1)],
        "session": range(1, sessions + 1),
        "repeat": range(1, repeats + 1),
        "channel": channels,
        "vowel": vowels,
        "context": [f"c{number}" for number in range(1, contexts + 1)],
    }
    cube = xr.Dataset(
        {
            "lpcc": (CUBE_DIMS, lpcc),
            "n_tokens": (CELL_DIMS, n_tokens),
            "n_frames": (CELL_DIMS, n_tokens * _FRAMES_PER_TOKEN),
        },
        coords={dim: label_array(values) for dim, values in labels.items()} | {"coef": k},
    )
    return stamp(cube, "cube", {}, sample_rate=sample_rate, order=order, synthetic=True, seed=seed)


@dataclass(frozen=True)
class _Population:
    seed: int
    mean: np.ndarray  # (channel, vowel, context, coef)
    speaker_axes: np.ndarray  # (axis, coef)
    session_spread: float
    token_spread: float
    channel_spread: np.ndarray
    missing: float


def _weighted_cepstrum(vowel: str, k: np.ndarray, sample_rate: int) -> np.ndarray:
    angles = np.outer(k, VOWEL_FORMANTS[vowel]) * 2 * np.pi / sample_rate
    decays = np.exp(-np.outer(k, FORMANT_BANDWIDTHS) * np.pi / sample_rate)
    return 2 * (decays * np.cos(angles)).sum(axis=1)


def _band_axes(band: tuple[float, float] | None, k: np.ndarray, sample_rate: int) -> np.ndarray:
    """Return the directions that hold most of their energy within the band."""
    if band is None:
        return np.eye(len(k))
    band_set([band], sample_rate)
    shares = band_matrices(*band, sample_rate, k, scale="area") / np.outer(k, k)
    share, axes = np.linalg.eigh(shares)
    return axes.T[share >= min(0.8, share[-1])]


def _draw_block(population: _Population, block_info: dict) -> np.ndarray:
    shape = block_info[None]["chunk-shape"]
    speakers, sessions, repeats, _, vowels, contexts, order = shape
    rng = np.random.default_rng([population.seed, 1, block_info[None]["chunk-location"][0]])
    tokens = (speakers, sessions, repeats, 1, vowels, contexts)
    axes = population.speaker_axes
    voices = rng.standard_normal((speakers, 1, 1, 1, vowels, 1, len(axes))) @ axes
    occasions = rng.standard_normal((speakers, sessions, 1, 1, vowels, 1, order))
    spoken = voices + population.session_spread * occasions
    spoken = spoken + population.token_spread * rng.standard_normal((*tokens, order), np.float32)
    spoken[rng.random(tokens) < population.missing] = np.nan
    heard = population.channel_spread * rng.standard_normal(shape, np.float32)
    heard += spoken
    heard += population.mean
    return (heard / np.arange(1, order + 1)).astype(np.float32)
