"""The multivariate kernel density model (MVKD) of Aitken & Lucy 2004."""

from typing import NamedTuple

import numpy as np

from pcdcube.errors import PcdcubeError
from pcdcube.features.blcc import whitening
from pcdcube.features.population import Population, Samples, Side
from pcdcube.kernels.jit import contiguous
from pcdcube.kernels.mvkd import score_pairs

#: Each trial visits every background speaker, so time grows with the cube of their number.
MAX_SPEAKERS = 1000


class Mvkd(NamedTuple):
    """A trained model: speakers are normal within, and a kernel on each one's mean between."""

    centres: np.ndarray
    #: The means of the training speakers; NaN for others.
    background: np.ndarray
    projections: np.ndarray
    bandwidths: np.ndarray

    @staticmethod
    def dims() -> list[tuple[str, ...]]:
        return [
            ("side", "vowel", "feature"),
            ("vowel", "speaker", "feature"),
            ("vowel", "band", "axis", "feature"),
            ("vowel", "band", "axis"),
        ]

    @classmethod
    def train(cls, population: Population, training: np.ndarray, axes: np.ndarray) -> list["Mvkd"]:
        """Train one model for each row of `training` (set, fold), on the two compared sessions."""
        require_tractable(len(population.folds))
        sides = [_Moments.of(side) for side in population[:2]]
        moments = _Moments(*map(np.stack, zip(*sides, strict=True)))
        return [cls.fit(moments, folds[population.folds], axes) for folds in training]

    @classmethod
    def fit(cls, moments: "_Moments", used: np.ndarray, axes: np.ndarray) -> "Mvkd":
        """Take a cell as a replicate, weighted by its tokens, once each side's mean is removed."""
        tokens, cells = moments.tokens * used, moments.cells * used
        weights = tokens[..., None]
        centres = (weights * moments.means).sum(axis=2) / np.maximum(weights.sum(axis=2), 1)
        centred = moments.means - centres[:, :, None]
        means = (weights * centred).sum(axis=0) / np.maximum(weights.sum(axis=0), 1)
        scatter = used.astype(float) @ moments.scatter.reshape(*tokens.shape, -1)
        between_sides = (weights * (centred - means)).mT @ (centred - means)
        present = tokens.any(axis=0)
        count = np.maximum(present.sum(axis=1), 2)[:, None, None]
        freedom = (cells.sum(axis=(0, 2)) - present.sum(axis=1) - 1)[:, None, None]
        within = (scatter.reshape(between_sides.shape) + between_sides).sum(axis=0)
        within /= np.maximum(freedom, 1)
        spread = (means - means.sum(axis=1, keepdims=True) / count) * present[..., None]
        mean_tokens = np.maximum(tokens.sum(axis=(0, 2))[:, None, None] / count, 1)
        between = spread.mT @ spread / (count - 1) - within / mean_tokens
        projections, bandwidths = kernel_axes(within, between, count, axes)
        # Too few replicates leave the covariance within speakers singular.
        bandwidths[freedom[..., 0] < axes.any(axis=-1).sum(axis=-1)] = np.nan
        bandwidths[(present.sum(axis=1) < 2) | ~tokens.any(axis=2).all(axis=0)] = np.nan
        return cls(centres, np.where(present[..., None], means, np.nan), projections, bandwidths)

    def in_bands(self, bands: slice) -> "Mvkd":
        return Mvkd(*self[:2], self.projections[:, bands], self.bandwidths[:, bands])

    def score(self, known: Samples, questioned: Samples) -> np.ndarray:
        """Return natural-log LRs (vowel, band, known, questioned); NaN where a vowel is absent."""
        shape = (*self.bandwidths.shape[:2], len(known.tokens), len(questioned.tokens))
        scores = np.full(shape, np.nan, np.float32)
        for vowel, band in np.argwhere(~np.isnan(self.bandwidths[..., 0])):
            used = self.projections[vowel, band].any(axis=1)
            axes, background = self.projections[vowel, band, used], self.background[vowel]
            sides = [
                contiguous(part, float)
                for side, centre in zip((known, questioned), self.centres[:, vowel], strict=True)
                for part in ((side.means[:, vowel] - centre) @ axes.T, side.tokens[:, vowel])
            ]
            speakers = contiguous(axes @ background[~np.isnan(background[:, 0])].T, np.float32)
            inputs = (*sides, speakers, self.bandwidths[vowel, band, used])
            scores[vowel, band] = score_pairs(*inputs)
        return scores


def require_tractable(speakers: int) -> None:
    """Refuse a population that MVKD would take hours over."""
    if speakers > MAX_SPEAKERS:
        raise PcdcubeError(
            f"There are {speakers:,} speakers; MVKD is limited to {MAX_SPEAKERS:,}. "
            "Use the two-covariance model, or fewer speakers."
        )


def kernel_axes(
    within: np.ndarray, between: np.ndarray, speakers: np.ndarray, axes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return axes on which `within` is I and the kernel diagonal, and the kernel's variances.

    The kernel is h^2 `between`, with h = (4 / ((2p + 1) speakers))^(1 / (p + 4)) in p dimensions.
    """
    ridge = 1e-12 * np.trace(within, axis1=1, axis2=2)[:, None, None] * np.eye(within.shape[1])
    white = whitening((within + ridge)[:, None], axes)
    used = np.asarray(axes.any(axis=-1))
    # Padding gets a variance that no real axis has, so that the two cannot mix.
    padding = -2.0 * ~used[..., None] * np.eye(axes.shape[2])
    variances, turn = np.linalg.eigh(white @ between[:, None] @ white.mT + padding)
    p = used.sum(axis=-1, keepdims=True)
    squared_h = (4 / ((2 * p + 1) * speakers)) ** (2 / (p + 4))
    projections = (turn.mT @ white) * (variances > -1.5)[..., None]
    return projections, squared_h * np.maximum(variances, 0)


class _Moments(NamedTuple):
    """For each (vowel, speaker): tokens, filled cells, their mean, and their scatter about it."""

    tokens: np.ndarray
    cells: np.ndarray
    means: np.ndarray
    scatter: np.ndarray

    @classmethod
    def of(cls, side: Side) -> "_Moments":
        tokens = np.moveaxis(side.tokens[:, side.session], 2, 0).astype(float)
        tokens = tokens.reshape(*tokens.shape[:2], -1, 1)
        cells = np.moveaxis(side.cells[:, side.session], 2, 0).reshape(*tokens.shape[:3], -1)
        totals = tokens.sum(axis=2)
        means = (tokens * cells).sum(axis=2) / np.maximum(totals, 1)
        misses = cells - means[:, :, None]
        filled = (tokens > 0).sum(axis=(2, 3))
        return cls(totals[..., 0], filled, means, (tokens * misses).mT @ misses)
