"""The two-covariance model of a system: each vowel alone, and against the sample's other vowels.

A room, a microphone or a line adds one cepstrum to every vowel of a session. Vowels that are scored
alone each take it for new evidence. It cancels in a contrast, but so does what a voice's vowels
share, so both are scored and the training speakers decide how to mix them.
"""

from typing import NamedTuple

import numpy as np

from pcdcube.evidence.models.covariances import estimate_derived, fitted_in_batches
from pcdcube.evidence.models.two_covariance import TwoCovariance, canonical
from pcdcube.features.population import HALF_RELIABLE, Population, Samples, summarise

# Contrasts depend on the fitted contexts, so each training set goes back to the samples.
_SAMPLES_PER_FOLD = 128
_FEWEST_PER_FOLD = 6


class Contrasted(NamedTuple):
    """A `TwoCovariance` of vowels, followed by the axes of one of their contrasts."""

    context_effects: np.ndarray
    centres: np.ndarray
    projections: np.ndarray
    correlations: np.ndarray
    variances: np.ndarray
    contrast_projections: np.ndarray
    contrast_correlations: np.ndarray
    contrast_variances: np.ndarray

    @staticmethod
    def dims() -> list[tuple[str, ...]]:
        return TwoCovariance.dims() + TwoCovariance.dims()[2:]

    @classmethod
    def train(
        cls, population: Population, training: np.ndarray, axes: np.ndarray
    ) -> list["Contrasted"]:
        """Train one model for each row of `training` (set, fold), which marks its folds."""
        drawn = population.speakers(_draw(population))
        sides = [summarise(side.cells, side.tokens, drawn.contexts) for side in drawn[:2]]
        models = []
        for sets, fitted in fitted_in_batches(population, training):
            vowels = TwoCovariance.of(fitted, axes)
            derived = (
                [_contrasts(sides[side].take(folds[drawn.folds]), model, side) for side in (0, 1)]
                for folds, model in zip(sets, vowels, strict=True)
            )
            parts = canonical(estimate_derived(derived, drawn, fitted.tokens), axes)
            models += [cls(*model, *own) for model, *own in zip(vowels, *parts, strict=True)]
        return models

    def score(self, known: Samples, questioned: Samples) -> np.ndarray:
        """Return natural-log LRs (2, vowel, band, known, questioned): of vowels, then contrasts."""
        vowels = TwoCovariance(*self[:5])
        centred = TwoCovariance(self.context_effects[:, :, :0], 0 * self.centres, *self[5:])
        contrasts = _contrasts(known, vowels, 0), _contrasts(questioned, vowels, 1)
        return np.stack([vowels.score(known, questioned), centred.score(*contrasts)])


def _draw(population: Population) -> np.ndarray:
    """Choose the speakers to learn contrasts from. A fold's draw depends on that fold alone."""
    sessions, repeats = population.known.tokens.shape[1:3]
    count = max(_FEWEST_PER_FOLD, _SAMPLES_PER_FOLD // (sessions * repeats))
    folds = (np.flatnonzero(population.folds == fold) for fold in np.unique(population.folds))
    return np.concatenate([np.random.default_rng(0).permutation(fold)[:count] for fold in folds])


def _contrasts(samples: Samples, model: TwoCovariance, side: int) -> Samples:
    """Subtract from each compensated vowel the mean of the others, weighted by reliability.

    The result's tokens are as many as would give one vowel the same error. They fall where other
    vowels are scarce or absent, and are 0 for a vowel that stands alone.
    """
    centres = model.centres[side]
    present = (samples.tokens > 0) & ~np.isnan(centres[:, 0])
    expected = (samples.contexts[..., None, :] @ model.context_effects[side])[..., 0, :] + centres
    own = np.where(present[..., None], samples.means - expected, 0)
    weights, scarcity = samples.reliability * present, 1 / np.maximum(samples.tokens, 1)
    usable = present & (_others(present) > 0)
    total = np.where(usable, _others(weights), 1)
    means = own - _others(own * weights[..., None], axis=-2) / total[..., None]
    # Unequal weights let in the other vowels' own variation, which is that of HALF_RELIABLE tokens.
    unequal = _others(weights**2) / total**2 - 1 / max(len(centres) - 1, 1)
    error = scarcity + _others(weights**2 * scarcity) / total**2 + unequal / HALF_RELIABLE
    tokens = np.divide(1, error, out=np.zeros_like(error), where=usable)
    return Samples(means * usable[..., None], samples.contexts[..., :0], tokens)


def _others(values: np.ndarray, axis: int = -1) -> np.ndarray:
    return values.sum(axis=axis, keepdims=True) - values
