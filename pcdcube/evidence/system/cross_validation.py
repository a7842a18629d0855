"""Nested cross-validation: models, bands and fusion that have seen neither speaker of a trial.

A trial between folds i and j is scored by a model trained without them. Its fusion is fitted on
trials among the other folds, each scored by a model that has seen neither those two folds nor i
and j. So calibration, too, learns from speakers who are new to the model.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from pcdcube.evidence.models.folded import fold_blocks
from pcdcube.evidence.models.table import ModelEntry
from pcdcube.evidence.system.band_search import best_bands
from pcdcube.evidence.system.scorer import KindModels, Scorer, Scores
from pcdcube.evidence.trials.calibration import Fusion, fit_fusion
from pcdcube.evidence.trials.folds import FOLDS, training_sets
from pcdcube.features.pooling import HALF_RELIABLE, SamplesByKind, take_samples, usable_tokens
from pcdcube.features.population import Population

# Fusion has few parameters, so it learns from a fixed draw of trials, however many there are.
_SPEAKERS_PER_FOLD = 64
_SAMPLES_PER_BLOCK = 16
#: Divided by the number of speakers, the ridge penalty that draws the fusion's weights together.
_SHRINKAGE = 2.0

Folds = frozenset[int]


class Compared(NamedTuple):
    """The samples of both sides, over (speaker, repeat) as one axis."""

    known: SamplesByKind
    questioned: SamplesByKind
    #: The speaker and the fold of each sample.
    speakers: np.ndarray
    folds: np.ndarray

    @classmethod
    def of(cls, populations: Mapping[str, Population]) -> "Compared":
        known, questioned = {}, {}
        for kind, population in populations.items():
            known[kind], questioned[kind] = population.compared()
        speakers = population.sample_speakers  # the same in every kind
        return cls(known, questioned, speakers, population.folds[speakers])

    @property
    def vowels(self) -> int:
        return usable_tokens(self.known).shape[1]

    def take(self, rows: np.ndarray, columns: np.ndarray) -> tuple[SamplesByKind, SamplesByKind]:
        return take_samples(self.known, rows), take_samples(self.questioned, columns)


@dataclass(frozen=True)
class CrossValidation:
    """The samples to compare, and scorers by the folds left out. The empty set's is for cases."""

    samples: Compared
    scorers: dict[Folds, Scorer]

    def log10_lr(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Score these known samples against these questioned ones."""
        log10_lr = np.full((len(rows), len(columns)), np.nan, np.float32)
        for block in fold_blocks(self.samples.folds[rows], self.samples.folds[columns]):
            scorer = self.scorers[frozenset((block.known_fold, block.questioned_fold))]
            samples = self.samples.take(rows[block.rows], columns[block.columns])
            log10_lr[np.ix_(block.rows, block.columns)] = scorer.log10_lr(*samples)
        return log10_lr


def cross_validate(
    entry: ModelEntry,
    populations: Mapping[str, Population],
    axes: Mapping[str, np.ndarray],
    search: int | None,
) -> CrossValidation:
    """Train a scorer for each pair of folds, and one on all of them. Mappings are by kind."""
    models = _models_without(_sets_of_folds(most=4), entry, populations, axes)
    samples = Compared.of(populations)
    blocks = list(_draw_blocks(samples))
    band_kinds = np.repeat(list(axes), [own.shape[1] for own in axes.values()])
    column_kinds = np.tile(band_kinds, (samples.vowels, 1))
    shrinkage = _SHRINKAGE / len(np.unique(samples.speakers))
    scorers = {}
    for tested in _sets_of_folds(most=2):
        inner = [b.scores(models[b.folds | tested]) for b in blocks if not b.folds & tested]
        same, different = map(Scores.joined, zip(*inner, strict=True))
        weight = _contrast_weight(same, different) if entry.score_contrasts else 0.0
        fusion = _fuse(same, different, weight, shrinkage, column_kinds, search)
        scorers[tested] = Scorer(models[tested], weight, fusion)
    return CrossValidation(samples, scorers)


def _sets_of_folds(most: int) -> list[Folds]:
    return [frozenset(folds) for n in range(most + 1) for folds in combinations(range(FOLDS), n)]


def _models_without(
    left_out: list[Folds],
    entry: ModelEntry,
    populations: Mapping[str, Population],
    axes: Mapping[str, np.ndarray],
) -> dict[Folds, KindModels]:
    training = training_sets(left_out)
    trained = {kind: entry.train(own, training, axes[kind]) for kind, own in populations.items()}
    return {
        folds: KindModels(entry, {kind: own[index] for kind, own in trained.items()}, HALF_RELIABLE)
        for index, folds in enumerate(left_out)
    }


class _DrawnBlock(NamedTuple):
    """Some trials between a known fold and a questioned fold, as places in their matrix."""

    folds: Folds
    known: SamplesByKind
    questioned: SamplesByKind
    same: tuple[np.ndarray, ...]
    different: tuple[np.ndarray, ...]

    def scores(self, models: KindModels) -> tuple[Scores, Scores]:
        """Score the same- and the different-speaker trials."""
        scores = models.scores(self.known, self.questioned)
        return scores.take(self.same), scores.take(self.different)


def _draw_blocks(samples: Compared) -> Iterator[_DrawnBlock]:
    """Draw the trials that fusion learns from. A draw depends on its own two folds alone."""
    speakers = samples.speakers
    has_known = usable_tokens(samples.known).any(axis=1)
    has_questioned = usable_tokens(samples.questioned).any(axis=1)
    for a, b in product(range(FOLDS), repeat=2):
        rng = np.random.default_rng([a, b])
        rows = np.flatnonzero(has_known & (samples.folds == a))
        columns = np.flatnonzero(has_questioned & (samples.folds == b))
        if a == b:
            paired = np.intersect1d(speakers[rows], speakers[columns])
            chosen = rng.permutation(paired)[:_SPEAKERS_PER_FOLD]
            rows, columns = (side[np.isin(speakers[side], chosen)] for side in (rows, columns))
        else:
            rows, columns = (rng.permutation(side)[:_SAMPLES_PER_BLOCK] for side in (rows, columns))
        if (same := speakers[rows, None] == speakers[columns]).size:
            different = rng.permutation(np.flatnonzero(~same))[: _SAMPLES_PER_BLOCK**2]
            places = np.nonzero(same), np.unravel_index(different, same.shape)
            yield _DrawnBlock(frozenset((a, b)), *samples.take(rows, columns), *places)


def _contrast_weight(same: Scores, different: Scores) -> float:
    """Fuse the sum of the vowels' scores with that of their contrasts."""
    sums = (
        np.column_stack([np.nansum(scores.alone, axis=1), scores.contrasts.sum(axis=1)])
        for scores in (same, different)
    )
    alone, contrasted = fit_fusion(*sums, increasing=True).weights
    return float(contrasted / (alone + contrasted)) if contrasted else 0.0


def _fuse(
    same: Scores,
    different: Scores,
    contrast_weight: float,
    shrinkage: float,
    kinds: np.ndarray,
    search: int | None,
) -> Fusion:
    """Fit the scores that both classes have, or the best of them; the others get no weight.

    `kinds` is over (vowel, band). One kind may be far stronger than another, so weights are drawn
    together only within a kind.
    """
    same_mixed, different_mixed = same.mixed(contrast_weight), different.mixed(contrast_weight)
    used = ~(np.isnan(same_mixed).all(axis=0) | np.isnan(different_mixed).all(axis=0))
    if search:
        used &= best_bands(same_mixed, different_mixed, kinds.shape, search)
    fusion = Fusion(weights=np.zeros(len(used)), offsets=np.zeros(len(used)))
    if used.any():
        fusion.weights[used], fusion.offsets[used] = fit_fusion(
            same_mixed[:, used],
            different_mixed[:, used],
            increasing=True,
            shrinkage=shrinkage,
            groups=kinds.ravel()[used],
            reliabilities=(same.reliability[:, used], different.reliability[:, used]),
        )
    return fusion
