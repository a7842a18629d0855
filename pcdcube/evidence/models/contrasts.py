"""The model ``two-covariance``: each vowel alone, and against the sample's other vowels.

A room, a microphone or a line adds one cepstrum to every vowel of a session. Vowels that are scored
alone each take it for new evidence. It cancels in a contrast, but so does what a speaker's vowels
share, so both are scored and the training speakers decide how to mix them. A lone vowel, which is
what `evaluate` sweeps, has no contrast.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from pcdcube.evidence.models.covariances import estimate_derived, fitted_in_batches
from pcdcube.evidence.models.protocol import StoredArray
from pcdcube.evidence.models.two_covariance import TwoCovariance, canonical_axes
from pcdcube.features.pooling import HALF_RELIABLE, Samples
from pcdcube.features.population import KNOWN, QUESTIONED, Population

# Contrasts depend on the fitted contexts, so each training set goes back to the samples.
_SAMPLES_PER_FOLD = 128
_FEWEST_PER_FOLD = 6


def _of_contrasts(name: str, field: str) -> StoredArray:
    description = f"The {field} for a vowel less the mean of the other vowels."
    return StoredArray(name, TwoCovariance.ARRAYS[field].dims, description)


@dataclass(frozen=True)
class Contrasted(TwoCovariance):
    """A `TwoCovariance` of vowels, with the axes of another of their contrasts."""

    contrast_projections: np.ndarray
    contrast_correlations: np.ndarray
    contrast_variances: np.ndarray
    half_reliable: np.ndarray

    ARRAYS: ClassVar[Mapping[str, StoredArray]] = {
        **TwoCovariance.ARRAYS,
        "contrast_projections": _of_contrasts("contrast_projections", "projections"),
        "contrast_correlations": _of_contrasts("contrast_correlations", "correlations"),
        "contrast_variances": _of_contrasts("contrast_variances", "variances"),
        "half_reliable": StoredArray(
            "half_reliable", (), "h: in a contrast, another vowel of n tokens weighs n / (n + h)."
        ),
    }

    @classmethod
    def train(cls, population: Population, training: np.ndarray, axes: np.ndarray) -> list[Self]:
        drawn, half = population.speakers(_draw(population)), np.array(HALF_RELIABLE)
        sides = drawn.pooled()
        models = []
        for sets, fitted in fitted_in_batches(population, training):
            vowels = TwoCovariance.of(fitted, axes)
            contrasts = (
                [
                    _contrasts(samples.take(folds[drawn.folds]), model, side, half)
                    for side, samples in enumerate(sides)
                ]
                for folds, model in zip(sets, vowels, strict=True)
            )
            canonical = canonical_axes(estimate_derived(contrasts, drawn, fitted.within), axes)
            for model, projections, correlations, variances in zip(vowels, *canonical, strict=True):
                models.append(
                    cls(
                        **vars(model),
                        contrast_projections=projections,
                        contrast_correlations=correlations,
                        contrast_variances=variances,
                        half_reliable=half,
                    )
                )
        return models

    def score_contrasts(self, known: Samples, questioned: Samples) -> np.ndarray:
        """Do what `score` does for the contrasts, which have no contexts or centres left."""
        centred = TwoCovariance(
            context_effects=self.context_effects[:, :, :0],
            centres=0 * self.centres,
            projections=self.contrast_projections,
            correlations=self.contrast_correlations,
            variances=self.contrast_variances,
        )
        return centred.score(
            _contrasts(known, self, KNOWN, self.half_reliable),
            _contrasts(questioned, self, QUESTIONED, self.half_reliable),
        )


def _draw(population: Population) -> np.ndarray:
    """Choose the speakers to learn contrasts from. A fold's draw depends on that fold alone."""
    sessions, repeats = population.known.tokens.shape[1:3]
    count = max(_FEWEST_PER_FOLD, _SAMPLES_PER_FOLD // (sessions * repeats))
    folds = (np.flatnonzero(population.folds == fold) for fold in np.unique(population.folds))
    return np.concatenate([np.random.default_rng(0).permutation(fold)[:count] for fold in folds])


def _contrasts(samples: Samples, model: TwoCovariance, side: int, half_reliable: Any) -> Samples:
    """Subtract from each compensated vowel the mean of the others, weighted by reliability.

    The result's tokens are as many as would give one vowel the same error. They fall where other
    vowels are scarce or absent, and are 0 for a vowel that stands alone.
    """
    centres = model.centres[side]
    present = (samples.tokens > 0) & ~np.isnan(centres[:, 0])
    expected = (samples.contexts[..., None, :] @ model.context_effects[side])[..., 0, :] + centres
    own = np.where(present[..., None], samples.means - expected, 0)
    weights = samples.reliability(half_reliable) * present
    usable = present & (_others(present) > 0)
    total = np.where(usable, _others(weights), 1)
    means = own - _others(own * weights[..., None], axis=-2) / total[..., None]
    # The variance of that difference, in units of one token's: 1 / n + sum(w^2 / n) / sum(w)^2.
    inverse_tokens = 1 / np.maximum(samples.tokens, 1)
    error = inverse_tokens + _others(weights**2 * inverse_tokens) / total**2
    # Unequal weights let in the other vowels' own variation: that of `half_reliable` tokens.
    error += (_others(weights**2) / total**2 - 1 / max(len(centres) - 1, 1)) / half_reliable
    tokens = np.divide(1, error, out=np.zeros_like(error), where=usable)
    return Samples(means * usable[..., None], samples.contexts[..., :0], tokens)


def _others(values: np.ndarray, axis: int = -1) -> np.ndarray:
    return values.sum(axis=axis, keepdims=True) - values
