"""From two samples to one log10 LR: a model for each kind of feature, and one fusion of them."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pcdcube.evidence.models.protocol import Model
from pcdcube.evidence.models.table import ModelEntry
from pcdcube.evidence.trials.calibration import Fusion
from pcdcube.features.pooling import SamplesByKind


class Scores(NamedTuple):
    """What fusion takes, each over (trials..., vowel and band) with the kinds' bands end to end."""

    #: Natural-log LRs; NaN where a sample lacks the vowel.
    alone: np.ndarray
    #: Those of the vowel's contrast with the others; 0 where it has none.
    contrasts: np.ndarray
    #: The product of the two samples' reliabilities.
    reliability: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Scores"]) -> "Scores":
        """Put lists of trials end to end."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, index: Any) -> "Scores":
        return Scores(self.alone[index], self.contrasts[index], self.reliability[index])

    def mixed(self, contrast_weight: float) -> np.ndarray:
        return (1 - contrast_weight) * self.alone + contrast_weight * self.contrasts


class KindModels(NamedTuple):
    """One entry of the table of models, trained on each kind of feature."""

    entry: ModelEntry
    by_kind: Mapping[str, Model]
    #: The tokens at which a sample's reliability is a half.
    half_reliable: float

    def scores(self, known: SamplesByKind, questioned: SamplesByKind) -> Scores:
        """Score every known sample against every questioned one."""
        kinds = [self._of_kind(kind, known, questioned) for kind in self.by_kind]
        return Scores(*(_as_columns(parts) for parts in zip(*kinds, strict=True)))

    def _of_kind(
        self, kind: str, known: SamplesByKind, questioned: SamplesByKind
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the fields of `Scores`, but over (vowel, band, known, questioned)."""
        model, samples = self.by_kind[kind], (known[kind], questioned[kind])
        alone = model.score(*samples)
        contrasts = np.zeros_like(alone)
        if self.entry.score_contrasts:
            contrasts = np.nan_to_num(self.entry.score_contrasts(model, *samples))
        rows, columns = (s.reliability(self.half_reliable).astype(np.float32).T for s in samples)
        reliability = rows[:, None, :, None] * columns[:, None, None, :]
        return alone, contrasts, np.broadcast_to(reliability, alone.shape)


def _as_columns(kinds: tuple[np.ndarray, ...]) -> np.ndarray:
    joined = np.concatenate(kinds, axis=1)
    vowels, bands, rows, columns = joined.shape
    return joined.reshape(vowels * bands, rows, columns).transpose(1, 2, 0)


class Scorer(NamedTuple):
    """Trained models, and the fusion of their scores over (vowel, band)."""

    models: KindModels
    #: From 0 to 1: how much of a vowel's score is that of its contrast with the other vowels.
    contrast_weight: float
    fusion: Fusion

    def shares(self, known: SamplesByKind, questioned: SamplesByKind) -> np.ndarray:
        """Return each (known, questioned, vowel and band)'s part of the log10 LR; NaN if absent."""
        scores = self.models.scores(known, questioned)
        return self.fusion.shares(scores.mixed(self.contrast_weight), scores.reliability)

    def log10_lr(self, known: SamplesByKind, questioned: SamplesByKind) -> np.ndarray:
        scores = self.models.scores(known, questioned)
        return self.fusion.log10_lr(scores.mixed(self.contrast_weight), scores.reliability)
